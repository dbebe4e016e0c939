package knaster_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"strings"

	knaster "knaster.example/knaster.git/client/go"
	"knaster.example/knaster.git/client/go/program"
)

func ExampleGraph_Reach() {
	ctx, client := start()
	defer client.Close()
	edges := &knaster.GraphData{Sources: []uint32{0, 1, 1}, Targets: []uint32{1, 2, 3}}
	tree, _, err := client.UploadGraph(ctx, "tree", edges, nil)
	if err != nil {
		log.Fatal(err)
	}
	reached, err := tree.Reach(ctx, knaster.ByNumber(0), &knaster.ReachOptions{MaxDepth: new(2), WithDepths: true})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(reached.Nodes.Numbers, reached.Depths)
	// Output: [0 1 2 3] [0 1 2 2]
}

func ExampleClient_Simplify() {
	ctx, client := start()
	defer client.Close()
	x, one := knaster.Var("x"), knaster.Int(1)
	rules := []knaster.Rule{knaster.Rewrite("times one", knaster.Op("*", x, one), x)}
	best, _, err := client.Simplify(ctx, knaster.Op("f", knaster.Op("*", knaster.Op("a"), one)), rules, nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(best)
	// Output: (f (a))
}

func ExampleClient_SaturateBatch() {
	ctx, client := start()
	defer client.Close()
	x, one := knaster.Var("x"), knaster.Int(1)
	problems := []knaster.BatchProblem{
		{Terms: []*knaster.Term{knaster.Op("*", knaster.Op("a"), one)}},
		{Terms: []*knaster.Term{knaster.Op("*", knaster.Op("b"), one)}, Limits: knaster.Limits{MaxIterations: new(0)}},
	}
	batch, err := client.SaturateBatch(ctx, problems, []knaster.Rule{knaster.Rewrite("", knaster.Op("*", x, one), x)}, nil)
	if err != nil {
		log.Fatal(err)
	}
	for _, result := range batch.Results {
		fmt.Println(result.Best())
	}
	// Output:
	// (a) <nil>
	// (* (b) (1)) <nil>
}

func ExampleEGraph_RunEgglogEvents() {
	ctx, client := start()
	defer client.Close()
	numbers, _, err := client.CreateEGraph(ctx, "numbers", nil)
	if err != nil {
		log.Fatal(err)
	}
	counting := knaster.Egglog(`(relation N (i64)) (N 0) (rule ((N i)) ((N (+ i 1)))) (run 3) (print-size N)`)
	for event, err := range numbers.RunEgglogEvents(ctx, counting, nil) {
		switch {
		case err != nil:
			log.Fatal(err)
		case event.Output != nil:
			fmt.Print(event.Output.Text)
		case event.Result != nil:
			fmt.Println(event.Result.Summary.StopReason)
		}
	}
	// Output:
	// 4
	// completed
}

func ExampleEGraph_UploadFacts() {
	ctx, client := start()
	defer client.Close()
	people, _, err := client.CreateEGraph(ctx, "people", nil)
	if err != nil {
		log.Fatal(err)
	}
	if _, err := people.RunEgglog(ctx, knaster.Egglog("(function age (String) i64 :merge new)"), nil); err != nil {
		log.Fatal(err)
	}
	columns := []knaster.FactColumn{knaster.StringColumn{"ada", "ada"}, knaster.I64Column{35, 36}}
	if _, err := people.UploadFacts(ctx, "age", columns, nil); err != nil {
		log.Fatal(err)
	}
	ages, err := people.DownloadFacts(ctx, "age")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(ages.Rows, ages.Values[1].(knaster.I64Column))
	// Output: 1 [36]
}

func ExampleClient_Dispatch() {
	ctx, client := start()
	defer client.Close()
	b := program.NewBuilder(256)
	x, y, i := program.Input[float32](b, "x"), program.Output[float32](b, "y"), b.InvocationID(0)
	y.Store(i, x.Load(i).Mul(program.Parameter[float32](b, "a")))
	scale, err := b.Build()
	if err != nil {
		log.Fatal(err)
	}
	ran, err := client.Dispatch(ctx,
		[]knaster.DispatchStep{{Definition: scale, Parameters: map[string]any{"a": float32(2)}}},
		[]knaster.DispatchBuffer{
			{Name: "x", Source: knaster.Inline(knaster.Bytes([]float32{1, 2, 3}))},
			{Name: "y", Source: knaster.Zeros(12), Download: true},
		}, nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(knaster.Values[float32](ran.Outputs["y"].Data))
	// Output: [2 4 6] <nil>
}

func ExampleError() {
	ctx, client := start()
	defer client.Close()
	_, err := client.Graph("absent").Info(ctx)
	var failure *knaster.Error
	if errors.Is(err, knaster.ErrNotFound) && errors.As(err, &failure) {
		fmt.Println(failure.Code, strings.Contains(failure.Message, "absent"))
	}
	// Output: NotFound true
}

func start() (context.Context, *knaster.Client) {
	client, err := knaster.NewClientFromEnv()
	if err != nil {
		log.Fatal(err)
	}
	return context.Background(), client
}
