package knaster_test

import (
	"math"
	"slices"
	"testing"
	"time"

	knaster "knaster.example/knaster.git/client/go"
	"knaster.example/knaster.git/client/go/program"
)

func TestBytesAndValues(t *testing.T) {
	type id uint16
	equal(t, knaster.Bytes([]id{1, 0x0302}), []byte{1, 0, 2, 3})
	equal(t, must(knaster.Values[bool]([]byte{0, 1, 200}))(t), []bool{false, true, true})
	equal(t, len(must(knaster.Values[float64](knaster.Bytes[float64](nil)))(t)), 0)
	numbers := []float64{-1.5, math.Inf(1)}
	for offset := range 8 {
		unaligned := append(make([]byte, offset, 64), knaster.Bytes(numbers)...)[offset:]
		equal(t, must(knaster.Values[float64](unaligned))(t), numbers)
	}
	fails(t, errorOf(knaster.Values[uint32](make([]byte, 5))), knaster.ErrInvalidArgument, "5 bytes")
}

func TestNodeSetsAgree(t *testing.T) {
	client, ctx := newClient(t), t.Context()
	data := &knaster.GraphData{Sources: []uint32{0, 31, 32}, Targets: []uint32{31, 32, 69}}
	graph := made(client.UploadGraph(ctx, "g", data, nil))(t)
	options := &knaster.StepOptions{Format: knaster.AsBitset, Keep: &knaster.Keep{Name: "next"}}
	next := must(graph.Step(ctx, knaster.ByNumber(0, 31), options))(t).Bitset
	equal(t, slices.Collect(next.All()), []uint32{31, 32})
	equal(t, []bool{next.Has(32), next.Has(33), next.Has(math.MaxUint32)}, []bool{true, false, false})
	for _, sources := range []knaster.NodeSet{next, client.Buffer("next"), knaster.ByName("31", "32")} {
		equal(t, must(graph.Reach(ctx, sources, nil))(t).Nodes, knaster.ByNumber(31, 32, 69))
	}
}

func TestPointerSetsAZero(t *testing.T) {
	client, ctx := newClient(t), t.Context()
	graph := made(client.UploadGraph(ctx, "g", &knaster.GraphData{Sources: []uint32{0}, Targets: []uint32{1}}, nil))(t)
	for options, count := range map[*knaster.ReachOptions]uint64{
		nil: 2, {}: 2, {MaxDepth: new(0)}: 1, {Filter: &knaster.EdgeFilter{}}: 1,
	} {
		equal(t, must(graph.Reach(ctx, knaster.ByNumber(0), options))(t).NodeCount, count)
	}
	equal(t, must(graph.Reach(ctx, knaster.IDs{}, nil))(t).NodeCount, 0)
}

func TestExpiryRoundsUp(t *testing.T) {
	buffer := made(newClient(t).UploadBuffer(t.Context(), "b", nil, nil))(t)
	kept := must(buffer.SetRetention(t.Context(), knaster.Retention{Expiry: new(time.Hour + 1)}, nil))(t)
	equal(t, kept.Image.Expiry, time.Hour+time.Second)
}

func TestWhatCannotTravelIsRefusedWithoutACall(t *testing.T) {
	client, watcher := tappedClient(t)
	ctx, graph, egraph, zero := t.Context(), client.Graph("g"), client.EGraph("e"), knaster.ByNumber(0)
	dispatch := func(step knaster.DispatchStep, buffers ...knaster.DispatchBuffer) error {
		return errorOf(client.Dispatch(ctx, []knaster.DispatchStep{step}, buffers, nil))
	}
	expire := func(after time.Duration) error {
		return errorOf(graph.SetRetention(ctx, knaster.Retention{Expiry: &after}, nil))
	}
	empty := &program.Definition{}
	for fault, err := range map[string]error{
		"max_depth: -1 is negative": errorOf(graph.Reach(ctx, zero, &knaster.ReachOptions{MaxDepth: new(-1)})),
		"-1s is negative":           expire(-time.Second),
		"is too large":              expire(math.MaxInt64),
		"sources: the set is nil":   errorOf(graph.Reach(ctx, nil, nil)),
		"the source is nil":         errorOf(client.MergeRegions(ctx, nil, nil)),
		"the pattern is nil":        errorOf(egraph.Search(ctx, nil, nil)),
		"the reader is nil":         errorOf(client.ImportFrom(ctx, "i", nil, nil)),
		"terms: a term is nil":      errorOf(client.Simplify(ctx, knaster.Op("f", nil), nil, nil)),
		"rules[0]: a term is nil": errorOf(
			client.Simplify(ctx, knaster.Op("a"), []knaster.Rule{{Unions: []knaster.Pair{{}}}}, nil)),
		`sources.ids.names[1]: "\xff" is not UTF-8`: errorOf(graph.Reach(ctx, knaster.ByName("a", "\xff"), nil)),
		"does not come in that format": errorOf(
			egraph.FindEquivalences(ctx, &knaster.QueryOptions{Format: knaster.AsBitset})),
		"name is empty":           errorOf(client.EGraph("").RunEgglog(ctx, knaster.Egglog(""), nil)),
		"must be printable ASCII": client.InWorkspace("größer").CheckHealth(ctx),
		"is for workspace other":  errorOf(graph.Reach(ctx, client.InWorkspace("other").Buffer("b"), nil)),
		"comes from no client":    errorOf(graph.Reach(ctx, &knaster.Buffer{}, nil)),
		"steps[0]: set one of":    dispatch(knaster.DispatchStep{}),
		"there are 4 axes":        dispatch(knaster.DispatchStep{Definition: empty, Grid: []uint32{1, 1, 1, 1}}),
		`parameters["n"]: the type is int`: dispatch(
			knaster.DispatchStep{Definition: empty, Parameters: map[string]any{"n": 1}}),
		"buffers[0]: the source is nil": dispatch(knaster.DispatchStep{Definition: empty}, knaster.DispatchBuffer{}),
	} {
		fails(t, err, knaster.ErrInvalidArgument, fault)
	}
	equal(t, watcher.streams, 0)
}
