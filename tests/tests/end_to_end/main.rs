//! Real engines and hosts that report to real collectors.

mod deployment;
mod embedding;
mod engine;
mod llm_usage;
mod opt_out;
