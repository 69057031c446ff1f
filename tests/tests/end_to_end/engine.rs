//! The engine as its callers and its operator see it.

mod disagg;
mod hub;
mod lifecycle;
mod requests;
mod scheduling;
mod toy;
