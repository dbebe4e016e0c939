//! From JSON to plain values.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Map, Value};

pub trait Read {
    fn read(value: Value) -> Self;
}

/// Every field must have been taken by the time that it is dropped.
#[derive(Default)]
pub struct Object(Map<String, Value>);

impl Object {
    pub fn new(fields: Map<String, Value>) -> Self {
        Self(fields)
    }

    pub fn optional<T: Read>(&mut self, key: &str) -> Option<T> {
        self.0.remove(key).map(T::read)
    }

    pub fn required<T: Read>(&mut self, key: &str) -> T {
        self.optional(key).unwrap_or_else(|| panic!("the field {key} is missing"))
    }

    pub fn or_default<T: Read + Default>(&mut self, key: &str) -> T {
        self.optional(key).unwrap_or_default()
    }

    pub fn entries<T: Read>(mut self) -> impl Iterator<Item = (String, T)> {
        std::mem::take(&mut self.0).into_iter().map(|(key, value)| (key, T::read(value)))
    }
}

impl Drop for Object {
    fn drop(&mut self) {
        assert!(self.0.is_empty() || std::thread::panicking(), "unknown fields: {:?}", Vec::from_iter(self.0.keys()));
    }
}

impl Read for Object {
    fn read(value: Value) -> Self {
        let Value::Object(fields) = value else { panic!("{value} is no object") };
        Self(fields)
    }
}

macro_rules! integers {
    ($($type:ty),*) => {$(
        impl Read for $type {
            fn read(value: Value) -> Self {
                let number = value.as_number().and_then(|number| number.as_i128()?.try_into().ok());
                number.unwrap_or_else(|| panic!("{value} is no {}", stringify!($type)))
            }
        }
    )*};
}

integers!(u32, i32, u64, i64);

impl Read for f64 {
    fn read(value: Value) -> Self {
        if value == "inf" { Self::INFINITY } else { value.as_f64().expect("a number") }
    }
}

impl Read for bool {
    fn read(value: Value) -> Self {
        value.as_bool().unwrap_or_else(|| u32::read(value) != 0)
    }
}

impl Read for String {
    fn read(value: Value) -> Self {
        let Value::String(text) = value else { panic!("{value} is no string") };
        text
    }
}

impl<T: Read> Read for Option<T> {
    fn read(value: Value) -> Self {
        Some(T::read(value))
    }
}

impl<T: Read> Read for Vec<T> {
    fn read(value: Value) -> Self {
        let Value::Array(elements) = value else { panic!("{value} is no list") };
        elements.into_iter().map(T::read).collect()
    }
}

impl<const N: usize> Read for Vec<[u32; N]> {
    fn read(value: Value) -> Self {
        Vec::<u32>::read(value).chunks(N).map(|tuple| tuple.try_into().expect("whole tuples")).collect()
    }
}

impl Read for knaster::buffer::Data {
    fn read(value: Value) -> Self {
        BASE64_STANDARD.decode(String::read(value)).expect("base64").into()
    }
}

impl Read for knaster::Ids {
    fn read(value: Value) -> Self {
        if value[0].is_string() { Self::Names(Read::read(value)) } else { Self::Numbers(Read::read(value)) }
    }
}

/// Assigns the fields that the object has.
macro_rules! fill {
    ($start:expr, $object:ident; $($field:ident),*) => {{
        let mut filled = $start;
        $(if let Some(value) = $object.optional(stringify!($field)) {
            filled.$field = value;
        })*
        filled
    }};
}

/// Calls the setters of the fields that the object has. A key follows `=` where it is not the setter's name.
macro_rules! set {
    ($start:expr, $object:ident; $($setter:ident $(= $key:literal)?: $type:ty),*) => {{
        let mut builder = $start;
        $(if let Some(value) = $object.optional::<$type>([$($key,)? stringify!($setter)][0]) {
            builder = builder.$setter(value);
        })*
        builder
    }};
}

macro_rules! read_structs {
    ($($type:ty { $($field:ident),* })*) => {$(
        impl $crate::read::Read for $type {
            fn read(value: serde_json::Value) -> Self {
                let mut object: $crate::read::Object = $crate::read::Read::read(value);
                fill!(Self::default(), object; $($field),*)
            }
        }
    )*};
}

/// The last words of a value's name follow `=` where they are not the variant's.
macro_rules! read_enums {
    ($($type:ty, $prefix:literal { $($variant:ident $(= $name:literal)?),* })*) => {$(
        impl $crate::read::Read for $type {
            fn read(value: serde_json::Value) -> Self {
                $(if value == format!("{}_{}", $prefix, [$($name,)? &*$crate::write::shout(Self::$variant)][0]) {
                    return Self::$variant;
                })*
                panic!("{value} is unknown")
            }
        }
    )*};
}
