package knaster_test

import (
	"math/bits"
	"slices"
	"strings"
	"testing"

	knaster "knaster.example/knaster.git/client/go"
	pb "knaster.example/knaster.git/client/go/internal/knasterv1"
	"knaster.example/knaster.git/client/go/program"
)

type u32 = program.Value[uint32]

func doubler(t *testing.T) *program.Definition {
	b := program.NewBuilder(64)
	in, out, i := program.Input[uint32](b, "in"), program.Output[uint32](b, "out"), b.InvocationID(0)
	out.Store(i, in.Load(i).Mul(b.U32(2)))
	return must(b.Build())(t)
}

// runKernel gives what the program leaves in its buffer "out", which starts with these values.
func runKernel(t *testing.T, b *program.Builder, workgroups uint32, out ...uint32) []uint32 {
	t.Helper()
	ran := must(newClient(t).Dispatch(t.Context(),
		[]knaster.DispatchStep{{Definition: must(b.Build())(t), Grid: []uint32{workgroups}}},
		[]knaster.DispatchBuffer{{Name: "out", Source: knaster.Inline(knaster.Bytes(out)), Download: true}}, nil))(t)
	return must(knaster.Values[uint32](ran.Outputs["out"].Data))(t)
}

func TestEveryOperatorAgreesWithGo(t *testing.T) {
	b := program.NewBuilder(1)
	out := program.Output[uint32](b, "out")
	var want []uint32
	expect := func(got program.Operand, value uint32) {
		out.Store(b.U32(uint32(len(want))), program.Cast[uint32](got))
		want = append(want, value)
	}
	flag := map[bool]uint32{true: 1}
	for _, pair := range [][2]uint32{{29, 6}, {6, 29}, {7, 7}} {
		x, y := pair[0], pair[1]
		v, w := b.U32(x), b.U32(y)
		expect(v.Add(w), x+y)
		expect(v.Sub(w), x-y)
		expect(v.Mul(w), x*y)
		expect(v.Div(w), x/y)
		expect(v.Rem(w), x%y)
		expect(v.Min(w), min(x, y))
		expect(v.Max(w), max(x, y))
		expect(v.Neg(), -x)
		expect(v.BitAnd(w), x&y)
		expect(v.BitOr(w), x|y)
		expect(v.BitXor(w), x^y)
		expect(v.BitNot(), ^x)
		expect(v.ShiftLeft(w), x<<y)
		expect(v.ShiftRight(b.I32(2)), x>>2)
		expect(v.PopCount(), uint32(bits.OnesCount32(x)))
		expect(v.Equal(w), flag[x == y])
		expect(v.NotEqual(w), flag[x != y])
		expect(v.Less(w), flag[x < y])
		expect(v.LessEqual(w), flag[x <= y])
		expect(v.Greater(w), flag[x > y])
		expect(v.GreaterEqual(w), flag[x >= y])
		expect(v.Less(w).And(b.Bool(true)), flag[x < y])
		expect(v.Less(w).Or(b.Bool(false)).Not(), flag[x >= y])
		expect(program.Select(v.Less(w), v, w), min(x, y))
		expect(program.Cast[float32](v).Mul(b.F32(2.5)), x*5/2)
		expect(program.Cast[uint64](v).Mul(b.U64(1<<40)).ShiftRight(b.U32(39)), 2*x)
	}
	expect(out.Len(), uint32(len(want)+1))
	equal(t, runKernel(t, b, 1, make([]uint32, len(want))...), want)
}

func TestAtomicsHappenOnceWhereTheyAreWritten(t *testing.T) {
	b := program.NewBuilder(1)
	out := program.InOut[uint32](b, "out")
	found := out.AtomicAdd(b.U32(0), b.U32(10))
	for i, atomic := range []func(program.Operand, u32) u32{
		out.AtomicAnd, out.AtomicOr, out.AtomicXor, out.AtomicMin, out.AtomicMax, out.AtomicExchange,
	} {
		atomic(b.U32(uint32(1+i)), b.U32(10))
	}
	out.AtomicCompareExchange(b.U32(7), b.U32(12), found.Add(found))
	equal(t, runKernel(t, b, 1, slices.Repeat([]uint32{12}, 8)...), []uint32{22, 8, 14, 6, 10, 12, 10, 24})
}

