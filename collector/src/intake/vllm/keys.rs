//! Reads the keys of a vLLM body, and notes what it cannot use.

use std::fmt::Display;

use hushbeat_schemas::limits::LONG_TEXT_CHARS;
use hushbeat_schemas::{Capture, Manifest, Note, NoteReason, OTHER, Rule, Settings};
use serde_json::{Map, Value};

pub(super) struct Keys {
    /// Reading a key removes it, so what is left at the end is unknown.
    unread: Map<String, Value>,
    /// Keys that the manifest lists, which a dimension may read as well.
    settings: Map<String, Value>,
    notes: Vec<Note>,
}

impl Keys {
    pub(super) fn parse(body: &[u8]) -> Result<Self, Rule> {
        match serde_json::from_slice(body) {
            Ok(Value::Object(keys)) => Ok(Self {
                unread: keys.into_iter().map(|(key, value)| (key, whole(value))).collect(),
                settings: Map::new(),
                notes: Vec::new(),
            }),
            Ok(_) => Err(Rule::WrongType("an object")),
            Err(error) if error.to_string().starts_with("recursion") => Err(Rule::TooDeep),
            Err(_) => Err(Rule::NotJson),
        }
    }

    pub(super) fn get(&self, key: &str) -> Option<&Value> {
        self.unread.get(key).or_else(|| self.settings.get(key))
    }

    pub(super) fn required<T>(
        &mut self,
        key: &str,
        read: impl FnOnce(&Value) -> Option<T>,
        shape: &'static str,
    ) -> Result<T, Rule> {
        read(&self.unread.remove(key).ok_or(Rule::Missing)?).ok_or(Rule::WrongType(shape))
    }

    /// `None` if the key is missing or null, or if `read` cannot use its value.
    pub(super) fn take<T>(
        &mut self,
        key: &'static str,
        read: impl FnOnce(&Value) -> Option<T>,
    ) -> Option<T> {
        let value = self.unread.remove(key).or_else(|| self.settings.remove(key));
        let usable = read(&value.filter(|value| !value.is_null())?);
        if usable.is_none() {
            self.note(NoteReason::UnknownValue, key);
        }
        usable
    }

    pub(super) fn flag(&mut self, key: &'static str) -> Option<bool> {
        self.take(key, Value::as_bool)
    }

    pub(super) fn count(&mut self, key: &'static str) -> Option<u32> {
        self.take(key, |count| count.as_u64()?.try_into().ok())
    }

    /// What `make_safe` keeps of a string. The default stands for unknown.
    pub(super) fn text<T: Default + Display>(
        &mut self,
        key: &'static str,
        make_safe: impl FnOnce(&str) -> T,
    ) -> T {
        let short = |text: &&str| text.len() <= LONG_TEXT_CHARS;
        let safe =
            self.take(key, |text| text.as_str().filter(short).map(make_safe)).unwrap_or_default();
        if safe.to_string() == OTHER {
            self.note(NoteReason::UnknownValue, key);
        }
        safe
    }

    /// What the manifest permits of the keys that are still unread.
    pub(super) fn settings(&mut self, manifest: &Manifest) -> Settings {
        let mut settings = Settings::default();
        for path in manifest.settings.keys() {
            let Some(value) = self.unread.remove(path) else {
                continue;
            };
            if settings.insert(manifest, path, &value) == Capture::Refused {
                self.note(NoteReason::NotInManifest, &format!("setting.{path}"));
            }
            self.settings.insert(path.clone(), value);
        }
        settings
    }

    /// `field` is this module's or the manifest's name for a key, never the sender's.
    pub(super) fn note(&mut self, reason: NoteReason, field: &str) {
        self.notes.push(Note { reason, field: field.to_owned(), count: 1 });
    }

    /// Every note, with one for the keys that nobody read or expected.
    pub(super) fn finish(mut self, expected: &[&str]) -> Vec<Note> {
        let unknown = self.unread.keys().filter(|key| !expected.contains(&key.as_str()));
        let count = unknown.count() as u32;
        if count > 0 {
            self.notes.push(Note { reason: NoteReason::UnknownField, field: String::new(), count });
        }
        self.notes
    }
}

/// A file that went through `jq` or pandas has floats where vLLM wrote integers.
fn whole(value: Value) -> Value {
    match value.as_f64().filter(|_| value.is_f64()) {
        Some(number) if number.fract() == 0.0 && number.abs() < i64::MAX as f64 => {
            (number as i64).into()
        }
        _ => value,
    }
}
