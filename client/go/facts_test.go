package knaster_test

import (
	"math"
	"testing"

	knaster "knaster.example/knaster.git/client/go"
)

func TestADownloadOfFactsGoesBackUp(t *testing.T) {
	client, ctx := newClient(t), t.Context()
	egraph := made(client.CreateEGraph(ctx, "e", nil))(t)
	must(egraph.RunEgglog(ctx, knaster.Egglog("(relation R (i64 String)) (relation Copy (i64 String))"), nil))(t)
	columns := []knaster.FactColumn{knaster.I64Column{math.MinInt64 + 1}, knaster.StringColumn{"grüß"}}
	must(client.UploadFacts(ctx, "e", "R", columns, nil))(t)
	must(egraph.UploadFacts(ctx, "Copy", must(egraph.DownloadFacts(ctx, "R"))(t).Values, nil))(t)
	equal(t, must(client.DownloadFacts(ctx, "e", "Copy"))(t).Values, columns)
}

func TestBadColumnsOfFactsAreNotSent(t *testing.T) {
	egraph := newClient(t).EGraph("absent")
	for message, columns := range map[string][]knaster.FactColumn{
		"columns[1] has the length 1, but must have 2": {knaster.I64Column{1, 2}, knaster.BoolColumn{true}},
		"columns[0] is nil":                            {nil},
		"is not UTF-8":                                 {knaster.StringColumn{"\xff"}},
	} {
		fails(t, errorOf(egraph.UploadFacts(t.Context(), "R", columns, nil)), knaster.ErrInvalidArgument, message)
	}
	negative := &knaster.UploadFactsOptions{Rows: new(-1)}
	fails(t, errorOf(egraph.UploadFacts(t.Context(), "R", nil, negative)), knaster.ErrInvalidArgument, "negative")
}
