//! Files in and out: imports, backups and CSV.

mod backup;
mod checksum;
mod completeness;
mod csv;
mod listing;
mod load;
mod records;
mod split;
mod unclosed;
mod writer;

pub(crate) use self::completeness::{Completeness, Incomplete};
pub(crate) use self::load::{Entry, Imported, load};
pub(crate) use self::records::records;
pub(crate) use self::writer::{Export, ExportFormat};
