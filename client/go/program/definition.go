// Package program defines data-parallel kernels for the daemon to compile and run. A [Builder] writes one as Go code.
package program

import (
	pb "knaster.example/knaster.git/client/go/internal/knasterv1"
	"knaster.example/knaster.git/client/go/internal/wire"
)

// A Definition is a program as a flat table of nodes, which refer to each other by index.
type Definition struct {
	Buffers    []BufferDeclaration
	Parameters []ParameterDeclaration
	// WorkgroupSize has up to three axes. A missing one is 1.
	WorkgroupSize []uint32
	Nodes         []Node
	// Body has the statements that each invocation runs.
	Body []uint32
}

// A BufferDeclaration names memory that a program uses.
type BufferDeclaration struct {
	Name   string
	Type   Type
	Access Access
	// Length counts elements, and is only for [WorkgroupShared].
	Length uint32
}

// A ParameterDeclaration names a scalar that a dispatch gives.
type ParameterDeclaration struct {
	Name string
	Type Type
}

// A Node is an expression or a statement. A field that its op does not read must be zero.
type Node struct {
	Op       Op
	Operands []uint32
	Name     string
	// Value is a uint32, an int32, a uint64, a float32 or a bool.
	Value          any
	Type           Type
	Axis           uint32
	Body, ElseBody []uint32
}

// A Type is that of a scalar.
type Type int32

// The types.
const (
	TypeU32  = Type(pb.ScalarType_SCALAR_TYPE_U32)
	TypeI32  = Type(pb.ScalarType_SCALAR_TYPE_I32)
	TypeU64  = Type(pb.ScalarType_SCALAR_TYPE_U64)
	TypeF32  = Type(pb.ScalarType_SCALAR_TYPE_F32)
	TypeBool = Type(pb.ScalarType_SCALAR_TYPE_BOOL)
)

func (t Type) String() string { return wire.EnumName(pb.ScalarType(t)) }

// An Access says what a program may do with a buffer.
type Access int32

const (
	ReadOnly = Access(pb.Access_ACCESS_READ_ONLY)
	// WriteOnly starts as zeros, each time that the program runs.
	WriteOnly = Access(pb.Access_ACCESS_WRITE_ONLY)
	ReadWrite = Access(pb.Access_ACCESS_READ_WRITE)
	// WorkgroupShared starts as zeros in each workgroup, and is not bound to anything.
	WorkgroupShared = Access(pb.Access_ACCESS_SHARED)
)

func (a Access) String() string { return wire.EnumName(pb.Access(a)) }

// An Op is what a node does.
type Op int32

// The ops. programs.proto lists the operands of each.
const (
	OpLiteral      = Op(pb.Op_OP_LITERAL)
	OpVariable     = Op(pb.Op_OP_VARIABLE)
	OpParameter    = Op(pb.Op_OP_PARAMETER)
	OpLoad         = Op(pb.Op_OP_LOAD)
	OpLength       = Op(pb.Op_OP_LENGTH)
	OpInvocationID = Op(pb.Op_OP_INVOCATION_ID)
	OpWorkgroupID  = Op(pb.Op_OP_WORKGROUP_ID)
	OpLocalID      = Op(pb.Op_OP_LOCAL_ID)

	OpAdd       = Op(pb.Op_OP_ADD)
	OpSubtract  = Op(pb.Op_OP_SUBTRACT)
	OpMultiply  = Op(pb.Op_OP_MULTIPLY)
	OpDivide    = Op(pb.Op_OP_DIVIDE)
	OpRemainder = Op(pb.Op_OP_REMAINDER)
	OpMin       = Op(pb.Op_OP_MIN)
	OpMax       = Op(pb.Op_OP_MAX)
	OpNegate    = Op(pb.Op_OP_NEGATE)

	OpBitAnd     = Op(pb.Op_OP_BIT_AND)
	OpBitOr      = Op(pb.Op_OP_BIT_OR)
	OpBitXor     = Op(pb.Op_OP_BIT_XOR)
	OpBitNot     = Op(pb.Op_OP_BIT_NOT)
	OpShiftLeft  = Op(pb.Op_OP_SHIFT_LEFT)
	OpShiftRight = Op(pb.Op_OP_SHIFT_RIGHT)
	OpPopCount   = Op(pb.Op_OP_POPCOUNT)

	OpEqual        = Op(pb.Op_OP_EQUAL)
	OpNotEqual     = Op(pb.Op_OP_NOT_EQUAL)
	OpLess         = Op(pb.Op_OP_LESS)
	OpLessEqual    = Op(pb.Op_OP_LESS_EQUAL)
	OpGreater      = Op(pb.Op_OP_GREATER)
	OpGreaterEqual = Op(pb.Op_OP_GREATER_EQUAL)
	OpAnd          = Op(pb.Op_OP_AND)
	OpOr           = Op(pb.Op_OP_OR)
	OpNot          = Op(pb.Op_OP_NOT)
	OpSelect       = Op(pb.Op_OP_SELECT)
	OpCast         = Op(pb.Op_OP_CAST)

	OpAtomicAdd             = Op(pb.Op_OP_ATOMIC_ADD)
	OpAtomicAnd             = Op(pb.Op_OP_ATOMIC_AND)
	OpAtomicOr              = Op(pb.Op_OP_ATOMIC_OR)
	OpAtomicXor             = Op(pb.Op_OP_ATOMIC_XOR)
	OpAtomicMin             = Op(pb.Op_OP_ATOMIC_MIN)
	OpAtomicMax             = Op(pb.Op_OP_ATOMIC_MAX)
	OpAtomicExchange        = Op(pb.Op_OP_ATOMIC_EXCHANGE)
	OpAtomicCompareExchange = Op(pb.Op_OP_ATOMIC_COMPARE_EXCHANGE)

	OpLet     = Op(pb.Op_OP_LET)
	OpAssign  = Op(pb.Op_OP_ASSIGN)
	OpStore   = Op(pb.Op_OP_STORE)
	OpIf      = Op(pb.Op_OP_IF)
	OpLoop    = Op(pb.Op_OP_LOOP)
	OpReturn  = Op(pb.Op_OP_RETURN)
	OpBarrier = Op(pb.Op_OP_BARRIER)
	OpRegion  = Op(pb.Op_OP_REGION)
)

func (o Op) String() string { return wire.EnumName(pb.Op(o)) }
