//! Plain bytes that stay in the daemon. The call that reads a buffer decides what they mean.

use std::ops::Deref;

use bytes::Bytes;

use crate::call::new_change;
use crate::convert::{FromWire, IntoWire, from_column, into_column};
use crate::{Client, Error, Result};

/// Bytes that are cheap to clone. [`Bytes`] and vectors of numbers convert to it without a copy.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Data(Bytes);

/// A number that a buffer may hold.
pub trait Element: private::Sealed {}

mod private {
    pub trait Sealed: bytemuck::Pod + Send {}
}

macro_rules! elements {
    ($($type:ty),*) => {$(
        impl private::Sealed for $type {}
        impl Element for $type {}
    )*};
}

elements!(u8, u32, i32, u64, i64, f32, f64);

impl Data {
    /// A copy of the bytes as numbers. It fails unless they are whole ones.
    pub fn to_values<T: Element>(&self) -> Result<Vec<T>> {
        from_column(self).ok_or_else(|| {
            Error::invalid(format!("{} bytes are no whole number of {}", self.len(), std::any::type_name::<T>()))
        })
    }
}

impl Deref for Data {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl AsRef<[u8]> for Data {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

impl From<Bytes> for Data {
    fn from(bytes: Bytes) -> Self {
        Self(bytes)
    }
}

impl From<Data> for Bytes {
    fn from(data: Data) -> Self {
        data.0
    }
}

impl<T: Element> From<Vec<T>> for Data {
    fn from(values: Vec<T>) -> Self {
        Self(into_column(values))
    }
}

impl<T: Element> From<&[T]> for Data {
    fn from(values: &[T]) -> Self {
        values.to_vec().into()
    }
}

impl<T: Element, const N: usize> From<[T; N]> for Data {
    fn from(values: [T; N]) -> Self {
        values.to_vec().into()
    }
}

impl FromWire<Bytes> for Data {
    fn from_wire(bytes: Bytes) -> Result<Self> {
        Ok(Self(bytes))
    }
}

impl IntoWire<Bytes> for Data {
    fn into_wire(self) -> Bytes {
        self.0
    }
}

handle! {
    /// A handle of a buffer.
    BufferHandle, buffer
}

impl Client {
    /// Makes or replaces a buffer.
    pub fn upload_buffer(&self, name: impl Into<String>, data: impl Into<Data>) -> UploadBuffer<'static> {
        let request = request!(UploadBufferRequest { name: name.into(), change: new_change(), data: data.into() });
        UploadBuffer::new(self, request)
    }
}

impl BufferHandle {
    /// The buffer's bytes.
    pub fn download(&self) -> DownloadBuffer<'static> {
        DownloadBuffer::new(&self.client, request!(DownloadBufferRequest { name: self.name() }))
    }
}

upload_call! {
    /// See [`Client::upload_buffer`].
    UploadBuffer(UploadBufferRequest) -> BufferHandle
}

download_call! {
    /// See [`BufferHandle::download`].
    DownloadBuffer(DownloadBufferRequest) -> data: Data
}

piece_option!(DownloadBuffer);
