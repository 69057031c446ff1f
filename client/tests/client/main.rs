//! The client as a host and an operator meet it: real processes, reporting to loopback servers.

#![cfg(all(unix, feature = "send"))]

mod audit;
mod check;
mod commands;
mod consent;
mod declared;
mod delivery;
mod foreign_hosts;
mod hosting;
mod labels;
mod levels;
mod lifecycle;
mod llm;
mod local_file;
mod outage;
mod privacy;
mod proxies;
#[rustfmt::skip]
mod released_api;
mod settings;
mod starts;
mod support;
#[cfg(target_os = "linux")]
mod system;
mod tls;
mod vectors;
mod visual_gen;
