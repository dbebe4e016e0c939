//! Between the public types and protobuf's, which stay private so that they can change.

use bytemuck::Pod;
use bytes::Bytes;

use crate::{Error, Result, pb};

pub(crate) trait FromWire<W>: Sized {
    fn from_wire(wire: W) -> Result<Self>;
}

pub(crate) trait IntoWire<W> {
    fn into_wire(self) -> W;
}

/// The field of the wire's message: the one after `=` if there is one.
macro_rules! wire_field {
    ($message:expr, $field:ident) => {
        $message.$field
    };
    ($message:expr, $public:ident, $field:ident) => {
        $message.$field
    };
}

/// Lets a message stand in a field. One that is absent is like one that is empty.
macro_rules! as_field {
    (from $name:ty, $wire:ty) => {
        impl $crate::convert::FromWire<Option<$wire>> for $name {
            fn from_wire(wire: Option<$wire>) -> $crate::Result<Self> {
                <Self as $crate::convert::FromWire<$wire>>::from_wire(wire.unwrap_or_default())
            }
        }
    };
    (into $name:ty, $wire:ty) => {
        impl $crate::convert::IntoWire<Option<$wire>> for $name {
            fn into_wire(self) -> Option<$wire> {
                Some($crate::convert::IntoWire::<$wire>::into_wire(self))
            }
        }
    };
}