func TestControlFlowAndSharedMemory(t *testing.T) {
	b := program.NewBuilder(4)
	out, tile := program.InOut[uint32](b, "out"), program.Shared[uint32](b, "tile", 4)
	tile.Store(b.LocalID(0), out.Load(b.InvocationID(0)))
	b.If(b.WorkgroupID(0).Less(b.U32(2)), b.Barrier)
	b.If(b.LocalID(0).NotEqual(b.U32(0)), b.Return)
	sum := program.NewVariable(b.U32(0))
	before := sum.Get()
	program.For(b.I32(0), b.I32(4), func(i program.Value[int32]) { sum.Set(sum.Get().Add(tile.Load(i))) })
	b.IfElse(b.WorkgroupID(0).Equal(before),
		func() { out.Store(b.InvocationID(0), sum.Get()) },
		func() { out.Store(b.InvocationID(0), sum.Get().Mul(b.U32(100))) })
	equal(t, runKernel(t, b, 2, 1, 2, 3, 4, 5, 6, 7, 8), []uint32{10, 2, 3, 4, 2600, 6, 7, 8})
}

func TestBuilderNamesDoNotClashWithTheCallers(t *testing.T) {
	b := program.NewBuilder(1)
	program.Output[uint32](b, "v1").Store(program.Parameter[uint32](b, "v2").Add(b.U32(0)), b.U32(1).Neg())
	for _, node := range must(b.Build())(t).Nodes {
		if node.Op == program.OpLet {
			program.Parameter[uint32](b, node.Name)
		}
	}
	equal(t, len(must(newClient(t).CompileProgram(t.Context(), must(b.Build())(t), nil))(t).Digest), 64)
}

func TestMistakesInAProgramAreReported(t *testing.T) {
	for _, stranger := range []u32{{}, program.NewBuilder(1).U32(1), u32{}.Neg()} {
		b := program.NewBuilder(1)
		b.U32(1).Add(stranger)
		err := errorOf(b.Build())
		equal(t, err != nil && strings.Contains(err.Error(), "does not come from this builder"), true)
	}
	b := program.NewBuilder(1)
	b.Region("scale", func() { b.F32(1).BitNot() })
	err := errorOf(newClient(t).CompileProgram(t.Context(), must(b.Build())(t), nil))
	fails(t, err, knaster.ErrInvalidArgument, `region "scale"`)
}

func TestInlineBuffersLeaveTheCallersMemoryAlone(t *testing.T) {
	memory := randomBytes(3 * mib)
	first, second := memory[:4], memory[mib:]
	ran := must(newClient(t).Dispatch(t.Context(), []knaster.DispatchStep{{Definition: doubler(t)}},
		[]knaster.DispatchBuffer{
			{Name: "out", Source: knaster.Inline(first), Download: true},
			{Name: "in", Source: knaster.Inline(second), Download: true},
		}, nil))(t)
	equal(t, memory, randomBytes(3*mib))
	equal(t, ran.Outputs["in"].Data, second)
	equal(t, ran.Outputs["out"].Data, knaster.Bytes([]uint32{2 * must(knaster.Values[uint32](second))(t)[0]}))
	equal(t, cap(ran.Outputs["out"].Data), 4)
}

func TestDispatchThatWritesAnImageIsAppliedOnce(t *testing.T) {
	client, watcher := tappedClient(t)
	buffer := made(client.UploadBuffer(t.Context(), "b", make([]byte, 4), nil))(t)
	dispatch := func(bindings map[string]string) *knaster.DispatchResult {
		return must(client.Dispatch(t.Context(), []knaster.DispatchStep{{Definition: doubler(t), Bindings: bindings}},
			[]knaster.DispatchBuffer{{Name: "in", Source: buffer}, {Name: "out", Source: knaster.Zeros(4)}}, nil))(t)
	}
	dispatch(nil)
	equal(t, watcher.sent[1].(*pb.DispatchRequest).RequestId, "")
	watcher.breakOnce(0)
	equal(t, dispatch(map[string]string{"in": "out", "out": "in"}).Statistics.Replayed, true)
	equal(t, must(buffer.Info(t.Context()))(t).Version, 2)
}
