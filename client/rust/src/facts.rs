//! The rows of a table that egglog has declared, as typed columns.

use std::collections::HashMap;

use crate::call::new_change;
use crate::convert::{FromWire, IntoWire};
use crate::egraph::EGraphHandle;
use crate::image::{Changed, ImageInfo, Statistics};
use crate::search::{MatchColumn, ValueType};
use crate::{Client, Error, Result, pb};

/// One value for each row of a table. A vector of any of these types converts to it.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Column {
    /// Class ids.
    Class(Vec<u32>),
    /// egglog's `Unit`, which has only a length.
    Unit(Vec<()>),
    /// egglog's `bool`.
    Bool(Vec<bool>),
    /// egglog's `i64`.
    I64(Vec<i64>),
    /// egglog's `f64`.
    F64(Vec<f64>),
    /// egglog's `String`.
    String(Vec<String>),
    /// The number of a type that this release does not know, and its bits.
    Other(i32, Vec<u64>),
}

macro_rules! from_vectors {
    ($($variant:ident: $type:ty),*) => {$(
        impl From<Vec<$type>> for Column {
            fn from(values: Vec<$type>) -> Self {
                Self::$variant(values)
            }
        }
    )*};
}

from_vectors!(Class: u32, Unit: (), Bool: bool, I64: i64, F64: f64, String: String);

impl From<Vec<&str>> for Column {
    fn from(texts: Vec<&str>) -> Self {
        Self::String(texts.into_iter().map(str::to_owned).collect())
    }
}

impl Column {
    /// Appends 8 bytes for each value, which for a string is its place among `places`.
    fn encode(self, cells: &mut Vec<u64>, places: &mut HashMap<String, u64>) -> ValueType {
        let mut append = |value_type, bits: &mut dyn ExactSizeIterator<Item = u64>| {
            cells.extend(bits);
            value_type
        };
        match self {
            Self::Class(ids) => append(ValueType::Class, &mut ids.into_iter().map(u64::from)),
            Self::Unit(units) => append(ValueType::Unit, &mut units.into_iter().map(|()| 0)),
            Self::Bool(flags) => append(ValueType::Bool, &mut flags.into_iter().map(u64::from)),
            Self::I64(numbers) => append(ValueType::I64, &mut numbers.into_iter().map(i64::cast_unsigned)),
            Self::F64(numbers) => append(ValueType::F64, &mut numbers.into_iter().map(f64::to_bits)),
            Self::String(texts) => {
                let place_of = |text| {
                    let next = places.len() as u64;
                    *places.entry(text).or_insert(next)
                };
                append(ValueType::String, &mut texts.into_iter().map(place_of))
            }
            Self::Other(number, bits) => append(ValueType::Other(number), &mut bits.into_iter()),
        }
    }

    fn decode(value_type: ValueType, cells: &[u64], strings: &[String]) -> Result<Self> {
        let cells = cells.iter().copied();
        Ok(match value_type {
            ValueType::Class => Self::Class(cells.map(|bits| bits as u32).collect()),
            ValueType::Unit => Self::Unit(vec![(); cells.len()]),
            ValueType::Bool => Self::Bool(cells.map(|bits| bits != 0).collect()),
            ValueType::I64 => Self::I64(cells.map(u64::cast_signed).collect()),
            ValueType::F64 => Self::F64(cells.map(f64::from_bits).collect()),
            ValueType::String => {
                let texts: Option<_> = cells.map(|place| strings.get(place as usize).cloned()).collect();
                Self::String(texts.ok_or_else(|| Error::malformed_reply("it lacks a string"))?)
            }
            ValueType::Other(number) => Self::Other(number, cells.collect()),
        })
    }
}

