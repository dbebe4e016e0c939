//! The matches of a pattern in an e-graph's congruence closure.

use crate::convert::{FromWire, IntoWire};
use crate::egraph::{EGraph, EGraphHandle};
use crate::image::{ImageInfo, Statistics};
use crate::rules::Pattern;
use crate::saturation::{Limits, StopReason};
use crate::{Client, Error, Result, pb};

/// What to look for. Text and a [`Pattern`] convert to it.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Facts {
    /// In egglog, as in `(= sum (Add a (Num n))) (> n 0)`.
    Text(String),
    /// As nodes.
    Pattern(Pattern),
}

impl<Text: Into<String>> From<Text> for Facts {
    fn from(text: Text) -> Self {
        Self::Text(text.into())
    }
}

impl From<Pattern> for Facts {
    fn from(pattern: Pattern) -> Self {
        Self::Pattern(pattern)
    }
}

impl Facts {
    fn into_request(self) -> pb::SearchRequest {
        match self {
            Self::Text(text) => request!(SearchRequest { text: text }),
            Self::Pattern(pattern) => request!(SearchRequest { pattern: pattern }),
        }
    }
}

impl Client {
    /// Searches an e-graph that lasts for this call alone.
    pub fn search(&self, egraph: EGraph, facts: impl Into<Facts>) -> Search<'static> {
        Search::new(self, pb::SearchRequest { egraph: egraph.into_wire(), ..facts.into().into_request() })
    }
}

impl EGraphHandle {
    /// Finds the matches, and changes nothing.
    pub fn search(&self, facts: impl Into<Facts>) -> Search<'static> {
        Search::new(&self.client, pb::SearchRequest { name: self.name().to_owned(), ..facts.into().into_request() })
    }
}

call! {
    /// See [`EGraphHandle::search`].
    Search(SearchRequest) -> Matches
}

setters! {
    Search {
        /// Gives no more than this many.
        max_matches: u64,
        /// Only those on memory and time.
        limits: Limits,
        /// Fills [`Matches::texts`] in place of the rows.
        with_texts = as_text: bool,
    }
}

enumeration! {
    /// What a column of matches or of facts holds.
    ValueType from ValueType {
        /// Representatives.
        Class,
        /// egglog's `Unit`.
        Unit,
        /// egglog's `bool`.
        Bool,
        /// egglog's `i64`.
        I64,
        /// egglog's `f64`.
        F64,
        /// egglog's `String`.
        String,
    }
}

record! {
    /// A column of matches or of facts.
    MatchColumn from MatchColumn {
        /// A variable's name, or None for the value of a fact.
        name: Option<String>,
        /// What it holds.
        value_type = r#type: ValueType,
        /// As egglog names it.
        sort: String,
    }
}

/// One value of a match.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub enum Value<'a> {
    /// The id of a representative.
    Class(u32),
    /// egglog's `()`.
    Unit,
    /// A literal.
    Bool(bool),
    /// A literal.
    I64(i64),
    /// A literal.
    F64(f64),
    /// A literal.
    String(&'a str),
    /// The bits of a type that this release does not know.
    Other(u64),
}

/// What [`EGraphHandle::search`] gives.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Matches {
    /// The value of each fact that is a table's row and no equation, and then the variables.
    pub columns: Vec<MatchColumn>,
    /// How many matches there are.
    pub count: u64,
    /// Whether those are all.
    pub stop_reason: StopReason,
    /// On request: for every match, one text a column, which is a class's name or a literal as egglog prints it.
    pub texts: Vec<String>,
    /// As the call saw it.
    pub image: ImageInfo,
    /// What the call cost.
    pub statistics: Statistics,
    types: Vec<ValueType>,
    row_count: usize,
    values: Vec<u64>,
    strings: Vec<String>,
}

impl Matches {
    /// For each match, one value a column. They come in the same order on every device.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = Vec<Value<'_>>> {
        (0..self.row_count).map(|row| {
            let values = &self.values[row * self.types.len()..];
            self.types.iter().zip(values).map(|(value_type, bits)| self.value(*value_type, *bits)).collect()
        })
    }

    fn value(&self, value_type: ValueType, bits: u64) -> Value<'_> {
        match value_type {
            ValueType::Class => Value::Class(bits as u32),
            ValueType::Unit => Value::Unit,
            ValueType::Bool => Value::Bool(bits != 0),
            ValueType::I64 => Value::I64(bits.cast_signed()),
            ValueType::F64 => Value::F64(f64::from_bits(bits)),
            ValueType::String => Value::String(&self.strings[bits as usize]),
            ValueType::Other(_) => Value::Other(bits),
        }
    }
}

impl FromWire<pb::SearchResponse> for Matches {
    fn from_wire(reply: pb::SearchResponse) -> Result<Self> {
        let columns = Vec::<MatchColumn>::from_wire(reply.columns)?;
        let types: Vec<_> = columns.iter().map(|column| column.value_type).collect();
        let values = Vec::<u64>::from_wire(reply.values)?;
        let row_count = if reply.texts.is_empty() { reply.matches as usize } else { 0 };
        let lacks_string = |(bits, value_type): (&u64, &ValueType)| {
            *value_type == ValueType::String && *bits >= reply.strings.len() as u64
        };
        if row_count.checked_mul(types.len()) != Some(values.len())
            || values.iter().zip(types.iter().cycle()).any(lacks_string)
        {
            return Err(Error::malformed_reply("its values do not fit its matches"));
        }
        Ok(Self {
            columns,
            count: reply.matches,
            stop_reason: FromWire::from_wire(reply.stop_reason)?,
            texts: reply.texts,
            image: FromWire::from_wire(reply.image)?,
            statistics: FromWire::from_wire(reply.statistics)?,
            types,
            row_count,
            values,
            strings: reply.strings,
        })
    }
}
