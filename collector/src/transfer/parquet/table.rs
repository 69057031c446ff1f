//! Writes rows to one Parquet file of flat, nullable columns, a row group at a time.

use std::fs::File;
use std::sync::Arc;

use indexmap::IndexSet;
use parquet::basic::{Compression, LogicalType, Repetition, TimeUnit, Type as Physical};
use parquet::data_type::{BoolType, ByteArray, ByteArrayType, DoubleType, Int64Type};
use parquet::errors::Result;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::{SerializedColumnWriter, SerializedFileWriter};
use parquet::schema::types::Type;
use serde::{Deserialize, Serialize};

/// The values, nulls aside, that end a row group. Each takes up to 12 bytes until then.
const GROUP_VALUES: usize = 1 << 19;

#[derive(Clone, Copy)]
pub(super) enum Kind {
    Boolean,
    Integer,
    /// Its cells are integers: milliseconds since 1970, in UTC.
    Moment,
    Number,
    Text,
}

/// A value that is not null.
#[derive(Serialize, Deserialize)]
pub(super) enum Cell<Text = String> {
    Boolean(bool),
    Integer(i64),
    Number(f64),
    Text(Text),
}

impl Cell {
    pub(super) fn borrowed(&self) -> Cell<&str> {
        match *self {
            Self::Boolean(value) => Cell::Boolean(value),
            Self::Integer(value) => Cell::Integer(value),
            Self::Number(value) => Cell::Number(value),
            Self::Text(ref text) => Cell::Text(text),
        }
    }
}

pub(super) struct TableWriter {
    file: SerializedFileWriter<File>,
    columns: Vec<Column>,
    /// Of the row group that is being filled.
    rows: u32,
    values: usize,
}

impl TableWriter {
    pub(super) fn new(file: File, columns: &[(impl AsRef<str>, Kind)]) -> Result<Self> {
        let fields = columns.iter().map(|(name, kind)| field(name.as_ref(), *kind).map(Arc::new));
        let schema = Type::group_type_builder("schema").with_fields(fields.collect::<Result<_>>()?);
        // An index of the pages would stay in memory until the file ends.
        let properties = WriterProperties::builder()
            .set_compression(Compression::SNAPPY)
            .set_statistics_enabled(EnabledStatistics::Chunk)
            .set_offset_index_disabled(true);
        let file =
            SerializedFileWriter::new(file, schema.build()?.into(), properties.build().into())?;
        let columns = columns.iter().map(|(_, kind)| Column::new(*kind)).collect();
        Ok(Self { file, columns, rows: 0, values: 0 })
    }

    /// Takes at most one cell for a column, with the column's position. The others are null.
    pub(super) fn push<'a>(
        &mut self,
        cells: impl IntoIterator<Item = (usize, Cell<&'a str>)>,
    ) -> Result<()> {
        for (position, cell) in cells {
            self.columns[position].push(self.rows, cell);
            self.values += 1;
        }
        self.rows += 1;
        if self.values >= GROUP_VALUES { self.end_group() } else { Ok(()) }
    }

    /// Returns once the file is whole and on the disk.
    pub(super) fn finish(mut self) -> Result<()> {
        if self.rows > 0 {
            self.end_group()?;
        }
        self.file.finish()?;
        Ok(self.file.inner().sync_all()?)
    }

    fn end_group(&mut self) -> Result<()> {
        let mut group = self.file.next_row_group()?;
        for column in &mut self.columns {
            let writer = group.next_column()?.expect("the schema has each of the columns");
            std::mem::replace(column, Column::new(column.kind)).write(writer, self.rows)?;
        }
        (self.rows, self.values) = (0, 0);
        group.close().map(drop)
    }
}

fn field(name: &str, kind: Kind) -> Result<Type> {
    let (physical, logical) = match kind {
        Kind::Boolean => (Physical::BOOLEAN, None),
        Kind::Integer => (Physical::INT64, None),
        Kind::Moment => (Physical::INT64, Some(LogicalType::timestamp(true, TimeUnit::MILLIS))),
        Kind::Number => (Physical::DOUBLE, None),
        Kind::Text => (Physical::BYTE_ARRAY, Some(LogicalType::String)),
    };
    let field = Type::primitive_type_builder(name, physical).with_logical_type(logical);
    field.with_repetition(Repetition::OPTIONAL).build()
}

/// One column of a row group. A null takes no room, since most sessions lack most settings.
struct Column {
    kind: Kind,
    /// The rows that have a value.
    rows: Vec<u32>,
    values: Values,
}

enum Values {
    Booleans(Vec<bool>),
    Integers(Vec<i64>),
    Numbers(Vec<f64>),
    Texts { distinct: IndexSet<String, foldhash::fast::RandomState>, positions: Vec<usize> },
}

impl Column {
    fn new(kind: Kind) -> Self {
        let values = match kind {
            Kind::Boolean => Values::Booleans(Vec::new()),
            Kind::Integer | Kind::Moment => Values::Integers(Vec::new()),
            Kind::Number => Values::Numbers(Vec::new()),
            Kind::Text => Values::Texts { distinct: IndexSet::default(), positions: Vec::new() },
        };
        Self { kind, rows: Vec::new(), values }
    }

    fn push(&mut self, row: u32, cell: Cell<&str>) {
        self.rows.push(row);
        match (&mut self.values, cell) {
            (Values::Booleans(values), Cell::Boolean(value)) => values.push(value),
            (Values::Integers(values), Cell::Integer(value)) => values.push(value),
            (Values::Numbers(values), Cell::Number(value)) => values.push(value),
            (Values::Texts { distinct, positions }, Cell::Text(text)) => {
                let known = distinct.get_index_of(text);
                positions.push(known.unwrap_or_else(|| distinct.insert_full(text.to_owned()).0));
            }
            _ => unreachable!("each cell is made for its column's kind"),
        }
    }

    fn write(self, mut writer: SerializedColumnWriter, row_count: u32) -> Result<()> {
        // Parquet's definition levels: 1 for a value, and 0 for a null.
        let mut levels = vec![0; row_count as usize];
        self.rows.iter().for_each(|row| levels[*row as usize] = 1);
        let levels = Some(&levels[..]);
        match self.values {
            Values::Booleans(all) => writer.typed::<BoolType>().write_batch(&all, levels, None),
            Values::Integers(all) => writer.typed::<Int64Type>().write_batch(&all, levels, None),
            Values::Numbers(all) => writer.typed::<DoubleType>().write_batch(&all, levels, None),
            Values::Texts { distinct, positions } => {
                let distinct = distinct.into_iter().map(|text| ByteArray::from(text.into_bytes()));
                let distinct = Vec::from_iter(distinct);
                let all = Vec::from_iter(positions.into_iter().map(|at| distinct[at].clone()));
                writer.typed::<ByteArrayType>().write_batch(&all, levels, None)
            }
        }?;
        writer.close()
    }
}