/// A public struct that converts field by field: `from` a message, `into` one, or `as` one, which is both.
macro_rules! record {
    (
        $(#[$meta:meta])* $name:ident $direction:ident $wire:ident
        { $($(#[$field_meta:meta])* $field:ident $(= $wire_field:ident)?: $type:ty,)* }
    ) => {
        $(#[$meta])*
        #[derive(Debug, Clone, PartialEq)]
        #[non_exhaustive]
        pub struct $name {
            $($(#[$field_meta])* pub $field: $type,)*
        }

        record_conversion! { $direction $name, $crate::pb::$wire, $($field $(= $wire_field)?),* }
    };
}

macro_rules! record_conversion {
    (as $($rest:tt)*) => {
        record_conversion! { from $($rest)* }
        record_conversion! { into $($rest)* }
    };
    (from $name:ident, $wire:ty, $($field:ident $(= $wire_field:ident)?),*) => {
        impl $crate::convert::FromWire<$wire> for $name {
            fn from_wire(wire: $wire) -> $crate::Result<Self> {
                Ok(Self {
                    $($field: $crate::convert::FromWire::from_wire(wire_field!(wire, $field $(, $wire_field)?))?,)*
                })
            }
        }

        as_field!(from $name, $wire);
    };
    (into $name:ident, $wire:ty, $($field:ident $(= $wire_field:ident)?),*) => {
        impl $crate::convert::IntoWire<$wire> for $name {
            fn into_wire(self) -> $wire {
                let mut wire = <$wire>::default();
                $(wire_field!(wire, $field $(, $wire_field)?) = $crate::convert::IntoWire::into_wire(self.$field);)*
                wire
            }
        }

        as_field!(into $name, $wire);
    };
}

/// A public enum of protobuf's. One that comes `from` the daemon may have a value of a later release.
macro_rules! enumeration {
    (
        $(#[$meta:meta])* $name:ident into $wire:ident
        { $($(#[$variant_meta:meta])* $variant:ident = $wire_variant:ident,)* }
    ) => {
        $(#[$meta])*
        #[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum $name {
            $($(#[$variant_meta])* $variant,)*
        }

        impl $crate::convert::IntoWire<i32> for $name {
            fn into_wire(self) -> i32 {
                match self {
                    $(Self::$variant => $crate::pb::$wire::$wire_variant.into(),)*
                }
            }
        }
    };
    ($(#[$meta:meta])* $name:ident from $wire:ident { $($(#[$variant_meta:meta])* $variant:ident,)* }) => {
        $(#[$meta])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum $name {
            $($(#[$variant_meta])* $variant,)*
            /// A value that this release does not know, or 0 for none.
            Other(i32),
        }

        impl $crate::convert::FromWire<i32> for $name {
            fn from_wire(number: i32) -> $crate::Result<Self> {
                Ok(match $crate::pb::$wire::try_from(number) {
                    $(Ok($crate::pb::$wire::$variant) => Self::$variant,)*
                    _ => Self::Other(number),
                })
            }
        }

        impl $crate::convert::IntoWire<i32> for $name {
            fn into_wire(self) -> i32 {
                match self {
                    $(Self::$variant => $crate::pb::$wire::$variant.into(),)*
                    Self::Other(number) => number,
                }
            }
        }
    };
}

macro_rules! unchanged {
    ($($type:ty),*) => {$(
        impl FromWire<$type> for $type {
            fn from_wire(wire: $type) -> Result<Self> {
                Ok(wire)
            }
        }

        impl IntoWire<$type> for $type {
            fn into_wire(self) -> $type {
                self
            }
        }

        as_field!(into $type, $type);
    )*};
}

unchanged!(bool, u32, u64, f64, String, pb::Change);

impl IntoWire<String> for &str {
    fn into_wire(self) -> String {
        self.to_owned()
    }
}

impl<W, T: FromWire<W>> FromWire<Option<W>> for Option<T> {
    fn from_wire(wire: Option<W>) -> Result<Self> {
        wire.map(T::from_wire).transpose()
    }
}

impl<W, T: IntoWire<W>> IntoWire<Option<W>> for Option<T> {
    fn into_wire(self) -> Option<W> {
        self.map(T::into_wire)
    }
}

impl<W, T: FromWire<W>> FromWire<Vec<W>> for Vec<T> {
    fn from_wire(wire: Vec<W>) -> Result<Self> {
        wire.into_iter().map(T::from_wire).collect()
    }
}

impl<W, T: IntoWire<W>> IntoWire<Vec<W>> for Vec<T> {
    fn into_wire(self) -> Vec<W> {
        self.into_iter().map(T::into_wire).collect()
    }
}

/// Text that is empty on the wire when there is none.
impl FromWire<String> for Option<String> {
    fn from_wire(text: String) -> Result<Self> {
        Ok((!text.is_empty()).then_some(text))
    }
}

impl FromWire<Bytes> for String {
    fn from_wire(bytes: Bytes) -> Result<Self> {
        String::from_utf8(bytes.into()).map_err(Error::malformed_reply)
    }
}

impl FromWire<f64> for std::time::Duration {
    fn from_wire(seconds: f64) -> Result<Self> {
        Self::try_from_secs_f64(seconds.max(0.0)).map_err(Error::malformed_reply)
    }
}

struct Values<T>(Vec<T>);

impl<T: Pod> AsRef<[u8]> for Values<T> {
    fn as_ref(&self) -> &[u8] {
        bytemuck::cast_slice(&self.0)
    }
}

/// Without a copy.
pub(crate) fn into_column<T: Pod + Send>(values: Vec<T>) -> Bytes {
    Bytes::from_owner(Values(values))
}

/// None unless the bytes are whole values.
pub(crate) fn from_column<T: Pod>(column: &[u8]) -> Option<Vec<T>> {
    column.len().is_multiple_of(size_of::<T>()).then(|| bytemuck::pod_collect_to_vec(column))
}

/// Without a copy, if there is only one.
pub(crate) fn concatenate(mut columns: Vec<Bytes>) -> Bytes {
    if columns.len() == 1 { columns.remove(0) } else { columns.concat().into() }
}

macro_rules! columns {
    ($($type:ty),*) => {$(
        impl FromWire<Bytes> for Vec<$type> {
            fn from_wire(column: Bytes) -> Result<Self> {
                from_column(&column).ok_or_else(|| Error::malformed_reply("a column ends within a value"))
            }
        }

        impl IntoWire<Bytes> for Vec<$type> {
            fn into_wire(self) -> Bytes {
                into_column(self)
            }
        }
    )*};
}

columns!(u32, i32, u64, f64, [u32; 2], [u32; 3], [u32; 4], [u32; 5]);

impl FromWire<Bytes> for Vec<bool> {
    fn from_wire(column: Bytes) -> Result<Self> {
        Ok(column.iter().map(|flag| *flag != 0).collect())
    }
}

impl IntoWire<Bytes> for Vec<bool> {
    fn into_wire(self) -> Bytes {
        self.into_iter().map(u8::from).collect::<Vec<_>>().into()
    }
}
