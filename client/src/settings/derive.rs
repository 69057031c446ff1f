//! Deriving a manifest's settings from the JSON Schema of a host's config type.

use std::collections::BTreeMap;

use hushbeat_schemas::{Manifest, ManifestChanges, ManifestError, Setting, SettingKind};
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::Value;

/// Returns a manifest as it should be committed, with its settings derived from the config type.
///
/// Booleans, numbers and closed enums are listed, as are lists of these. Strings, paths, bytes
/// and maps never are. All else in the manifest is kept.
///
/// Only the committed manifest permits a setting. So compare the two in a test, and a new field
/// shows in review before it is ever sent. A manifest that is up to date comes back as it was
/// given, whatever its layout and line endings.
///
/// ```
/// #[derive(schemars::JsonSchema)]
/// struct Settings {
///     max_batch_size: u32,
///     model_path: std::path::PathBuf,
/// }
///
/// let committed = r#"{"name": "my-engine", "clientId": "my-engine"}"#;
/// let fresh = hushbeat_client::regenerate_manifest::<Settings>(committed)?;
/// assert!(fresh.contains(r#""max_batch_size": {"kinds":["integer"]}"#));
/// assert!(!fresh.contains("model_path"));
/// # Ok::<(), hushbeat_client::ManifestError>(())
/// ```
///
/// # Errors
/// If `committed_json`, or the result, is not a valid manifest.
pub fn regenerate_manifest<T: JsonSchema>(committed_json: &str) -> Result<String, ManifestError> {
    // Settings are captured by serializing, so it is that direction's schema.
    let generator = SchemaSettings::draft2020_12().for_serialize().into_generator();
    regenerate_manifest_from_schema(
        committed_json,
        generator.into_root_schema_for::<T>().as_value(),
    )
}

/// Does as [`regenerate_manifest`], for a config that a JSON Schema describes.
///
/// # Errors
/// If `committed_json`, or the result, is not a valid manifest.
pub fn regenerate_manifest_from_schema(
    committed_json: &str,
    schema: &Value,
) -> Result<String, ManifestError> {
    let mut manifest = Manifest::from_json(committed_json)?;
    let mut walk = Walk { root: schema, open_references: vec!["#"], settings: BTreeMap::new() };
    walk.visit_members(schema, "");
    if manifest.settings == walk.settings {
        return Ok(committed_json.to_owned());
    }
    manifest.settings = walk.settings;
    Manifest::from_json(&manifest.to_json()).map(|manifest| manifest.to_json())
}

/// Says what a new manifest collects that the last release's did not, for review in CI.
///
/// ```
/// let released = r#"{"name": "my-engine", "clientId": "my-engine"}"#;
/// let new = r#"{"name": "my-engine", "clientId": "my-engine", "architectures": ["GPT2Model"]}"#;
/// let changes = hushbeat_client::compare_manifests(released, new)?;
/// assert!(!changes.is_breaking(), "{changes}");
/// assert_eq!(changes.to_string(), "Newly collected:\n- The architecture `GPT2Model`, by name.");
/// # Ok::<(), hushbeat_client::ManifestError>(())
/// ```
///
/// # Errors
/// If either is not a valid manifest.
pub fn compare_manifests(old_json: &str, new_json: &str) -> Result<ManifestChanges, ManifestError> {
    Ok(Manifest::from_json(new_json)?.changes_since(&Manifest::from_json(old_json)?))
}

struct Walk<'a> {
    root: &'a Value,
    /// The types being visited. One that holds itself is not followed again.
    open_references: Vec<&'a str>,
    settings: BTreeMap<String, Setting>,
}

impl<'a> Walk<'a> {
    fn visit_members(&mut self, schema: &'a Value, prefix: &str) {
        self.for_each_form(schema, &mut |walk, form| {
            let members = form["properties"].as_object().into_iter().flatten();
            for (name, member) in members.filter(|(name, _)| !name.contains('.')) {
                let path = format!("{prefix}{name}");
                walk.list(member, &path);
                walk.visit_members(member, &format!("{path}."));
            }
        });
    }

    /// Lists `path` if it can hold something safe. The variants of an enum may share a path.
    fn list(&mut self, schema: &'a Value, path: &str) {
        let mut setting = self.settings.remove(path).unwrap_or_default();
        self.permit(schema, 0, &mut setting);
        if !setting.kinds.is_empty() {
            self.settings.insert(path.to_owned(), setting);
        }
    }

    fn permit(&mut self, schema: &'a Value, depth: u8, setting: &mut Setting) {
        self.for_each_form(schema, &mut |walk, form| {
            setting.nullable |= depth == 0 && has_type(form, "null");
            if has_type(form, "array") {
                let tuple_items = form["prefixItems"].as_array().into_iter().flatten();
                // A list of bytes is text by another name.
                for item in
                    tuple_items.chain([&form["items"]]).filter(|item| item["format"] != "uint8")
                {
                    walk.permit(item, depth.saturating_add(1), setting);
                }
            }
            // A setting has one depth, so of a value or a list the first form wins.
            if setting.kinds.is_empty() || setting.list_depth == depth {
                permit_scalars(form, setting);
                setting.list_depth = if setting.kinds.is_empty() { 0 } else { depth };
            }
        });
    }

    /// Visits `schema`, what it refers to, and each alternative that it offers.
    fn for_each_form(&mut self, schema: &'a Value, visit: &mut dyn FnMut(&mut Self, &'a Value)) {
        visit(self, schema);
        if let Some(reference) = schema["$ref"].as_str()
            && !self.open_references.contains(&reference)
            && !reference.ends_with("/OsString")
            && let Some(target) = self.root.pointer(&unescape(reference))
        {
            self.open_references.push(reference);
            self.for_each_form(target, visit);
            self.open_references.pop();
        }
        for keyword in ["allOf", "anyOf", "oneOf"] {
            for alternative in schema[keyword].as_array().into_iter().flatten() {
                self.for_each_form(alternative, visit);
            }
        }
    }
}

/// A reference is a JSON pointer inside a URL's fragment.
fn unescape(reference: &str) -> String {
    let pointer = reference.trim_start_matches('#');
    percent_encoding::percent_decode_str(pointer).decode_utf8_lossy().into_owned()
}

fn permit_scalars(form: &Value, setting: &mut Setting) {
    let members = form["enum"].as_array().into_iter().flatten().chain(form.get("const"));
    let members: Vec<_> = members.filter(|value| value.is_string() || value.is_i64()).collect();
    if members.is_empty() {
        let kinds = [
            ("boolean", SettingKind::Boolean),
            ("integer", SettingKind::Integer),
            ("number", SettingKind::Number),
        ];
        let permitted = kinds.into_iter().filter(|(name, _)| has_type(form, name));
        setting.kinds.extend(permitted.map(|(_, kind)| kind));
    }
    for member in members {
        setting.kinds.insert(SettingKind::Enum);
        if !setting.values.contains(member) {
            setting.values.push(member.clone());
        }
    }
}

fn has_type(form: &Value, name: &str) -> bool {
    let types = &form["type"];
    types == name || types.as_array().is_some_and(|types| types.iter().any(|one| one == name))
}
