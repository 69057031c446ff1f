//! The API of every release so far, as code that stops compiling when an item goes or changes.
//!
//! `tests/release/record` adds a release's lines. None is ever removed or edited.

#![allow(dead_code, unused_imports, clippy::all, reason = "it is generated, and only compiled")]

use std::error::Error;
use std::ffi::OsStr;
use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::io;
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::pin::Pin;
use std::process::ExitCode;
use std::time::Duration;

use hushbeat_client::*;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

