package knaster_test

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"testing"

	knaster "knaster.example/knaster.git/client/go"
	pb "knaster.example/knaster.git/client/go/internal/knasterv1"
)

func newEGraph(t *testing.T) *knaster.EGraph {
	return made(newClient(t).CreateEGraph(t.Context(), "e", nil))(t)
}

func TestOnlyARequestMakesOrEmptiesAnEGraph(t *testing.T) {
	client, ctx, program := newClient(t), t.Context(), knaster.Egglog("(datatype E (A)) (A)")
	fails(t, errorOf(client.EGraph("e").RunEgglog(ctx, program, nil)), knaster.ErrNotFound, "")
	options := &knaster.UploadOptions{}
	egraph := made(client.CreateEGraph(ctx, "e", options))(t)
	must(egraph.RunEgglog(ctx, program, nil))(t)
	fails(t, errorOf(client.CreateEGraph(ctx, "e", nil)), knaster.ErrAborted, "")
	equal(t, must(egraph.Info(ctx))(t).EGraph.Rows, 1)

	options.Change.Replace = true
	_, emptied, err := client.CreateEGraph(ctx, "e", options)
	check(t, err)
	equal(t, []uint64{emptied.Image.EGraph.Rows, emptied.Image.ReplacedVersion}, []uint64{0, 2})
}

func TestEventsEndWithTheResult(t *testing.T) {
	program := knaster.Egglog(`(relation R (i64)) (R 1) (rule ((R 1)) ((R 2))) (run 1) (print-size R)`)
	options := &knaster.RunEgglogOptions{WithProgress: true}
	events := must(collect(newEGraph(t).RunEgglogEvents(t.Context(), program, options)))(t)
	equal(t, len(events), 3)
	equal(t, events[0].Iteration.Number, 1)
	equal(t, *events[1].Output, knaster.Output{Text: "2\n"})
	equal(t, events[2].Result.Image.Version, 2)
}

func TestBreakingOutOfEventsStopsTheRun(t *testing.T) {
	egraph := newEGraph(t)
	x := knaster.Var("x")
	grow := knaster.Rule{
		Query:     knaster.Query{Terms: []*knaster.Term{knaster.Op("s", x)}},
		Additions: []*knaster.Term{knaster.Op("s", knaster.Op("s", x))},
	}
	terms, options := []*knaster.Term{knaster.Op("s", knaster.Op("z"))}, &knaster.SaturateOptions{WithProgress: true}
	for event, err := range egraph.SaturateEvents(t.Context(), terms, []knaster.Rule{grow}, options) {
		check(t, err)
		if event.Iteration.Number >= 3 {
			break
		}
	}
	awaitJobs(t, egraph.Client(), 0)
	equal(t, must(egraph.Info(t.Context()))(t).Version, 1)
}

func TestBreakingOutAtOutputStopsTheRun(t *testing.T) {
	egraph, program := newEGraph(t), knaster.Egglog("(extract 1)"+endless.Sources[0].Text)
	for event, err := range egraph.RunEgglogEvents(t.Context(), program, nil) {
		check(t, err)
		equal(t, event.Output.Text, "1\n")
		break
	}
	awaitJobs(t, egraph.Client(), 0)
	equal(t, must(egraph.Info(t.Context()))(t).Version, 1)
}

func TestFilesSayWhetherTheyAreReplaced(t *testing.T) {
	program := knaster.Egglog(`(relation R (i64)) (R 7) (output "log" 1) (output "log" 2)
		(output "table" 3) (print-function R :mode csv :file "table")`)
	files := must(newClient(t).RunEgglog(t.Context(), program, nil))(t).Files
	equal(t, files["log"], knaster.Output{Text: "1\n2\n", File: "log"})
	equal(t, files["table"].Replace && !strings.Contains(files["table"].Text, "3"), true)
}

func TestManyMatchesComeWholeOrOneByOne(t *testing.T) {
	const count = 60_000
	var table strings.Builder
	for i := range count {
		fmt.Fprintf(&table, "%d\tthe text of row %d\n", -i, -i)
	}
	program := knaster.Egglog(`(relation R (i64 String)) (input R "rows")`)
	program.Files = map[string]string{"rows": table.String()}
	egraph, ctx, facts := newEGraph(t), t.Context(), knaster.Facts("(R n text)")
	must(egraph.RunEgglog(ctx, program, nil))(t)

	for asText, format := range map[bool]string{false: "the text of row %d", true: `"the text of row %s"`} {
		options := &knaster.SearchOptions{AsText: asText}
		matches := slices.Collect(must(egraph.Search(ctx, facts, options))(t).Matches())
		equal(t, len(matches), count)
		for _, match := range matches {
			equal[any](t, match.Get("text"), fmt.Sprintf(format, match.Get("n")))
		}
		equal(t, matches[0].Get("unknown"), nil)
		equal(t, must(collect(egraph.SearchMatches(ctx, facts, options)))(t), matches)
	}
}

