use crate::convert::{FromWire, IntoWire};
use crate::pb::scalar::Value;
use crate::{Error, Result, pb};

record! {
    /// A program as a flat table of nodes, which refer to each other by index.
    Program as Program {
        /// What a step binds, and shared memory.
        buffers: Vec<BufferDeclaration>,
        /// What a step gives values.
        parameters: Vec<ParameterDeclaration>,
        /// Invocations along each axis.
        workgroup_size: [u32; 3],
        /// In any order.
        nodes: Vec<Node>,
        /// The statements that each invocation runs.
        body: Vec<u32>,
    }
}

impl Program {
    /// One that does nothing yet.
    pub fn new(workgroup_size: [u32; 3]) -> Self {
        Self { buffers: Vec::new(), parameters: Vec::new(), workgroup_size, nodes: Vec::new(), body: Vec::new() }
    }
}

impl FromWire<Option<pb::Size3>> for [u32; 3] {
    fn from_wire(size: Option<pb::Size3>) -> Result<Self> {
        let pb::Size3 { x, y, z } = size.unwrap_or_default();
        Ok([x, y, z].map(|axis| axis.unwrap_or(1)))
    }
}

impl IntoWire<Option<pb::Size3>> for [u32; 3] {
    fn into_wire(self) -> Option<pb::Size3> {
        let [x, y, z] = self.map(Some);
        Some(pb::Size3 { x, y, z })
    }
}

record! {
    /// Memory that a program uses.
    BufferDeclaration as BufferDeclaration {
        /// What nodes and bindings call it.
        name: String,
        /// Of its elements.
        scalar_type = r#type: ScalarType,
        /// What the program may do with it.
        access: Access,
        /// In elements, and only for a shared buffer.
        length: u32,
    }
}

impl BufferDeclaration {
    /// A shared buffer also needs its `length`.
    pub fn new(name: impl Into<String>, scalar_type: ScalarType, access: Access) -> Self {
        Self { name: name.into(), scalar_type, access, length: 0 }
    }
}

record! {
    /// A scalar that each step gives.
    ParameterDeclaration as ParameterDeclaration {
        /// What nodes and steps call it.
        name: String,
        /// Of its value.
        scalar_type = r#type: ScalarType,
    }
}

impl ParameterDeclaration {
    /// Sets both fields.
    pub fn new(name: impl Into<String>, scalar_type: ScalarType) -> Self {
        Self { name: name.into(), scalar_type }
    }
}

record! {
    /// An expression or a statement. A field that its op does not read must be empty.
    Node as Node {
        /// What it does.
        op: Op,
        /// Evaluated in order, and anew for each node that refers to them.
        operands: Vec<u32>,
        /// Of a variable, a parameter, a buffer or a region.
        name: String,
        /// Of a literal.
        value: Option<Scalar>,
        /// Of a cast's result.
        scalar_type = r#type: Option<ScalarType>,
        /// 0, 1 or 2.
        axis: u32,
        /// Statements.
        body: Vec<u32>,
        /// Statements.
        else_body: Vec<u32>,
    }
}

impl Node {
    /// With all other fields empty.
    pub fn new(op: Op, operands: impl Into<Vec<u32>>) -> Self {
        Self {
            op,
            operands: operands.into(),
            name: String::new(),
            value: None,
            scalar_type: None,
            axis: 0,
            body: Vec::new(),
            else_body: Vec::new(),
        }
    }
}

/// A literal, or the value of a parameter. Each of its types converts to it.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Scalar {
    U32(u32),
    I32(i32),
    U64(u64),
    F32(f32),
    Bool(bool),
}

impl FromWire<pb::Scalar> for Scalar {
    fn from_wire(wire: pb::Scalar) -> Result<Self> {
        Ok(match wire.value.ok_or_else(|| Error::malformed_reply("a literal has no type that this release knows"))? {
            Value::U32(value) => Self::U32(value),
            Value::I32(value) => Self::I32(value),
            Value::U64(value) => Self::U64(value),
            Value::F32(value) => Self::F32(value),
            Value::Boolean(value) => Self::Bool(value),
        })
    }
}

