//! An engine's options by name, from its command line, its config file and what it says of itself.
//!
//! They hold paths, model names and keys. Only `description` turns them into something to send.

use std::collections::BTreeMap;

use hushbeat_schemas::{Capture, SettingKind, Settings};
use serde_json::Value;

use crate::engines::Engine;

/// Longer than any name that is read. It bounds what a deeply nested reply can cost.
const LONGEST_NAME: usize = 128;

#[derive(Clone)]
pub(crate) struct Options {
    pub(crate) engine: &'static Engine,
    values: BTreeMap<String, Value>,
    /// Whether the whole command line is here, so that an option that is missing has its default.
    pub(crate) has_defaults: bool,
}

impl Options {
    pub(crate) fn new(engine: &'static Engine) -> Self {
        Self { engine, values: BTreeMap::new(), has_defaults: false }
    }

    /// Reads `--name value`, `--name=value`, `--name` and `--no-name`. A later one wins.
    ///
    /// The first word that belongs to no option is the model.
    pub(crate) fn add_arguments(&mut self, arguments: &[String]) {
        let mut words = arguments.iter().peekable();
        let mut is_past_model = false;
        while let Some(word) = words.next() {
            if !is_flag(word) {
                if !std::mem::replace(&mut is_past_model, true) && !self.has("model") {
                    self.add("model", word.as_str().into());
                }
                continue;
            }
            let flag = word.trim_start_matches('-');
            if let Some((name, value)) = flag.split_once('=') {
                self.add_text(name, value);
            } else if let Some(name) = flag.strip_prefix("no-").or(flag.strip_prefix("no_")) {
                self.add(name, false.into());
            } else {
                let is_switch = self.is_switch(flag);
                let is_value = |next: &&String| {
                    !is_flag(next) && (!is_switch || as_bool(&next.as_str().into()).is_some())
                };
                match words.next_if(is_value) {
                    Some(value) => self.add_text(flag, value),
                    None => self.add(flag, true.into()),
                }
            }
        }
    }

    /// Adds a value as it was typed, or as Python prints it in a label.
    pub(crate) fn add_text(&mut self, name: &str, text: &str) {
        let value = match text {
            "None" => Value::Null,
            _ if text.starts_with('{') => serde_json::from_str(text).unwrap_or_default(),
            _ => text.into(),
        };
        self.add(name, value);
    }

    pub(crate) fn add_document(&mut self, document: Value) {
        if let Value::Object(members) = document {
            members.into_iter().for_each(|(name, value)| self.add(&name, value));
        }
    }

    /// An object's members become dotted names, as do those of the first object in a list.
    fn add(&mut self, name: &str, value: Value) {
        match value {
            _ if name.len() > LONGEST_NAME => {}
            Value::Object(members) => {
                for (key, member) in members {
                    self.add(&format!("{name}.{key}"), member);
                }
            }
            Value::Array(mut items) if items.first().is_some_and(Value::is_object) => {
                self.add(&format!("{name}.0"), items.swap_remove(0));
            }
            value => self.set(&name.replace('-', "_"), value),
        }
    }

    fn set(&mut self, name: &str, value: Value) {
        // A null says less than a value that was given. And aliases may form a ring.
        if self.values.get(name).is_some_and(|known| value.is_null() || *known == value) {
            return;
        }
        self.values.insert(name.to_owned(), value.clone());
        for (_, alias) in self.engine.aliases.iter().filter(|(from, _)| *from == name) {
            match alias.strip_prefix('!') {
                Some(opposite) => self.set(opposite, (!is_on(&value)).into()),
                None => self.set(alias, value.clone()),
            }
        }
    }

    fn is_switch(&self, flag: &str) -> bool {
        let name = flag.replace('-', "_");
        let setting = self.engine.manifest().settings.get(&name);
        ["enable_", "disable_", "trust_"].iter().any(|start| name.starts_with(start))
            || setting.is_some_and(|setting| setting.kinds.iter().eq([&SettingKind::Boolean]))
    }

    fn get(&self, name: &str) -> Option<Value> {
        let default = || {
            let mut defaults = self.engine.defaults.iter().filter(|_| self.has_defaults);
            defaults.find(|(known, _)| *known == name).map(|(_, value)| Value::from(*value))
        };
        self.values.get(name).cloned().or_else(default)
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.values.contains_key(name)
    }

    /// A word or a number. Of a list, the first item.
    pub(crate) fn text(&self, name: &str) -> Option<String> {
        let value = self.get(name)?;
        match value.get(0).unwrap_or(&value) {
            Value::String(text) if !text.is_empty() => Some(text.clone()),
            Value::Number(number) => Some(number.to_string()),
            _ => None,
        }
    }

    pub(crate) fn count(&self, name: &str) -> Option<u32> {
        self.text(name)?.parse().ok()
    }

    /// Whether it is true, or names something such as a method or a file. `None` is unknown.
    pub(crate) fn switch(&self, name: &str) -> Option<bool> {
        self.get(name).as_ref().map(is_on)
    }

    /// What the manifest permits of them, and how many values it refused.
    pub(crate) fn settings(&self) -> (Settings, usize) {
        let manifest = self.engine.manifest();
        let mut settings = Settings::default();
        let listed = self.values.iter().filter(|(path, _)| manifest.settings.contains_key(*path));
        let refused = listed.filter(|(path, value)| {
            readings(value).all(|value| settings.insert(manifest, path, &value) == Capture::Refused)
        });
        let refused = refused.count();
        (settings, refused)
    }
}

fn is_flag(word: &str) -> bool {
    word.starts_with('-') && word.parse::<f64>().is_err()
}

fn as_bool(value: &Value) -> Option<bool> {
    match value.as_str().map(str::to_ascii_lowercase).as_deref() {
        Some("true" | "yes" | "on") => Some(true),
        Some("false" | "no" | "off") => Some(false),
        _ => value.as_bool(),
    }
}

fn is_on(value: &Value) -> bool {
    let nothing = [Value::Null, 0.into(), "0".into(), "".into(), "none".into()];
    as_bool(value).unwrap_or(!nothing.contains(value))
}

/// What a value may stand for. A command line has no types, so the manifest decides among these.
fn readings(value: &Value) -> impl Iterator<Item = Value> {
    let text = value.as_str();
    let readings = [
        Some(value.clone()),
        text.and_then(|text| text.parse::<i64>().ok().or_else(|| scaled(text))).map(Value::from),
        text.and_then(|text| text.parse::<f64>().ok().filter(|n| n.is_finite())).map(Value::from),
        as_bool(value).map(Value::from),
        text.map(|text| text.to_ascii_uppercase().into()),
    ];
    readings.into_iter().flatten()
}

/// `32k` is 32,000 and `32K` is 32,768, as vLLM reads them.
fn scaled(text: &str) -> Option<i64> {
    let (number, suffix) = text.split_at_checked(text.len().checked_sub(1)?)?;
    let power = ["k", "m", "g", "t"].iter().position(|unit| unit.eq_ignore_ascii_case(suffix))?;
    let base: f64 = if suffix == suffix.to_ascii_lowercase() { 1000.0 } else { 1024.0 };
    let number = number.parse::<f64>().ok().filter(|number| number.is_finite())?;
    Some((number * base.powi(power as i32 + 1)) as i64)
}
