//! Capturing a host's settings: only what its manifest lists is copied out of its config.

mod derive;

use std::panic::{self, AssertUnwindSafe};

use hushbeat_schemas::{
    ArgsClass, Capture, CaptureGeneration, CaptureMeta, CaptureSource, Digest, Manifest, Settings,
    Version,
};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

pub use self::derive::{compare_manifests, regenerate_manifest, regenerate_manifest_from_schema};

/// The version of the capture format that the wire contract describes.
const CONTRACT_VERSION: &str = "0.2.0";

pub(crate) fn capture<T: Serialize + JsonSchema>(
    manifest: &Manifest,
    config: &T,
) -> (Settings, CaptureMeta) {
    // The two traits run the host's code, which may panic only because telemetry called it.
    let captured = panic::catch_unwind(AssertUnwindSafe(|| try_capture(manifest, config)));
    captured.ok().and_then(Result::ok).unwrap_or_else(nothing_captured)
}

/// A capture that failed, or was never asked for.
pub(crate) fn nothing_captured() -> (Settings, CaptureMeta) {
    (Settings::default(), empty_meta())
}

fn empty_meta() -> CaptureMeta {
    CaptureMeta {
        api_contract_version: Some(Version::new(CONTRACT_VERSION)),
        args_class: Some(ArgsClass::Unset),
        capture_version: Some(CaptureGeneration::Second),
        field_policy_version: Some(CaptureGeneration::Third),
        source: Some(CaptureSource::Effective),
        schema_digest: Some(Digest::default()),
        capture_manifest_digest: Some(Digest::default()),
        capturable_field_count: Some(0),
        captured_field_count: Some(0),
        excluded_field_count: Some(0),
        capture_succeeded: Some(false),
        unsafe_excluded: Some(false),
        sequence_truncated: Some(false),
        payload_truncated: Some(false),
        ..CaptureMeta::default()
    }
}

fn try_capture<T: Serialize + JsonSchema>(
    manifest: &Manifest,
    config: &T,
) -> serde_json::Result<(Settings, CaptureMeta)> {
    // Through text, where an `f32` is 0.9 and not 0.8999999761581421.
    let config: Value = serde_json::from_slice(&serde_json::to_vec(config)?)?;
    let (settings, meta) = capture_json(manifest, &config);
    Ok((
        settings,
        CaptureMeta { args_class: Some(ArgsClass::from_text(&T::schema_name())), ..meta },
    ))
}

pub(crate) fn capture_json(manifest: &Manifest, config: &Value) -> (Settings, CaptureMeta) {
    let mut settings = Settings::default();
    let (mut refused, mut has_cut_list) = (0, false);
    for path in manifest.settings.keys() {
        match value_at(config, path).map(|value| settings.insert(manifest, path, value)) {
            Some(Capture::Refused) => refused += 1,
            Some(Capture::Truncated) => has_cut_list = true,
            Some(Capture::Kept | Capture::Unlisted) | None => {}
        }
    }
    let was_too_large = settings.truncate_to_limit();
    let count = |count: usize| Some(count.try_into().unwrap_or(u32::MAX));
    // Never of the config's own schema, whose defaults may hold the user's home folder.
    let digest = serde_json::to_vec(&manifest.settings).ok().map(|listed| Digest::of(&listed));
    let meta = CaptureMeta {
        schema_digest: digest.clone(),
        capture_manifest_digest: digest,
        capturable_field_count: count(manifest.settings.len()),
        captured_field_count: count(settings.len()),
        excluded_field_count: count(refused),
        capture_succeeded: Some(true),
        unsafe_excluded: Some(refused > 0),
        sequence_truncated: Some(has_cut_list),
        payload_truncated: Some(was_too_large),
        ..empty_meta()
    };
    (settings, meta)
}

fn value_at<'a>(config: &'a Value, path: &str) -> Option<&'a Value> {
    config.get(path).or_else(|| path.split('.').try_fold(config, |parent, key| parent.get(key)))
}
