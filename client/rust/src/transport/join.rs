//! Puts the parts of a reply together, and hands over what the caller takes as it comes.

use std::collections::BTreeMap;
use std::mem::take;

use bytes::Bytes;

use super::fields::{Field, Fields, walk};
use crate::call::Listeners;
use crate::{Error, ErrorKind, Progress, Result};

/// The column of a buffer or an export, which `on_piece` takes.
const PIECES_PATH: &str = "data";

#[derive(Default)]
pub(super) struct Joiner {
    /// Only those that this release knows. Protobuf skips the others.
    columns: BTreeMap<String, Column>,
    declared_bytes: BTreeMap<String, u64>,
    received_bytes: u64,
    parts: u64,
    more: bool,
}

#[derive(Default)]
struct Column {
    /// The only piece so far, which may need no copy.
    lone: Bytes,
    joined: Vec<u8>,
    length: u64,
}

impl Joiner {
    pub fn add(&mut self, part: Bytes, reply: &mut dyn Fields, listeners: &mut Listeners<'_>) -> Result<()> {
        reply.merge_part(part).map_err(Error::malformed_reply)?;
        self.parts += 1;
        self.more = false;
        let mut pieces = Vec::new();
        let mut events = Vec::new();
        walk(reply, &mut |path, field| match field {
            Field::Column(column) if !column.is_empty() => pieces.push((path.dotted.clone(), take(column))),
            Field::Events(some) => events.append(some),
            Field::Framing(framing) => {
                let framing = framing.take().unwrap_or_default();
                self.more = framing.more;
                self.declared_bytes.extend(framing.column_bytes);
            }
            _ => {}
        });

        events.into_iter().try_for_each(|event| listeners.event(event))?;
        if pieces.is_empty() {
            return Ok(());
        }
        for (path, piece) in pieces {
            let declared = self.declared_bytes.get(&path).copied().unwrap_or(0);
            let is_handed_over = path == PIECES_PATH && listeners.want_pieces();
            let column = self.columns.entry(path).or_default();
            column.length += piece.len() as u64;
            self.received_bytes += piece.len() as u64;
            if is_handed_over {
                listeners.piece(piece)?;
            } else {
                column.append(piece, declared)?;
            }
        }
        let total = self.declared_bytes.values().fold(0, |sum: u64, bytes| sum.saturating_add(*bytes));
        listeners.progress(Progress::Received { bytes: self.received_bytes, total: total.max(self.received_bytes) });
        Ok(())
    }

    pub fn finish(mut self, reply: &mut dyn Fields) -> Result<()> {
        let mut fault = (self.more || self.parts == 0).then(|| "it was cut off".to_owned());
        walk(reply, &mut |path, field| {
            let Field::Column(place) = field else { return };
            let column = self.columns.remove(&path.dotted).unwrap_or_default();
            if let Some(declared) = self.declared_bytes.get(&path.dotted).filter(|bytes| **bytes != column.length) {
                fault.get_or_insert(format!(
                    "it declared {declared} bytes of {} but had {}",
                    path.dotted, column.length
                ));
            }
            *place = if column.joined.is_empty() { column.lone } else { column.joined.into() };
        });
        fault.map_or(Ok(()), |fault| Err(Error::malformed_reply(fault)))
    }
}

impl Column {
    fn append(&mut self, piece: Bytes, declared_bytes: u64) -> Result<()> {
        if self.joined.is_empty() {
            if self.lone.is_empty() {
                self.lone = piece;
                return Ok(());
            }
            self.joined.try_reserve_exact(usize::try_from(declared_bytes).unwrap_or(usize::MAX)).map_err(|_| {
                Error::new(ErrorKind::ResourceExhausted, format!("no memory for a column of {declared_bytes} bytes"))
            })?;
            self.joined.extend_from_slice(&take(&mut self.lone));
        }
        self.joined.extend_from_slice(&piece);
        Ok(())
    }
}
