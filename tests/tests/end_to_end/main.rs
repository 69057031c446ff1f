//! Real engines and hosts that report to real collectors.

mod deployment;
mod embedding;
mod engine;
mod form;
mod llm_usage;
mod opt_out;
mod speech;
mod visual;
mod visual_telemetry;
