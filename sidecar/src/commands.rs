//! The operator's commands, which start no session.

use std::fs;
use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use hushbeat_client::Level;
use hushbeat_client::sidecar::{Machine, Observer, mark_as_sample};
use hushbeat_schemas::Manifest;

use crate::cli::{Consent, PreviewArgs};
use crate::description::describe;
use crate::engines::{ENGINES, Engine, LLAMA_CPP, VLLM};
use crate::launch::Launch;
use crate::totals::Totals;
use crate::{sample, say};

/// Prints one line if it holds for every engine, and otherwise a line for each.
pub(crate) fn status(engine: Option<&'static Engine>, consent: Consent) -> ExitCode {
    let status = |engine| consent.config(engine).status().to_string();
    let general = status(engine);
    if engine.is_some() || ENGINES.iter().all(|engine| status(Some(engine)) == general) {
        return print(&general);
    }
    print(&ENGINES.map(|engine| format!("{}: {}", engine.name, status(Some(engine)))).join("\n"))
}

pub(crate) fn turn(on: bool, engine: Option<&'static Engine>, consent: Consent) -> ExitCode {
    let saved = match (engine, on) {
        (None, true) => hushbeat_client::turn_on_all(),
        (None, false) => hushbeat_client::turn_off_all(),
        (Some(_), true) => consent.config(engine).turn_on().map(drop),
        (Some(_), false) => consent.config(engine).turn_off().map(drop),
    };
    match saved {
        Ok(()) => status(engine, consent),
        Err(error) if on => fail(&error.to_string()),
        Err(error) => fail(&format!("{error}; HUSHBEAT_DISABLED=1 opts out without a file")),
    }
}

pub(crate) fn save_level(
    level: Level,
    engine: Option<&'static Engine>,
    consent: Consent,
) -> ExitCode {
    let saved = match engine {
        None => hushbeat_client::save_level_for_all(level),
        Some(_) => consent.config(engine).save_level(level).map(drop),
    };
    match saved {
        Ok(()) => status(engine, consent),
        Err(error) => fail(&format!("{error}; HUSHBEAT_LEVEL lowers the level without a file")),
    }
}

pub(crate) fn explain(file: &Path, consent: Consent) -> ExitCode {
    match consent.config(None).explain(file, io::stdout()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => fail(&error.to_string()),
    }
}

pub(crate) fn diff(old: &Path, new: &Path) -> ExitCode {
    let read = |file: &Path| {
        let text = fs::read_to_string(file).map_err(|error| error.to_string());
        let manifest = text.and_then(|text| Manifest::from_json(&text).map_err(|e| e.to_string()));
        manifest.map_err(|cause| format!("{}: {cause}", file.display()))
    };
    match read(old).and_then(|old| Ok(read(new)?.changes_since(&old))) {
        Ok(changes) => {
            let printed = print(&changes.to_string());
            if changes.is_breaking() { ExitCode::FAILURE } else { printed }
        }
        Err(cause) => fail(&cause),
    }
}

pub(crate) fn preview(args: PreviewArgs, consent: Consent) -> ExitCode {
    let engine = args.choice.engine.or(args.command.is_empty().then_some(&VLLM));
    let Some(launch) = Launch::read(&args.command, engine) else {
        return fail("cannot tell the engine from this command; name it with --engine");
    };
    let facts = describe(&launch.options, Machine::This);
    let config = consent.config(Some(launch.engine));
    let totals =
        if args.sample { sample::totals(launch.engine) } else { Totals::new(launch.engine) };
    let report = Observer::preview(config, facts, totals.to_wire(), totals.declared());
    print(&if args.sample { mark_as_sample(&report) } else { report })
}

pub(crate) fn check(engine: Option<&'static Engine>, consent: Consent) -> ExitCode {
    // The collector checks the product too. One that knows llama.cpp knows all these engines.
    let check = consent.config(Some(engine.unwrap_or(&LLAMA_CPP))).check();
    let printed = print(&check.to_string());
    if check.is_ok() { printed } else { ExitCode::FAILURE }
}

fn print(text: &str) -> ExitCode {
    match writeln!(io::stdout(), "{text}") {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => fail(&error.to_string()),
        _ => ExitCode::SUCCESS,
    }
}

fn fail(message: &str) -> ExitCode {
    say(message);
    ExitCode::FAILURE
}
