//! The machinery behind a declaration: how fields are read, written and described.

#[macro_use]
mod group;
mod field;
mod key;
mod reader;

pub(crate) use field::{Field, Label, plain_text, read_text, text_schema};
pub(crate) use group::{Group, Inline, Place, Shape};
pub(crate) use key::{defaulted, json_text, json_totals, optional, required};
pub(crate) use reader::{Json, Object, Reader};
