package program

// A Scalar is a type of the language.
type Scalar interface {
	Integer | float32 | bool
}

// An Integer is a type that can count a loop.
type Integer interface {
	uint32 | int32 | uint64
}

func typeOf[T Scalar]() Type {
	switch any(*new(T)).(type) {
	case uint32:
		return TypeU32
	case int32:
		return TypeI32
	case uint64:
		return TypeU64
	case float32:
		return TypeF32
	}
	return TypeBool
}

// A Value is a scalar in a program. It may be used until the end of the block that made it.
type Value[T Scalar] struct {
	builder *Builder
	node    uint32
}

// An Operand is a [Value] of any type. An index or a shift count must be of an integer type.
type Operand interface {
	place() (*Builder, uint32)
}

func (v Value[T]) place() (*Builder, uint32) { return v.builder, v.node }

func apply[T Scalar](op Op, operands ...Operand) Value[T] {
	return evaluate[T](builderOf(operands...), Node{Op: op}, operands...)
}

// Add is v + w.
func (v Value[T]) Add(w Value[T]) Value[T] { return apply[T](OpAdd, v, w) }

// Sub is v - w.
func (v Value[T]) Sub(w Value[T]) Value[T] { return apply[T](OpSubtract, v, w) }

// Mul is v * w.
func (v Value[T]) Mul(w Value[T]) Value[T] { return apply[T](OpMultiply, v, w) }

// Div is v / w.
func (v Value[T]) Div(w Value[T]) Value[T] { return apply[T](OpDivide, v, w) }

// Rem is v % w.
func (v Value[T]) Rem(w Value[T]) Value[T] { return apply[T](OpRemainder, v, w) }

// Min is the smaller of the two.
func (v Value[T]) Min(w Value[T]) Value[T] { return apply[T](OpMin, v, w) }

// Max is the larger of the two.
func (v Value[T]) Max(w Value[T]) Value[T] { return apply[T](OpMax, v, w) }

// Neg is -v.
func (v Value[T]) Neg() Value[T] { return apply[T](OpNegate, v) }

// BitAnd is v & w.
func (v Value[T]) BitAnd(w Value[T]) Value[T] { return apply[T](OpBitAnd, v, w) }

// BitOr is v | w.
func (v Value[T]) BitOr(w Value[T]) Value[T] { return apply[T](OpBitOr, v, w) }

// BitXor is v ^ w.
func (v Value[T]) BitXor(w Value[T]) Value[T] { return apply[T](OpBitXor, v, w) }

// BitNot is ^v.
func (v Value[T]) BitNot() Value[T] { return apply[T](OpBitNot, v) }

// ShiftLeft is v << count.
func (v Value[T]) ShiftLeft(count Operand) Value[T] { return apply[T](OpShiftLeft, v, count) }

// ShiftRight is v >> count.
func (v Value[T]) ShiftRight(count Operand) Value[T] { return apply[T](OpShiftRight, v, count) }

// PopCount counts the bits that are set.
func (v Value[T]) PopCount() Value[uint32] { return apply[uint32](OpPopCount, v) }

// Equal is v == w.
func (v Value[T]) Equal(w Value[T]) Value[bool] { return apply[bool](OpEqual, v, w) }

// NotEqual is v != w.
func (v Value[T]) NotEqual(w Value[T]) Value[bool] { return apply[bool](OpNotEqual, v, w) }

// Less is v < w.
func (v Value[T]) Less(w Value[T]) Value[bool] { return apply[bool](OpLess, v, w) }

// LessEqual is v <= w.
func (v Value[T]) LessEqual(w Value[T]) Value[bool] { return apply[bool](OpLessEqual, v, w) }

// Greater is v > w.
func (v Value[T]) Greater(w Value[T]) Value[bool] { return apply[bool](OpGreater, v, w) }

// GreaterEqual is v >= w.
func (v Value[T]) GreaterEqual(w Value[T]) Value[bool] { return apply[bool](OpGreaterEqual, v, w) }

// And is v && w, but evaluates both.
func (v Value[T]) And(w Value[T]) Value[T] { return apply[T](OpAnd, v, w) }

// Or is v || w, but evaluates both.
func (v Value[T]) Or(w Value[T]) Value[T] { return apply[T](OpOr, v, w) }

// Not is !v.
func (v Value[T]) Not() Value[T] { return apply[T](OpNot, v) }

// Select gives one of two values.
func Select[T Scalar](condition Value[bool], ifTrue, ifFalse Value[T]) Value[T] {
	return apply[T](OpSelect, condition, ifTrue, ifFalse)
}

// Cast converts a value to another type. Nothing converts without it.
func Cast[To Scalar](value Operand) Value[To] {
	return evaluate[To](builderOf(value), Node{Op: OpCast, Type: typeOf[To]()}, value)
}

// A Variable is a scalar that statements may change.
type Variable[T Scalar] struct {
	current Value[T]
}

// NewVariable declares a variable until the end of the present block.
func NewVariable[T Scalar](first Value[T]) Variable[T] {
	return Variable[T]{let(builderOf(first), first)}
}

// Get gives what the variable holds at this point.
func (v Variable[T]) Get() Value[T] { return let(v.current.builder, v.current) }

// Set assigns to the variable.
func (v Variable[T]) Set(value Value[T]) {
	b := v.current.builder
	b.do(Node{Op: OpAssign, Name: b.definition.Nodes[v.current.node].Name}, value)
}