func TestTermIsAPattern(t *testing.T) {
	data := &knaster.EGraphData{
		Rows: knaster.Rows{
			EClass: []uint32{3, 8}, Op: []uint32{0, 1}, ChildrenLen: []uint32{0, 1}, Children: []uint32{3},
		},
		OpNames: []string{"a", "f"},
	}
	pattern := knaster.Op("f", knaster.Var("x"))
	matches := must(collect(newClient(t).SearchMatches(t.Context(), data, pattern, nil)))(t)
	equal(t, len(matches), 1)
	equal(t, matches[0].Values, []any{uint32(8), uint32(3)})
}

func TestLiteralsPrintAsTheDaemonPrintsThem(t *testing.T) {
	egraph, ctx := newEGraph(t), t.Context()
	must(egraph.RunEgglog(ctx, knaster.Egglog("(datatype E (All i64 f64 f64 f64 f64 bool String))"), nil))(t)
	term := knaster.Op("All",
		knaster.Int(math.MinInt64), knaster.Float(2), knaster.Float(-0.25), knaster.Float(1e22),
		knaster.Float(math.Copysign(0, -1)), knaster.Bool(false), knaster.String("\t"+`"é\`))
	options := &knaster.SaturateOptions{Extract: &knaster.ExtractionSettings{}, Format: knaster.AsNames}
	ran := must(egraph.Saturate(ctx, []*knaster.Term{term}, nil, options))(t)
	extracted := must(ran.Extraction.Terms())(t)[0]
	equal(t, extracted.String(), `(All -9223372036854775808 2.0 -0.25 10000000000000000000000 -0.0 false "`+"\t"+`\"é\\")`)
	equal(t, term.String(), extracted.String())
	equal(t, []bool{extracted.IsLiteral(), extracted.Arguments()[0].IsLiteral()}, []bool{false, true})
}

func TestSharedSubtermsTravelOnce(t *testing.T) {
	client, watcher := tappedClient(t)
	term := knaster.Op("leaf")
	for range 40 {
		term = knaster.Op("pair", term, term)
	}
	best, ran, err := client.Simplify(t.Context(), term, nil, nil)
	check(t, err)
	equal(t, len(watcher.sent[0].(*pb.SaturateRequest).Terms.Nodes), 41)
	equal(t, ran.Extraction.Costs, []float64{1<<41 - 1})
	equal(t, best.Arguments()[0] == best.Arguments()[1], true)
	equal(t, strings.HasSuffix(best.String(), "..."), true)
	equal(t, errorOf(best.WriteTo(brokenPipe{})), io.ErrClosedPipe)
}

func TestDeepTermComesBack(t *testing.T) {
	const depth = 20_000
	term := knaster.Op("z")
	for range depth {
		term = knaster.Op("s", term)
	}
	best, _, err := newClient(t).Simplify(t.Context(), term, nil, nil)
	check(t, err)
	equal(t, best.String(), strings.Repeat("(s ", depth)+"(z)"+strings.Repeat(")", depth))
}

func TestRootWithoutATerm(t *testing.T) {
	client, ctx := newClient(t), t.Context()
	never := &knaster.ExtractionSettings{OpCosts: map[string]float64{"a": math.Inf(1)}}
	options := &knaster.SaturateOptions{Extract: never}
	fails(t, errorOf(client.Simplify(ctx, knaster.Op("a"), nil, options)), knaster.ErrNotFound, "finite cost")
	equal(t, options.Format, knaster.AsNumbers)

	roots := []*knaster.Term{knaster.Op("a"), knaster.Op("b")}
	terms := must(must(client.Saturate(ctx, roots, nil, options))(t).Extraction.Terms())(t)
	equal(t, fmt.Sprint(terms), "[<nil> (1)]")

	never.OmitTerms = true
	costs := must(client.Saturate(ctx, roots, nil, options))(t).Extraction
	fails(t, errorOf(costs.Terms()), knaster.ErrInvalidArgument, "OmitTerms")
}
