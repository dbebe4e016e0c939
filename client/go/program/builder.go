package program

import (
	"errors"
	"fmt"
	"slices"
)

// A Builder writes a program. As in Go, an expression is evaluated where it is written, so a [Value] never changes.
// The Go compiler checks that types agree, and the daemon checks the other rules.
type Builder struct {
	definition Definition
	err        error
}

// NewBuilder takes the size of a workgroup along up to three axes.
func NewBuilder(workgroupSize ...uint32) *Builder {
	return &Builder{definition: Definition{WorkgroupSize: slices.Clone(workgroupSize)}}
}

// Build gives the program so far. It fails if a value came from no builder or from another.
func (b *Builder) Build() (*Definition, error) {
	if b.err != nil {
		return nil, b.err
	}
	built := b.definition
	built.Buffers, built.Parameters = slices.Clone(built.Buffers), slices.Clone(built.Parameters)
	built.Nodes, built.Body = slices.Clone(built.Nodes), slices.Clone(built.Body)
	return &built, nil
}

// U32 is a literal.
func (b *Builder) U32(value uint32) Value[uint32] { return literal(b, value) }

// I32 is a literal.
func (b *Builder) I32(value int32) Value[int32] { return literal(b, value) }

// U64 is a literal.
func (b *Builder) U64(value uint64) Value[uint64] { return literal(b, value) }

// F32 is a literal.
func (b *Builder) F32(value float32) Value[float32] { return literal(b, value) }

// Bool is a literal.
func (b *Builder) Bool(value bool) Value[bool] { return literal(b, value) }

func literal[T Scalar](b *Builder, value T) Value[T] {
	return Value[T]{b, b.add(Node{Op: OpLiteral, Value: value})}
}

// Parameter declares a scalar that each dispatch gives.
func Parameter[T Scalar](b *Builder, name string) Value[T] {
	b.definition.Parameters = append(b.definition.Parameters, ParameterDeclaration{Name: name, Type: typeOf[T]()})
	return Value[T]{b, b.add(Node{Op: OpParameter, Name: name})}
}

// InvocationID is the invocation's place in the whole grid, along axis 0, 1 or 2.
func (b *Builder) InvocationID(axis uint32) Value[uint32] { return b.id(OpInvocationID, axis) }

// WorkgroupID is the workgroup's place in the grid.
func (b *Builder) WorkgroupID(axis uint32) Value[uint32] { return b.id(OpWorkgroupID, axis) }

// LocalID is the invocation's place in its workgroup.
func (b *Builder) LocalID(axis uint32) Value[uint32] { return b.id(OpLocalID, axis) }

func (b *Builder) id(op Op, axis uint32) Value[uint32] {
	return Value[uint32]{b, b.add(Node{Op: op, Axis: axis})}
}

// If calls the function once, to write the branch.
func (b *Builder) If(condition Value[bool], body func()) { b.IfElse(condition, body, func() {}) }

// IfElse calls each function once, to write the branches.
func (b *Builder) IfElse(condition Value[bool], body, elseBody func()) {
	b.do(Node{Op: OpIf, Body: b.capture(body), ElseBody: b.capture(elseBody)}, condition)
}

// For calls the function once, to write a loop from begin up to but not including end.
func For[T Integer](begin, end Value[T], body func(counter Value[T])) {
	b := builderOf(begin, end)
	name := b.newName()
	counter := Value[T]{b, b.add(Node{Op: OpVariable, Name: name})}
	b.do(Node{Op: OpLoop, Name: name, Body: b.capture(func() { body(counter) })}, begin, end)
}

// Return ends the invocation.
func (b *Builder) Return() { b.do(Node{Op: OpReturn}) }

// Barrier waits for the whole workgroup, all of which must reach it together.
func (b *Builder) Barrier() { b.do(Node{Op: OpBarrier}) }

// Region labels the statements that the function writes, for the daemon's messages.
func (b *Builder) Region(label string, body func()) {
	b.do(Node{Op: OpRegion, Name: label, Body: b.capture(body)})
}

// add puts a node in the table, and gives its index.
func (b *Builder) add(node Node, operands ...Operand) uint32 {
	for _, operand := range operands {
		owner, index := operand.place()
		if owner != b {
			b.err = errors.New("program: an operand of " + node.Op.String() + " does not come from this builder")
		}
		node.Operands = append(node.Operands, index)
	}
	b.definition.Nodes = append(b.definition.Nodes, node)
	return uint32(len(b.definition.Nodes) - 1)
}

func (b *Builder) do(statement Node, operands ...Operand) {
	b.definition.Body = append(b.definition.Body, b.add(statement, operands...))
}

// capture gives the statements that a function writes.
func (b *Builder) capture(write func()) []uint32 {
	outer := b.definition.Body
	b.definition.Body = nil
	write()
	inner := b.definition.Body
	b.definition.Body = outer
	return inner
}

// newName is unique if a node is added before the next call.
func (b *Builder) newName() string { return fmt.Sprint("v", len(b.definition.Nodes)) }

// let evaluates a value here, into a new variable.
func let[T Scalar](b *Builder, value Value[T]) Value[T] {
	name := b.newName()
	b.do(Node{Op: OpLet, Name: name}, value)
	return Value[T]{b, b.add(Node{Op: OpVariable, Name: name})}
}

func evaluate[T Scalar](b *Builder, node Node, operands ...Operand) Value[T] {
	return let(b, Value[T]{b, b.add(node, operands...)})
}

// builderOf gives a builder of no use if all operands are zero values. Its values then fail the real one.
func builderOf(operands ...Operand) *Builder {
	for _, operand := range operands {
		if owner, _ := operand.place(); owner != nil {
			return owner
		}
	}
	return &Builder{}
}
