//! Checks the committed files that are generated from the code. `HUSHBEAT_BLESS=1` rewrites them.

use std::path::Path;
use std::{env, fs};

use clap::{Command, CommandFactory};

use crate::cli::Cli;
use crate::config::Config;

fn assert_fresh(file: &str, generate: impl FnOnce(&str) -> String) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(file);
    let committed = fs::read_to_string(&path).unwrap_or_default();
    let fresh = generate(&committed);
    if env::var_os("HUSHBEAT_BLESS").is_some() {
        return fs::write(path, fresh).unwrap();
    }
    assert!(
        committed == fresh,
        "engine/{file} is stale; run `HUSHBEAT_BLESS=1 cargo test -p hushbeat-engine --lib generated`"
    );
}

#[test]
fn the_manifest_lists_the_settings_of_the_config() {
    assert_fresh("manifest.json", |committed| {
        hushbeat_client::regenerate_manifest::<Config>(committed).unwrap()
    });
}

#[test]
fn the_json_schema_describes_the_config() {
    let schema = serde_json::to_string_pretty(&schemars::schema_for!(Config)).unwrap();
    assert_fresh("config.schema.json", |_| schema + "\n");
}

#[test]
fn the_help_is_as_reviewed() {
    fn help(command: &mut Command) -> String {
        let own = format!("{}\n", command.render_long_help());
        let subcommands = command.get_subcommands_mut().filter(|sub| sub.get_name() != "help");
        own + &subcommands.map(help).collect::<String>()
    }
    let mut command = Cli::command();
    command.build();
    assert_fresh("tests/help.txt", |_| help(&mut command));
}