impl Client {
    /// [`EGraphHandle::upload_facts`] on the e-graph of this name.
    pub fn upload_facts(
        &self,
        name: impl Into<String>,
        table: impl Into<String>,
        columns: impl IntoIterator<Item = Column>,
    ) -> UploadFacts<'static> {
        let request = request!(UploadFactsRequest { name: name.into(), change: new_change(), table: table.into() });
        UploadFacts::new(self, request, Vec::from_iter(columns), None)
    }

    /// [`EGraphHandle::download_facts`] on the e-graph of this name.
    pub fn download_facts(&self, name: impl Into<String>, table: impl Into<String>) -> DownloadFacts<'static> {
        DownloadFacts::new(self, request!(DownloadFactsRequest { name: name.into(), table: table.into() }))
    }
}

impl EGraphHandle {
    /// Adds rows to a relation, a function or a constructor. There is a column for each argument, and for a function
    /// one more for its value.
    pub fn upload_facts(
        &self,
        table: impl Into<String>,
        columns: impl IntoIterator<Item = Column>,
    ) -> UploadFacts<'static> {
        self.client.upload_facts(self.name(), table, columns)
    }

    /// Gives a table's rows, subsumed ones too, in the same order on every device. It changes nothing.
    pub fn download_facts(&self, table: impl Into<String>) -> DownloadFacts<'static> {
        self.client.download_facts(self.name(), table)
    }
}

call! {
    /// See [`EGraphHandle::upload_facts`].
    UploadFacts(UploadFactsRequest) -> Changed { columns: Vec<Column>, rows: Option<u64> }
}

impl UploadFacts<'_> {
    /// By default the length of the columns, so only a table without columns needs it.
    pub fn rows(mut self, rows: u64) -> Self {
        self.rows = Some(rows);
        self
    }

    async fn run(mut self) -> Result<Changed> {
        let (mut cells, mut places) = (Vec::new(), HashMap::new());
        for (place, column) in self.columns.into_iter().enumerate() {
            let start = cells.len();
            self.request.types.push(column.encode(&mut cells, &mut places).into_wire());
            let length = (cells.len() - start) as u64;
            let rows = *self.rows.get_or_insert(length);
            if length != rows {
                return Err(Error::invalid(format!("columns[{place}] has the length {length}, but must have {rows}")));
            }
        }
        self.request.rows = self.rows.unwrap_or(0);
        self.request.values = cells.into_wire();
        self.request.strings = vec![String::new(); places.len()];
        for (text, place) in places {
            self.request.strings[place as usize] = text;
        }
        Changed::from_wire(self.call.exchange(self.request).await?)
    }
}

changed_reply!(UploadFactsResponse);
change_options!(UploadFacts);

call! {
    /// See [`EGraphHandle::download_facts`].
    DownloadFacts(DownloadFactsRequest) -> Table
}

/// What [`EGraphHandle::download_facts`] gives.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Table {
    /// The table's arguments, and then a function's value or a constructor's class. They have no names.
    pub columns: Vec<MatchColumn>,
    /// How many rows there are.
    pub rows: u64,
    /// One for each of `columns`.
    pub values: Vec<Column>,
    /// As the call saw it.
    pub image: ImageInfo,
    /// What the call cost.
    pub statistics: Statistics,
}

impl FromWire<pb::DownloadFactsResponse> for Table {
    fn from_wire(reply: pb::DownloadFactsResponse) -> Result<Self> {
        let columns = Vec::<MatchColumn>::from_wire(reply.columns)?;
        let cells = Vec::<u64>::from_wire(reply.values)?;
        let rows = reply.rows as usize;
        if rows.checked_mul(columns.len()) != Some(cells.len()) {
            return Err(Error::malformed_reply("its values do not fit its rows"));
        }
        let decode = |(place, column): (usize, &MatchColumn)| {
            Column::decode(column.value_type, &cells[place * rows..][..rows], &reply.strings)
        };
        Ok(Self {
            values: columns.iter().enumerate().map(decode).collect::<Result<_>>()?,
            columns,
            rows: reply.rows,
            image: FromWire::from_wire(reply.image)?,
            statistics: FromWire::from_wire(reply.statistics)?,
        })
    }
}
