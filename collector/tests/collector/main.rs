//! The collector's behaviour, through its command line and its HTTP routes.

mod access;
mod bodies;
mod canary;
mod database_url;
mod durability;
mod export;
mod import;
mod lifecycle;
mod limits;
mod parquet_folder;
mod quality;
mod read_only;
mod readers;
mod retention;
mod store;
mod support;
mod surface;
mod upgrade;
mod vllm;
