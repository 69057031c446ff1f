//! Files in and out: imports, backups and CSV.

mod backup;
mod csv;
mod load;
mod records;
mod split;
mod writer;

pub(crate) use self::load::{Entry, load};
pub(crate) use self::records::records;
pub(crate) use self::writer::{ExportFormat, backup, export};
