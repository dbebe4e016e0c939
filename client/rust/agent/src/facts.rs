//! A table's columns, to and from JSON.

use knaster::facts::Column;
use serde_json::{Value, json};

use crate::read::{Object, Read};
use crate::write::Write;

impl Read for Value {
    fn read(value: Value) -> Self {
        value
    }
}

pub fn take_columns(request: &mut Object) -> Vec<Column> {
    let (types, values): (Vec<String>, Vec<Value>) = (request.or_default("types"), request.or_default("values"));
    let column = |(value_type, cells): (String, Value)| match value_type.as_str() {
        "VALUE_TYPE_CLASS" => Column::Class(Read::read(cells)),
        "VALUE_TYPE_UNIT" => Column::Unit(vec![(); Vec::<Value>::read(cells).len()]),
        "VALUE_TYPE_BOOL" => Column::Bool(Read::read(cells)),
        "VALUE_TYPE_I64" => Column::I64(Read::read(cells)),
        "VALUE_TYPE_F64" => Column::F64(Read::read(cells)),
        "VALUE_TYPE_STRING" => Column::String(Read::read(cells)),
        other => panic!("{other} is unknown"),
    };
    types.into_iter().zip(values).map(column).collect()
}

impl Write for Column {
    fn write(&self) -> Value {
        match self {
            Self::Class(ids) => json!(ids),
            Self::Unit(units) => json!(units),
            Self::Bool(flags) => json!(flags),
            Self::I64(numbers) => json!(numbers),
            Self::F64(numbers) => numbers.write(),
            Self::String(texts) => json!(texts),
            other => panic!("{other:?} is unknown"),
        }
    }
}
