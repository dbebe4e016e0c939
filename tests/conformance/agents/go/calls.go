package main

import (
	"context"
	"iter"
	"log"
	"reflect"

	k "knaster.example/knaster.git/client/go"
	"knaster.example/knaster.git/client/go/program"
)

// call relies on Go's order of evaluation: the options are what the arguments before them have left of the request.
func call(ctx context.Context, c *k.Client, rpc string, r object) (object, error) {
	name := take[string](r, "name")
	image, egraph, graph := c.Image(name), c.EGraph(name), c.Graph(name)
	switch rpc {
	case "Check":
		return object{}, c.CheckHealth(ctx)
	case "GetInfo":
		return reply(c.Info(ctx))
	case "ListWorkspaces":
		return listed("workspaces", c.ListWorkspaces(ctx, nil))
	case "ListImages":
		return listed("images", c.ListImages(ctx, rest[k.ListImagesOptions](r)))
	case "ListCalls":
		return listed("calls", c.ListCalls(ctx, nil))
	case "CancelCall":
		return object{}, c.CancelCall(ctx, take[string](r, "id"))
	case "GetImage":
		describe := image.Info
		if take[bool](r, "renew") {
			describe = image.Renew
		}
		info, err := reply(describe(ctx))
		return object{"image": info}, err
	case "ForkImage":
		return created(c.Image(take[string](r, "source")).Fork(ctx, name, rest[k.ForkOptions](r)))
	case "DeleteImage":
		return reply(image.Delete(ctx, rest[k.DeleteOptions](r)))
	case "SetRetention":
		retention := take[k.Retention](r.lift("change"), "retention")
		return reply(image.SetRetention(ctx, retention, rest[k.RetentionOptions](r)))
	case "ExportImage":
		return reply(image.Export(ctx))
	case "ImportImage":
		return created(c.Import(ctx, name, take[[]byte](r, "data"), rest[k.ImportOptions](r)))
	case "UploadBuffer":
		return created(c.UploadBuffer(ctx, name, take[[]byte](r, "data"), rest[k.UploadOptions](r)))
	case "DownloadBuffer":
		return reply(c.Buffer(name).Download(ctx))

	case "UploadEGraph":
		return created(c.UploadEGraph(ctx, name, take[*k.EGraphData](r, "egraph"), rest[k.UploadOptions](r)))
	case "DownloadEGraph":
		return reply(egraph.Download(ctx, rest[k.DownloadEGraphOptions](r)))
	case "AddRows":
		return reply(egraph.AddRows(ctx, take[*k.EGraphData](r, "additions"), rest[k.AddRowsOptions](r)))
	case "Canonicalize":
		return reply(egraph.Canonicalize(ctx, rest[k.CanonicalizeOptions](r)))
	case "FindEquivalences":
		return reply(egraph.FindEquivalences(ctx, rest[k.QueryOptions](r)))
	case "CompactUnions":
		return reply(c.CompactUnions(ctx, take[k.ClassPairs](r, "pairs"), rest[k.QueryOptions](r)))
	case "ApplyRewrites":
		return reply(egraph.ApplyRewrites(ctx, take[k.Rewrites](r, "rewrites"), rest[k.ApplyRewritesOptions](r)))
	case "FindRepresentatives":
		return reply(egraph.FindRepresentatives(ctx, take[k.IDs](r, "classes"), rest[k.QueryOptions](r)))
	case "TestEquality":
		return reply(egraph.TestEquality(ctx, take[k.ClassPairs](r, "pairs")))
	case "LookUpRows":
		keys := from[k.RowKeys](r.only("op", "children_len", "children"))
		return reply(egraph.LookUpRows(ctx, keys, rest[k.QueryOptions](r)))
	case "ListClasses":
		return reply(egraph.ListClasses(ctx, take[k.IDs](r, "classes"), rest[k.ListClassesOptions](r)))
	case "Extract":
		if name == "" {
			return reply(c.Extract(ctx, take[*k.EGraphData](r, "egraph"), rest[k.ExtractOptions](r)))
		}
		return reply(egraph.Extract(ctx, rest[k.ExtractOptions](r)))
	case "RunEgglog":
		return runEgglog(ctx, c, name, r)
	case "Saturate":
		return saturate(ctx, c, name, r)
	case "SaturateBatch":
		return saturateBatch(ctx, c, name, r)
	case "Search":
		return search(ctx, c, name, r)
	case "UploadFacts":
		return reply(egraph.UploadFacts(ctx, take[string](r, "table"), takeFactColumns(r), rest[k.UploadFactsOptions](r)))
	case "DownloadFacts":
		return downloadFacts(ctx, egraph, r)

	case "UploadGraph":
		return created(c.UploadGraph(ctx, name, take[*k.GraphData](r, "graph"), rest[k.UploadOptions](r)))
	case "DownloadGraph":
		return reply(graph.Download(ctx, rest[k.DownloadGraphOptions](r)))
	case "Step":
		return reply(graph.Step(ctx, nodeSet(c, take[object](r, "frontier")), rest[k.StepOptions](r)))
	case "Reach":
		return reply(graph.Reach(ctx, nodeSet(c, take[object](r, "sources")), rest[k.ReachOptions](r)))
	case "FindPath":
		sources := nodeSet(c, take[object](r, "sources"))
		return reply(graph.FindPath(ctx, sources, take[k.IDs](r, "target"), rest[k.FindPathOptions](r)))
	case "BatchReach":
		return reply(graph.BatchReach(ctx, take[k.IDs](r, "sources"), rest[k.BatchReachOptions](r)))
	case "EditGraph":
		edit := from[k.GraphEdit](r.only("remove", "add", "new_node_names", "new_node_count"))
		return reply(graph.Edit(ctx, edit, rest[k.EditGraphOptions](r)))

	case "Explode":
		return reply(c.Explode(ctx, take[*k.ExplodeRules](r, "rules"), rest[k.ExplodeOptions](r)))
	case "UploadProblem":
		return created(c.UploadProblem(ctx, name, take[*k.ProblemData](r, "problem"), rest[k.UploadOptions](r)))
	case "DownloadProblem":
		return reply(c.Problem(name).Download(ctx, rest[k.DownloadProblemOptions](r)))
	case "Solve":
		return reply(c.Problem(name).Solve(ctx, rest[k.SolveOptions](r)))

	case "UploadRegions":
		return created(c.UploadRegions(ctx, name, take[*k.RegionData](r, "regions"), rest[k.UploadOptions](r)))
	case "DownloadRegions":
		return reply(c.Regions(name).Download(ctx))
	case "SortRegions":
		return reply(c.SortRegions(ctx, regionSource(c, r.lift("source")), rest[k.SortRegionsOptions](r)))
	case "ClusterRegions":
		return reply(c.ClusterRegions(ctx, regionSource(c, r.lift("source"))))
	case "MergeRegions":
		return reply(c.MergeRegions(ctx, regionSource(c, r.lift("source")), rest[k.MergeRegionsOptions](r)))

	case "CompileProgram":
		if r.lift("program")["image"] != nil {
			return reply(c.Program(take[string](r, "image")).Compile(ctx, rest[k.CompileOptions](r)))
		}
		return reply(c.CompileProgram(ctx, take[*program.Definition](r, "definition"), rest[k.CompileOptions](r)))
	case "DownloadProgram":
		return reply(c.Program(name).Download(ctx))
	case "Dispatch":
		return reply(c.Dispatch(ctx, steps(c, r), buffers(c, r), rest[k.DispatchOptions](r)))
	}
	log.Fatalf("unknown call %s", rpc)
	return nil, nil
}

