//! The collector's behaviour, through its command line and its HTTP routes.

mod lifecycle;
mod support;
