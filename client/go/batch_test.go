package knaster_test

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	knaster "knaster.example/knaster.git/client/go"
)

var timesOne = []knaster.Rule{knaster.Rewrite("", knaster.Op("*", knaster.Var("x"), knaster.Int(1)), knaster.Var("x"))}

func problemOf(terms ...*knaster.Term) knaster.BatchProblem {
	return knaster.BatchProblem{Terms: terms}
}

func TestBatchProblemGetsWhatSaturateGivesIt(t *testing.T) {
	client, ctx := newClient(t), t.Context()
	a, b := knaster.Op("a"), knaster.Op("b")
	product := knaster.Op("*", knaster.Op("f", a), knaster.Int(1))
	problems := []knaster.BatchProblem{
		problemOf(product, b),
		{Terms: []*knaster.Term{product}, Unions: []knaster.Pair{{knaster.Op("f", a), b}}},
		{Terms: []*knaster.Term{product}, Until: &knaster.Query{Terms: []*knaster.Term{a}}},
		{Terms: []*knaster.Term{product}, Limits: knaster.Limits{MaxIterations: new(0)}},
	}
	batch := must(client.SaturateBatch(ctx, problems, timesOne, nil))(t)
	equal(t, len(batch.Results), len(problems))
	for i, problem := range problems {
		alone := must(client.Saturate(ctx, problem.Terms, timesOne, &knaster.SaturateOptions{
			Unions: problem.Unions, Until: problem.Until, Limits: problem.Limits,
			Extract: &knaster.ExtractionSettings{}, Format: knaster.AsNames,
		}))(t)
		equal(t, batch.Results[i], knaster.BatchResult{Summary: alone.Summary, Extraction: *alone.Extraction})
	}
}

func TestBatchProblemWithoutATerm(t *testing.T) {
	a, b := knaster.Op("a"), knaster.Op("b")
	options := &knaster.SaturateBatchOptions{
		Extract: knaster.ExtractionSettings{OpCosts: map[string]float64{"a": math.Inf(1)}, Variants: 2},
	}
	problems := []knaster.BatchProblem{{}, problemOf(a, b), problemOf(b, a)}
	results := must(newClient(t).SaturateBatch(t.Context(), problems, nil, options))(t).Results
	for _, result := range results[:2] {
		check(t, result.Err)
		fails(t, errorOf(result.Best()), knaster.ErrNotFound, "finite cost")
	}
	equal(t, must(results[2].Best())(t).String(), "(b)")
}

func TestMistakesFailTheBatch(t *testing.T) {
	client, ctx := newClient(t), t.Context()
	problems := []knaster.BatchProblem{{}, problemOf(nil)}
	fails(t, errorOf(client.SaturateBatch(ctx, problems, nil, nil)), knaster.ErrInvalidArgument, "problems[1].terms")
	fails(t, errorOf(client.EGraph("absent").SaturateBatch(ctx, nil, nil, nil)), knaster.ErrNotFound, "absent")
	fails(t, errorOf(client.EGraph("").SaturateBatch(ctx, nil, nil, nil)), knaster.ErrInvalidArgument, "empty")
}

func TestBatchSpansSeveralPartsEachWay(t *testing.T) {
	const count, failing = 300, 150
	name := func(i int) string { return fmt.Sprint(i, ":", strings.Repeat("x", 20_000)) }
	var problems []knaster.BatchProblem
	for i := range count {
		problems = append(problems, problemOf(knaster.Op("*", knaster.Op(name(i)), knaster.Int(1))))
	}
	problems[failing].Limits.MaxTime = new(-time.Second)

	client, watcher := tappedClient(t)
	received := 0
	watcher.onReceive = func(int, proto.Message) error {
		received++
		return nil
	}
	results := must(client.SaturateBatch(t.Context(), problems, timesOne, nil))(t).Results
	equal(t, []bool{len(watcher.sent) > 4, received > 4}, []bool{true, true})
	equal(t, len(results), count)
	for i, result := range results {
		if i == failing {
			equal[error](t, fails(t, errorOf(result.Best()), knaster.ErrInvalidArgument, "max_seconds"), result.Err)
		} else {
			equal(t, must(result.Best())(t).Name(), name(i))
		}
	}
}
