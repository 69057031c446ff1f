//! Manifests, for the author's commands and the built-in integrations.

use hushbeat_schemas::{Manifest, Manifests};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

fn value_error(error: impl ToString) -> PyErr {
    PyValueError::new_err(error.to_string())
}

#[pyfunction]
pub(crate) fn built_in_manifest(name: &str) -> Option<String> {
    Manifests::built_in().by_name(name).map(Manifest::to_json)
}

#[pyfunction]
pub(crate) fn format_manifest(text: &str) -> PyResult<String> {
    Ok(Manifest::from_json(text).map_err(value_error)?.to_json())
}

#[pyfunction]
pub(crate) fn regenerate_manifest(committed: &str, schema: &str) -> PyResult<String> {
    let schema = serde_json::from_str(schema).map_err(value_error)?;
    hushbeat_client::regenerate_manifest_from_schema(committed, &schema).map_err(value_error)
}

/// Whether the change is breaking, and the report for review.
#[pyfunction]
pub(crate) fn compare_manifests(old: &str, new: &str) -> PyResult<(bool, String)> {
    let changes = hushbeat_client::compare_manifests(old, new).map_err(value_error)?;
    Ok((changes.is_breaking(), changes.to_string()))
}
