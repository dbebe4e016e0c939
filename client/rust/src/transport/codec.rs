//! Passes parts through tonic as bytes, so that one copy of its code serves every call.

use bytes::{Buf, BufMut, Bytes};
use tonic::Status;
use tonic::codec::{Codec, DecodeBuf, Decoder, EncodeBuf, Encoder};

use super::split::Part;

pub(super) struct PartCodec;

impl Codec for PartCodec {
    type Encode = Part;
    type Decode = Bytes;
    type Encoder = Self;
    type Decoder = Self;

    fn encoder(&mut self) -> Self {
        Self
    }

    fn decoder(&mut self) -> Self {
        Self
    }
}

impl Encoder for PartCodec {
    type Item = Part;
    type Error = Status;

    fn encode(&mut self, part: Part, buffer: &mut EncodeBuf<'_>) -> Result<(), Status> {
        buffer.reserve(part.head.len() + part.payload.len());
        buffer.put_slice(&part.head);
        buffer.put_slice(&part.payload);
        Ok(())
    }
}

impl Decoder for PartCodec {
    type Item = Bytes;
    type Error = Status;

    fn decode(&mut self, buffer: &mut DecodeBuf<'_>) -> Result<Option<Bytes>, Status> {
        Ok(Some(buffer.copy_to_bytes(buffer.remaining())))
    }
}
