//! The state of one validation pass: where it is, what it may keep, and what it has dropped.

use std::collections::BTreeSet;

use serde_json_borrow::ObjectAsVec;

use crate::{Manifest, Note, NoteReason, OperatorLabel, Rule, Version, Violation};

/// Parsed JSON that borrows its strings from the body.
pub(crate) type Json<'a> = serde_json_borrow::Value<'a>;

pub(crate) struct Reader<'m> {
    /// `None` for an unknown product, which keeps nothing that needs a manifest.
    pub(crate) manifest: Option<&'m Manifest>,
    /// The operators' labels that may be kept.
    pub(crate) labels: Option<&'m BTreeSet<OperatorLabel>>,
    pub(crate) event: Option<&'static str>,
    path: Vec<&'static str>,
    notes: Vec<Note>,
}

impl<'m> Reader<'m> {
    pub(crate) fn new(manifest: Option<&'m Manifest>) -> Self {
        Self { manifest, labels: None, event: None, path: Vec::new(), notes: Vec::new() }
    }

    /// Reads the field `name`. A failure leaves the path at the culprit, for [`Self::violation`].
    pub(crate) fn within<T>(
        &mut self,
        name: &'static str,
        read: impl FnOnce(&mut Self) -> Result<T, Rule>,
    ) -> Result<T, Rule> {
        self.path.push(name);
        let value = read(self)?;
        self.path.pop();
        Ok(value)
    }

    /// Counts something dropped from the current field.
    pub(crate) fn note(&mut self, reason: NoteReason) {
        let field = match self.path.is_empty() {
            true => self.event.unwrap_or("envelope").to_owned(),
            false => self.path.join("."),
        };
        self.note_at(reason, field);
    }

    /// `field` must come from a declaration or a manifest, never from the sender.
    pub(crate) fn note_at(&mut self, reason: NoteReason, field: String) {
        match self.notes.iter_mut().find(|note| note.reason == reason && note.field == field) {
            Some(note) => note.count = note.count.saturating_add(1),
            None => self.notes.push(Note { reason, field, count: 1 }),
        }
    }

    pub(crate) fn into_notes(self) -> Vec<Note> {
        self.notes
    }

    pub(crate) fn violation(&self, rule: Rule, version: Version) -> Violation {
        Violation {
            field: self.path.join("."),
            rule,
            event: self.event,
            product: self.manifest.map(|manifest| manifest.name.clone()),
            version,
        }
    }
}

/// A JSON object whose keys are being claimed by declared fields.
pub(crate) struct Object<'v> {
    entries: &'v ObjectAsVec<'v>,
    claimed: usize,
}

impl<'v> Object<'v> {
    pub(crate) fn of(value: &'v Json<'v>) -> Result<Self, Rule> {
        let entries = value.as_object().ok_or(Rule::WrongType("an object"))?;
        Ok(Self { entries, claimed: 0 })
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.entries.contains_key(name)
    }

    pub(crate) fn claim(&mut self, name: &str) -> Option<&'v Json<'v>> {
        let value = self.entries.get(name)?;
        self.claimed += 1;
        Some(value)
    }

    pub(crate) fn entries(&self) -> impl Iterator<Item = (&'v str, &'v Json<'v>)> + use<'v> {
        self.entries.iter()
    }

    /// Counts the keys that no field claimed.
    pub(crate) fn finish(self, reader: &mut Reader<'_>) {
        for _ in self.claimed..self.entries.len() {
            reader.note(NoteReason::UnknownField);
        }
    }
}
