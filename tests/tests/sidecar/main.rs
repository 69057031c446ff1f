//! The command `hushbeat`, with a real collector, small child processes, and a server that stands
//! in for an engine's HTTP side. `tests/suites/engines` runs it with real engines.

mod commands;
mod embedded;
mod endings;
mod levels;
mod replies;
mod stand_in;
mod support;
mod transparency;
mod usage;
mod watch;
