//! Cuts a request into parts, as common.proto describes.

use std::mem::{replace, take};

use bytes::Bytes;
use prost::Message;

use super::fields::{Field, Fields, List, put_field_head, walk};
use crate::pb::Framing;

/// A multiple of every element's size.
pub(super) const PART_BYTES: usize = 1 << 20;
/// A shorter list may say what the columns are for, so it stays in the first part.
const LONG_LIST_BYTES: usize = PART_BYTES / 4;
const FRAMING_NUMBER: u32 = 15;

/// An encoded message in two pieces, so that the payload can share the caller's memory.
#[derive(Clone)]
pub(super) struct Part {
    pub head: Vec<u8>,
    pub payload: Bytes,
}

pub(super) fn split(request: &mut dyn Fields) -> Vec<Part> {
    let mut streams = false;
    request.visit(&mut |_, _, field| streams |= matches!(field, Field::Framing(_)));
    if !streams || request.size() <= PART_BYTES {
        return vec![Part { head: Vec::new(), payload: request.to_bytes() }];
    }

    let mut framing = Framing::default();
    // Each with the numbers of the fields that enclose it.
    let mut payloads = Vec::new();
    walk(request, &mut |path, field| match field {
        Field::Column(column) if !column.is_empty() => {
            let column = take(column);
            framing.column_bytes.insert(path.dotted.clone(), column.len() as u64);
            payloads.extend(column.chunks(PART_BYTES).map(|piece| (path.numbers.clone(), column.slice_ref(piece))));
        }
        Field::List(list) => {
            let (number, holders) = path.numbers.split_last().expect("a field has a number");
            payloads.extend(take_if_long(list, *number).into_iter().map(|piece| (holders.to_vec(), piece)));
        }
        _ => {}
    });

    // The first part has no bulk, so that a refusal comes before much was sent.
    framing.more = !payloads.is_empty();
    let mut parts = vec![part(&framing, &[], request.to_bytes())];
    let count = payloads.len();
    for (index, (numbers, payload)) in payloads.into_iter().enumerate() {
        parts.push(part(&Framing { more: index + 1 < count, ..Framing::default() }, &numbers, payload));
    }
    parts
}

fn take_if_long(list: &mut dyn List, number: u32) -> Vec<Bytes> {
    let mut pieces = Vec::new();
    let mut piece = Vec::new();
    for index in 0..list.len() {
        let start = piece.len();
        list.encode_element(index, number, &mut piece);
        // A long element gets a part to itself, so that it may be as long as the daemon lets a part be.
        if start > 0 && piece.len() > PART_BYTES {
            let element = piece.split_off(start);
            pieces.push(replace(&mut piece, element).into());
        }
    }
    if !pieces.is_empty() || piece.len() > LONG_LIST_BYTES {
        pieces.push(piece.into());
        list.clear();
    }
    pieces
}

fn part(framing: &Framing, enclosing_numbers: &[u32], payload: Bytes) -> Part {
    let mut enclosure = Vec::new();
    for &number in enclosing_numbers.iter().rev() {
        let inner = take(&mut enclosure);
        put_field_head(number, inner.len() + payload.len(), &mut enclosure);
        enclosure.extend(inner);
    }
    let mut head = Vec::new();
    put_field_head(FRAMING_NUMBER, framing.encoded_len(), &mut head);
    head.extend(framing.encode_to_vec());
    head.extend(enclosure);
    Part { head, payload }
}