func reply[R any](result *R, err error) (object, error) {
	if result == nil {
		return nil, err
	}
	return writeStruct(reflect.ValueOf(*result)), err
}

func created[Handle any](_ *Handle, result *k.Result, err error) (object, error) {
	return reply(result, err)
}

func listed[Item any](field string, all iter.Seq2[Item, error]) (object, error) {
	items := []any{}
	for item, err := range all {
		if err != nil {
			return nil, err
		}
		items = append(items, write(reflect.ValueOf(item)))
	}
	return object{field: items}, nil
}

func nodeSet(c *k.Client, set object) k.NodeSet {
	defer set.mustBeEmpty()
	switch {
	case set["buffer"] != nil:
		return c.Buffer(take[string](set, "buffer"))
	case set["bitset"] != nil:
		return take[k.Bitset](set, "bitset")
	}
	return take[k.IDs](set, "ids")
}

func regionSource(c *k.Client, source object) k.RegionSource {
	switch {
	case source["image"] != nil:
		return c.Regions(take[string](source, "image"))
	case source["buffers"] != nil:
		return take[k.RegionBuffers](source, "buffers")
	}
	return take[*k.RegionData](source, "regions")
}

func steps(c *k.Client, request object) (steps []k.DispatchStep) {
	for _, step := range take[[]object](request, "steps") {
		var resident *k.Program
		if step.lift("program")["image"] != nil {
			resident = c.Program(take[string](step, "image"))
		}
		steps = append(steps, from[k.DispatchStep](step))
		steps[len(steps)-1].Program = resident
	}
	return steps
}

func buffers(c *k.Client, request object) (buffers []k.DispatchBuffer) {
	for _, buffer := range take[[]object](request, "buffers") {
		var source k.BufferSource
		switch {
		case buffer["data"] != nil:
			source = k.Inline(take[[]byte](buffer, "data"))
		case buffer["zero_bytes"] != nil:
			source = take[k.Zeros](buffer, "zero_bytes")
		case buffer["resident"] != nil:
			source = c.Buffer(take[string](buffer, "resident"))
		case buffer["column"] != nil:
			source = take[k.ImageColumn](buffer, "column")
		}
		buffers = append(buffers, from[k.DispatchBuffer](buffer))
		buffers[len(buffers)-1].Source = source
	}
	return buffers
}
