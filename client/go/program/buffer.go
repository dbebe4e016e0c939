package program

// A Buffer is memory in a program. A load out of bounds gives 0, and a store there does nothing. Atomics need integers
// that are read-write or shared, and give the value that they found.
type Buffer[T Scalar] struct {
	builder *Builder
	name    string
}

// Input declares a buffer that the program only reads.
func Input[T Scalar](b *Builder, name string) Buffer[T] { return declare[T](b, name, ReadOnly, 0) }

// Output declares a buffer that the program only writes, and that starts as zeros.
func Output[T Scalar](b *Builder, name string) Buffer[T] { return declare[T](b, name, WriteOnly, 0) }

// InOut declares a buffer that the program reads and writes.
func InOut[T Scalar](b *Builder, name string) Buffer[T] { return declare[T](b, name, ReadWrite, 0) }

// Shared declares a buffer of which each workgroup has its own, and that starts as zeros.
func Shared[T Scalar](b *Builder, name string, length uint32) Buffer[T] {
	return declare[T](b, name, WorkgroupShared, length)
}

func declare[T Scalar](b *Builder, name string, access Access, length uint32) Buffer[T] {
	declaration := BufferDeclaration{Name: name, Type: typeOf[T](), Access: access, Length: length}
	b.definition.Buffers = append(b.definition.Buffers, declaration)
	return Buffer[T]{b, name}
}

// Len gives the number of elements.
func (b Buffer[T]) Len() Value[uint32] {
	return Value[uint32]{b.builder, b.builder.add(Node{Op: OpLength, Name: b.name})}
}

// Load reads an element.
func (b Buffer[T]) Load(index Operand) Value[T] { return b.access(OpLoad, index) }

// Store writes an element.
func (b Buffer[T]) Store(index Operand, value Value[T]) {
	b.builder.do(Node{Op: OpStore, Name: b.name}, index, value)
}

// AtomicAdd adds to an element.
func (b Buffer[T]) AtomicAdd(index Operand, value Value[T]) Value[T] {
	return b.access(OpAtomicAdd, index, value)
}

// AtomicAnd clears the bits of an element that the value lacks.
func (b Buffer[T]) AtomicAnd(index Operand, value Value[T]) Value[T] {
	return b.access(OpAtomicAnd, index, value)
}

// AtomicOr sets bits of an element.
func (b Buffer[T]) AtomicOr(index Operand, value Value[T]) Value[T] {
	return b.access(OpAtomicOr, index, value)
}

// AtomicXor flips bits of an element.
func (b Buffer[T]) AtomicXor(index Operand, value Value[T]) Value[T] {
	return b.access(OpAtomicXor, index, value)
}

// AtomicMin lowers an element to the value.
func (b Buffer[T]) AtomicMin(index Operand, value Value[T]) Value[T] {
	return b.access(OpAtomicMin, index, value)
}

// AtomicMax raises an element to the value.
func (b Buffer[T]) AtomicMax(index Operand, value Value[T]) Value[T] {
	return b.access(OpAtomicMax, index, value)
}

// AtomicExchange replaces an element.
func (b Buffer[T]) AtomicExchange(index Operand, value Value[T]) Value[T] {
	return b.access(OpAtomicExchange, index, value)
}

// AtomicCompareExchange replaces an element if it is as expected.
func (b Buffer[T]) AtomicCompareExchange(index Operand, expected, value Value[T]) Value[T] {
	return b.access(OpAtomicCompareExchange, index, expected, value)
}

func (b Buffer[T]) access(op Op, operands ...Operand) Value[T] {
	return evaluate[T](b.builder, Node{Op: op, Name: b.name}, operands...)
}
