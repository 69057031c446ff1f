//! Files in and out: imports, backups, CSV and Parquet.

mod backup;
mod checksum;
mod completeness;
mod csv;
mod listing;
mod load;
mod parquet;
mod reader;
mod records;
mod split;
mod unclosed;
mod writer;

pub(crate) use self::backup::BackupLine;
pub(crate) use self::checksum::checksum;
pub(crate) use self::completeness::{Completeness, Incomplete};
pub(crate) use self::csv::{cell as csv_cell, line as csv_line};
pub(crate) use self::load::{Entry, Imported, load};
pub(crate) use self::parquet::{ExportFolder, ParquetExport};
pub(crate) use self::reader::SessionReader;
pub(crate) use self::records::records;
pub(crate) use self::writer::{Export, ExportFormat};
