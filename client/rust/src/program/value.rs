use std::marker::PhantomData;
use std::ops;

use self::private::InProgram;
use super::{Builder, Node, Op, Scalar, ScalarType};

pub(super) mod private {
    pub trait InProgram {
        fn node_in(self, builder: &super::Builder) -> u32;
    }
}

/// `u32`, `i32`, `u64`, `f32` or `bool`.
pub trait Primitive: Operand<Self> + Copy + Into<Scalar> {
    /// What a program calls it.
    const TYPE: ScalarType;
}

/// Any but `bool`.
pub trait Number: Primitive {}

/// `u32`, `i32` or `u64`.
pub trait Integer: Number + Bits {}

/// An integer or `bool`, which have `&`, `|`, `^` and `!`.
pub trait Bits: Primitive {}

/// A [`Value`] of type `T`, or a constant.
pub trait Operand<T>: InProgram {}

macro_rules! primitives {
    ($($type:ident = $variant:ident: $($class:ident),*;)*) => {$(
        impl From<$type> for Scalar {
            fn from(value: $type) -> Self {
                Self::$variant(value)
            }
        }

        impl InProgram for $type {
            fn node_in(self, builder: &Builder) -> u32 {
                builder.literal(self).node
            }
        }

        impl Primitive for $type {
            const TYPE: ScalarType = ScalarType::$variant;
        }

        impl Operand<$type> for $type {}
        $(impl $class for $type {})*
    )*};
}

primitives! {
    u32 = U32: Number, Integer, Bits;
    i32 = I32: Number, Integer, Bits;
    u64 = U64: Number, Integer, Bits;
    f32 = F32: Number;
    bool = Bool: Bits;
}

/// What an expression of a program gave. It has Rust's operators, with constants on the right; both sides of `&` and
/// `|` are evaluated. Integers wrap.
#[derive(Debug, Clone, Copy)]
pub struct Value<'b, T> {
    builder: &'b Builder,
    node: u32,
    value_type: PhantomData<T>,
}

impl<T> InProgram for Value<'_, T> {
    fn node_in(self, builder: &Builder) -> u32 {
        assert!(std::ptr::eq(self.builder, builder), "the value comes from another builder");
        self.node
    }
}

impl<T> Operand<T> for Value<'_, T> {}

impl<'b, T> Value<'b, T> {
    pub(super) fn new(builder: &'b Builder, node: u32) -> Self {
        Self { builder, node, value_type: PhantomData }
    }

    fn unary<R>(self, op: Op) -> Value<'b, R> {
        self.builder.evaluate(Node::new(op, [self.node]))
    }

    fn binary<R>(self, op: Op, other: impl InProgram) -> Value<'b, R> {
        self.builder.evaluate(Node::new(op, [self.node, other.node_in(self.builder)]))
    }
}

macro_rules! methods {
    ($($class:ident: $method:ident -> $result:ty = $op:ident, $doc:literal;)*) => {$(
        impl<'b, T: $class> Value<'b, T> {
            #[doc = $doc]
            pub fn $method(self, other: impl Operand<T>) -> Value<'b, $result> {
                self.binary(Op::$op, other)
            }
        }
    )*};
}

methods! {
    Primitive: eq -> bool = Equal, "`self == other`";
    Primitive: ne -> bool = NotEqual, "`self != other`";
    Number: lt -> bool = Less, "`self < other`";
    Number: le -> bool = LessEqual, "`self <= other`";
    Number: gt -> bool = Greater, "`self > other`";
    Number: ge -> bool = GreaterEqual, "`self >= other`";
    Number: min -> T = Min, "The smaller. A number wins over NaN.";
    Number: max -> T = Max, "The larger. A number wins over NaN.";
}

impl<'b, T: Primitive> Value<'b, T> {
    /// Converts as `as` does. Anything but 0 becomes true.
    pub fn cast<To: Primitive>(self) -> Value<'b, To> {
        self.builder.evaluate(Node { scalar_type: Some(To::TYPE), ..Node::new(Op::Cast, [self.node]) })
    }
}

impl<'b, T: Integer> Value<'b, T> {
    /// How many bits are set.
    pub fn count_ones(self) -> Value<'b, u32> {
        self.unary(Op::Popcount)
    }
}

impl<'b> Value<'b, bool> {
    /// One of two values, by this condition.
    pub fn select<T: Primitive>(self, if_true: impl Operand<T>, if_false: impl Operand<T>) -> Value<'b, T> {
        let operands = [self.node, if_true.node_in(self.builder), if_false.node_in(self.builder)];
        self.builder.evaluate(Node::new(Op::Select, operands))
    }
}

/// The op after `or` is the one for bools.
macro_rules! operators {
    ($($class:ident: $trait:ident::$method:ident = $op:ident $(or $logical:ident)?;)*) => {$(
        impl<T: $class, Other: Operand<T>> ops::$trait<Other> for Value<'_, T> {
            type Output = Self;

            fn $method(self, other: Other) -> Self {
                $(if T::TYPE == ScalarType::Bool {
                    return self.binary(Op::$logical, other);
                })?
                self.binary(Op::$op, other)
            }
        }
    )*};
}

operators! {
    Number: Add::add = Add;
    Number: Sub::sub = Subtract;
    Number: Mul::mul = Multiply;
    Number: Div::div = Divide;
    Number: Rem::rem = Remainder;
    Integer: Shl::shl = ShiftLeft;
    Integer: Shr::shr = ShiftRight;
    Bits: BitAnd::bitand = BitAnd or And;
    Bits: BitOr::bitor = BitOr or Or;
    Bits: BitXor::bitxor = BitXor or NotEqual;
}

impl<T: Number> ops::Neg for Value<'_, T> {
    type Output = Self;

    fn neg(self) -> Self {
        self.unary(Op::Negate)
    }
}

impl<T: Bits> ops::Not for Value<'_, T> {
    type Output = Self;

    fn not(self) -> Self {
        self.unary(if T::TYPE == ScalarType::Bool { Op::Not } else { Op::BitNot })
    }
}
