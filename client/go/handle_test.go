package knaster_test

import (
	"testing"

	knaster "knaster.example/knaster.git/client/go"
)

func TestForkGivesAHandleOfTheSameKind(t *testing.T) {
	client, ctx := newClient(t), t.Context()
	zero, one := []uint32{0}, []uint32{1}

	buffer := made(client.UploadBuffer(ctx, "buffer", []byte("abc"), nil))(t)
	buffer = made(buffer.Fork(ctx, "buffer 2", nil))(t)
	equal(t, must(buffer.Download(ctx))(t).Image.Name, "buffer 2")

	graph := made(client.UploadGraph(ctx, "graph", &knaster.GraphData{Sources: zero, Targets: one}, nil))(t)
	graph = made(graph.Fork(ctx, "graph 2", nil))(t)
	equal(t, must(graph.Download(ctx, nil))(t).Image.Name, "graph 2")

	egraph := made(client.UploadEGraph(ctx, "egraph", &knaster.EGraphData{}, nil))(t)
	egraph = made(egraph.Fork(ctx, "egraph 2", nil))(t)
	equal(t, must(egraph.Download(ctx, nil))(t).Image.Name, "egraph 2")

	procedure := &knaster.ProblemData{NodeCounts: one, LocalFactCounts: zero, Entries: zero, Exits: zero}
	problem := made(client.UploadProblem(ctx, "problem", procedure, nil))(t)
	problem = made(problem.Fork(ctx, "problem 2", nil))(t)
	equal(t, must(problem.Download(ctx, nil))(t).Image.Name, "problem 2")

	regions := made(client.UploadRegions(ctx, "regions", &knaster.RegionData{}, nil))(t)
	regions = made(regions.Fork(ctx, "regions 2", nil))(t)
	equal(t, must(regions.Download(ctx))(t).Image.Name, "regions 2")

	must(client.CompileProgram(ctx, doubler(t), &knaster.CompileOptions{Keep: &knaster.Keep{Name: "program"}}))(t)
	program := made(client.Program("program").Fork(ctx, "program 2", nil))(t)
	equal(t, must(program.Download(ctx))(t).Image.Name, "program 2")
	equal(t, program.Client(), client)
}

func TestRegionsHandleIsTheSourceOfItsCalls(t *testing.T) {
	ctx := t.Context()
	data := &knaster.RegionData{Pattern: []uint32{0, 0, 0}, Start: []uint32{9, 1, 3}, End: []uint32{10, 4, 6}}
	regions := made(newClient(t).UploadRegions(ctx, "r", data, nil))(t)
	equal(t, must(regions.Merge(ctx, nil))(t).Regions.End, []uint32{6, 10})
	sorted := must(regions.Sort(ctx, &knaster.SortRegionsOptions{Keep: &knaster.Keep{Name: "r"}}))(t)
	equal(t, sorted.Regions.Start, []uint32{1, 3, 9})
	equal(t, must(regions.Cluster(ctx))(t).Survivor, []bool{true, false, true})
}
