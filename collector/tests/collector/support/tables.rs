//! Makes a Parquet export, and reads it back as JSON.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use parquet::file::reader::SerializedFileReader;
use parquet::record::Field;
use serde_json::Value;
use tokio::process::Command;

use super::{Database, command};

/// The command that exports to `folder`, with more `flags` that have spaces between.
pub(crate) fn export_tables(database: &Database, folder: &Path, flags: &str) -> Command {
    let mut export = command(database);
    export.args(["export", "--format", "parquet"]).args(flags.split_whitespace());
    export.arg("--output").arg(folder);
    export
}

/// Every file under `folder`, with its bytes.
pub(crate) fn files(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
    let of_path = |path: PathBuf| match path.is_dir() {
        true => files(&path),
        false => BTreeMap::from([(path.clone(), fs::read(path).unwrap())]),
    };
    paths.flat_map(of_path).collect()
}

/// A table's rows. Those in a day's folder get `day`.
pub(crate) fn read(folder: &Path, table: &str) -> Vec<Value> {
    let mut rows = Vec::new();
    for path in files(&folder.join(table)).into_keys() {
        let partition = path.parent().unwrap().file_name().unwrap().to_str().unwrap();
        let day = partition.strip_prefix("day=").map(|day| ("day".to_owned(), day.into()));
        for row in SerializedFileReader::new(File::open(&path).unwrap()).unwrap() {
            let cells = row.unwrap().into_columns().into_iter();
            rows.push(cells.map(|(name, field)| (name, json(field))).chain(day.clone()).collect());
        }
    }
    rows
}

/// An infinite number is null, as in the API.
fn json(field: Field) -> Value {
    match field {
        Field::Null => Value::Null,
        Field::Bool(value) => value.into(),
        Field::Long(value) => value.into(),
        Field::Double(value) => value.into(),
        Field::Str(text) => text.into(),
        Field::TimestampMillis(ms) => {
            jiff::Timestamp::from_millisecond(ms).unwrap().to_string().into()
        }
        other => panic!("no column should hold {other:?}"),
    }
}
