//! The little reflection that splitting and joining need, which prost does not have.

use bytes::{BufMut, Bytes};
use prost::Message;

use crate::pb::*;

/// A request, which knows its call.
pub(crate) trait Method: Fields {
    type Reply: Fields + Default;
    const PATH: &'static str;
}

pub(crate) trait Fields: Send {
    /// Gives the name and the number of each field that may be spread over parts, or may hold one that is.
    fn visit(&mut self, visitor: &mut dyn FnMut(&'static str, u32, Field<'_>));
    fn size(&self) -> usize;
    fn to_bytes(&self) -> Bytes;
    /// Appends the part's lists, but replaces the columns that it has.
    fn merge_part(&mut self, part: Bytes) -> Result<(), prost::DecodeError>;
    fn reset(&mut self);
}

pub(crate) enum Field<'a> {
    Column(&'a mut Bytes),
    List(&'a mut dyn List),
    Events(&'a mut Vec<SaturationEvent>),
    Framing(&'a mut Option<Framing>),
    Message(Option<&'a mut dyn Fields>),
}

/// Where a field is within a logical message.
#[derive(Default)]
pub(super) struct Path {
    pub dotted: String,
    pub numbers: Vec<u32>,
}

/// Visits the fields that are not messages, at any depth. The schema has no recursive message.
pub(super) fn walk(message: &mut dyn Fields, visitor: &mut dyn FnMut(&Path, Field<'_>)) {
    walk_below(&mut Path::default(), message, visitor);
}

fn walk_below(path: &mut Path, message: &mut dyn Fields, visitor: &mut dyn FnMut(&Path, Field<'_>)) {
    let prefix = path.dotted.len();
    message.visit(&mut |name, number, field| {
        path.dotted.push_str(name);
        path.numbers.push(number);
        match field {
            Field::Message(None) => {}
            Field::Message(Some(inner)) => {
                path.dotted.push('.');
                walk_below(path, inner, visitor);
            }
            leaf => visitor(path, leaf),
        }
        path.dotted.truncate(prefix);
        path.numbers.pop();
    });
}

pub(crate) trait List {
    fn len(&self) -> usize;
    fn clear(&mut self);
    fn encode_element(&self, index: usize, number: u32, out: &mut Vec<u8>);
}

trait ListElement {
    fn encode_as(&self, number: u32, out: &mut Vec<u8>);
}

impl<T: ListElement> List for Vec<T> {
    fn len(&self) -> usize {
        Vec::len(self)
    }

    fn clear(&mut self) {
        *self = Vec::new();
    }

    fn encode_element(&self, index: usize, number: u32, out: &mut Vec<u8>) {
        self[index].encode_as(number, out);
    }
}

fn put_varint(value: usize, out: &mut Vec<u8>) {
    prost::encode_length_delimiter(value, out).expect("a vector grows");
}

/// What comes before a field of `length` bytes.
pub(super) fn put_field_head(number: u32, length: usize, out: &mut Vec<u8>) {
    const LENGTH_DELIMITED: usize = 2;
    put_varint((number as usize) << 3 | LENGTH_DELIMITED, out);
    put_varint(length, out);
}

impl ListElement for u32 {
    fn encode_as(&self, number: u32, out: &mut Vec<u8>) {
        put_varint((number as usize) << 3, out);
        put_varint(*self as usize, out);
    }
}

impl ListElement for String {
    fn encode_as(&self, number: u32, out: &mut Vec<u8>) {
        put_field_head(number, self.len(), out);
        out.put_slice(self.as_bytes());
    }
}

macro_rules! list_element {
    ($message:ident) => {
        impl ListElement for $message {
            fn encode_as(&self, number: u32, out: &mut Vec<u8>) {
                put_field_head(number, self.encoded_len(), out);
                self.encode(out).expect("a vector grows");
            }
        }
    };
}

macro_rules! method {
    ($request:ident, $reply:ident, $path:literal) => {
        impl Method for $request {
            type Reply = $reply;
            const PATH: &'static str = $path;
        }
    };
}

macro_rules! field {
    (Message, $place:expr) => {
        Field::Message($place.as_mut().map(|inner| inner as &mut dyn Fields))
    };
    ($kind:ident, $place:expr) => {
        Field::$kind(&mut $place)
    };
}

macro_rules! fields {
    ($message:ident { $($name:ident = $number:literal: $kind:ident,)* }) => {
        impl Fields for $message {
            #[allow(unused_variables)]
            fn visit(&mut self, visitor: &mut dyn FnMut(&'static str, u32, Field<'_>)) {
                $(visitor(stringify!($name), $number, field!($kind, self.$name));)*
            }

            fn size(&self) -> usize {
                self.encoded_len()
            }

            fn to_bytes(&self) -> Bytes {
                self.encode_to_vec().into()
            }

            fn merge_part(&mut self, part: Bytes) -> Result<(), prost::DecodeError> {
                self.merge(part)
            }

            fn reset(&mut self) {
                *self = Self::default();
            }
        }
    };
}

include!("../generated/table.rs");

method!(HealthCheck, Health, "/grpc.health.v1.Health/Check");
fields!(HealthCheck {});
fields!(Health {});
