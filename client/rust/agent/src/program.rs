//! From JSON to programs and dispatches.

use knaster::buffer::Data;
use knaster::dispatch::{Buffer, Step};
use knaster::image::Retention;
use knaster::program::{
    Access, BufferDeclaration, Node, Op, ParameterDeclaration, Program, ProgramSource, Scalar, ScalarType,
};
use serde_json::Value;

use crate::read::{Object, Read};

read_enums! {
    ScalarType, "SCALAR_TYPE" { U32, I32, U64, F32, Bool }
    Access, "ACCESS" { ReadOnly, WriteOnly, ReadWrite, Shared }
    Op, "OP" {
        Literal, Variable, Parameter, Load, Length, InvocationId, WorkgroupId, LocalId, Add, Subtract, Multiply, Divide,
        Remainder, Min, Max, Negate, BitAnd, BitOr, BitXor, BitNot, ShiftLeft, ShiftRight, Popcount, Equal, NotEqual,
        Less, LessEqual, Greater, GreaterEqual, And, Or, Not, Select, Cast, AtomicAdd, AtomicAnd, AtomicOr, AtomicXor,
        AtomicMin, AtomicMax, AtomicExchange, AtomicCompareExchange, Let, Assign, Store, If, Loop, Return, Barrier,
        Region
    }
}

fn size(mut axes: Object) -> [u32; 3] {
    ["x", "y", "z"].map(|axis| axes.optional(axis).unwrap_or(1))
}

impl Read for Scalar {
    fn read(value: Value) -> Self {
        let mut scalar = Object::read(value);
        (scalar.optional("u32").map(Self::U32))
            .or_else(|| scalar.optional("i32").map(Self::I32))
            .or_else(|| scalar.optional("u64").map(Self::U64))
            .or_else(|| scalar.optional("f32").map(|number: f64| Self::F32(number as f32)))
            .unwrap_or_else(|| Self::Bool(scalar.required("boolean")))
    }
}

impl Read for BufferDeclaration {
    fn read(value: Value) -> Self {
        let mut buffer = Object::read(value);
        let name: String = buffer.required("name");
        fill!(Self::new(name, buffer.required("type"), buffer.required("access")), buffer; length)
    }
}

impl Read for ParameterDeclaration {
    fn read(value: Value) -> Self {
        let mut parameter = Object::read(value);
        Self::new(parameter.required::<String>("name"), parameter.required("type"))
    }
}

impl Read for Node {
    fn read(value: Value) -> Self {
        let mut given = Object::read(value);
        let mut node = fill!(Self::new(given.required("op"), []), given; operands, name, value, axis, body, else_body);
        node.scalar_type = given.optional("type");
        node
    }
}

impl Read for Program {
    fn read(value: Value) -> Self {
        let mut program = Object::read(value);
        fill!(Self::new(size(program.or_default("workgroup_size"))), program; buffers, parameters, nodes, body)
    }
}

impl Read for ProgramSource {
    fn read(value: Value) -> Self {
        let mut source = Object::read(value);
        source.optional("image").map_or_else(|| Self::Definition(source.required("definition")), Self::Image)
    }
}

impl Read for Step {
    fn read(value: Value) -> Self {
        let mut given = Object::read(value);
        let mut step = Self::new(given.required::<ProgramSource>("program"));
        for (declared, buffer) in given.or_default::<Object>("bindings").entries::<String>() {
            step = step.bind(declared, buffer);
        }
        for (name, value) in given.or_default::<Object>("parameters").entries::<Scalar>() {
            step = step.parameter(name, value);
        }
        if let Some(grid) = given.optional("grid") {
            step = step.grid(size(grid));
        }
        step
    }
}

impl Read for Buffer {
    fn read(value: Value) -> Self {
        let mut given = Object::read(value);
        let name: String = given.required("name");
        let buffer = if let Some(data) = given.optional::<Data>("data") {
            Self::inline(name, data)
        } else if let Some(image) = given.optional::<String>("resident") {
            Self::resident(name, image)
        } else if let Some(mut column) = given.optional::<Object>("column") {
            Self::column(name, column.required::<String>("image"), column.required::<String>("column"))
        } else {
            Self::zeros(name, given.required("zero_bytes"))
        };
        set!(buffer, given; download: bool, keep: String, expected_version: u64, retention: Retention, replace: bool)
    }
}
