//! Checks the committed files that are generated from the code. `HUSHBEAT_BLESS=1` rewrites them.

use clap::{Command, CommandFactory};
use hushbeat_test_support::assert_current;

use crate::cli::Cli;
use crate::config::Config;

#[test]
fn the_manifest_lists_the_settings_of_the_config() {
    let fresh = hushbeat_client::regenerate_manifest::<Config>(include_str!("../manifest.json"));
    assert_current("manifest.json", &fresh.unwrap());
}

#[test]
fn the_json_schema_describes_the_config() {
    let schema = serde_json::to_string_pretty(&schemars::schema_for!(Config)).unwrap();
    assert_current("config.schema.json", &(schema + "\n"));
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
    assert_current("tests/help.txt", &help(&mut command));
}