impl IntoWire<pb::Scalar> for Scalar {
    fn into_wire(self) -> pb::Scalar {
        let value = match self {
            Self::U32(value) => Value::U32(value),
            Self::I32(value) => Value::I32(value),
            Self::U64(value) => Value::U64(value),
            Self::F32(value) => Value::F32(value),
            Self::Bool(value) => Value::Boolean(value),
        };
        pb::Scalar { value: Some(value) }
    }
}

enumeration! {
    /// The type of a value.
    ScalarType from ScalarType {
        /// `u32`
        U32,
        /// `i32`
        I32,
        /// `u64`
        U64,
        /// `f32`
        F32,
        /// One byte in a buffer.
        Bool,
    }
}

impl FromWire<i32> for Option<ScalarType> {
    fn from_wire(number: i32) -> Result<Self> {
        Self::from_wire((number != 0).then_some(number))
    }
}

impl IntoWire<i32> for Option<ScalarType> {
    fn into_wire(self) -> i32 {
        self.map_or(0, ScalarType::into_wire)
    }
}

enumeration! {
    /// What a program may do with a buffer.
    Access from Access {
        /// Loads.
        ReadOnly,
        /// Stores. It starts as zeros, each time that the program runs.
        WriteOnly,
        /// Loads, stores, and atomics on integers.
        ReadWrite,
        /// The same. Each workgroup has its own, which starts as zeros.
        Shared,
    }
}

enumeration! {
    /// What a [`Node`] does. Each lists its operands, and the other fields that it reads.
    Op from Op {
        /// `value`.
        Literal,
        /// `name`.
        Variable,
        /// `name`.
        Parameter,
        /// (index), `name`.
        Load,
        /// `name`.
        Length,
        /// `axis`.
        InvocationId,
        /// `axis`.
        WorkgroupId,
        /// `axis`.
        LocalId,
        /// (a, b), of one numeric type.
        Add,
        /// (a, b), of one numeric type.
        Subtract,
        /// (a, b), of one numeric type.
        Multiply,
        /// (a, b), of one numeric type.
        Divide,
        /// (a, b), of one numeric type.
        Remainder,
        /// (a, b), of one numeric type.
        Min,
        /// (a, b), of one numeric type.
        Max,
        /// (a), numeric.
        Negate,
        /// (a, b), of one integer type.
        BitAnd,
        /// (a, b), of one integer type.
        BitOr,
        /// (a, b), of one integer type.
        BitXor,
        /// (a), an integer.
        BitNot,
        /// (a, count), integers.
        ShiftLeft,
        /// (a, count), integers.
        ShiftRight,
        /// (a), an integer.
        Popcount,
        /// (a, b), of one type.
        Equal,
        /// (a, b), of one type.
        NotEqual,
        /// (a, b), of one numeric type.
        Less,
        /// (a, b), of one numeric type.
        LessEqual,
        /// (a, b), of one numeric type.
        Greater,
        /// (a, b), of one numeric type.
        GreaterEqual,
        /// (a, b), both evaluated.
        And,
        /// (a, b), both evaluated.
        Or,
        /// (a), a bool.
        Not,
        /// (condition, if true, if false), all evaluated.
        Select,
        /// (a), `scalar_type`.
        Cast,
        /// (index, value), `name`.
        AtomicAdd,
        /// (index, value), `name`.
        AtomicAnd,
        /// (index, value), `name`.
        AtomicOr,
        /// (index, value), `name`.
        AtomicXor,
        /// (index, value), `name`.
        AtomicMin,
        /// (index, value), `name`.
        AtomicMax,
        /// (index, value), `name`.
        AtomicExchange,
        /// (index, expected, value), `name`.
        AtomicCompareExchange,
        /// (value), `name`.
        Let,
        /// (value), `name`.
        Assign,
        /// (index, value), `name`.
        Store,
        /// (condition), `body`, `else_body`.
        If,
        /// (begin, end), `name` of the counter, `body`.
        Loop,
        /// Ends the invocation.
        Return,
        /// Waits for the workgroup.
        Barrier,
        /// `name` as a label for messages, `body`.
        Region,
    }
}
