package knaster

import (
	"context"
	"errors"
	"iter"
	"time"

	"google.golang.org/protobuf/proto"

	pb "knaster.example/knaster.git/client/go/internal/knasterv1"
	"knaster.example/knaster.git/client/go/internal/wire"
)

// A Pattern is a [*Term], a [Query] or [Facts].
type Pattern interface {
	pattern() wire.Fields
}

// Facts are a pattern in egglog's language, as in (= sum (Add a (Num n))) (> n 0).
type Facts string

func (t *Term) pattern() wire.Fields { return Query{Terms: []*Term{t}}.pattern() }

func (q Query) pattern() wire.Fields { return wire.Fields{"pattern": q.message()} }

func (f Facts) pattern() wire.Fields { return wire.Fields{"text": f} }

// SearchOptions are for the calls that search.
type SearchOptions struct {
	MaxMatches *int
	// These two are as in [Limits].
	MaxMemoryBytes *int           `wire:"limits.max_memory_bytes"`
	MaxTime        *time.Duration `wire:"limits.max_seconds"`
	// AsText makes every value a string: the name of a class, or a literal as egglog prints it.
	AsText bool
}

// SearchResult is what a Search gives.
type SearchResult struct {
	Result
	// Columns has the value of each fact that is a table's row, as of each of a query's Terms, and then the variables.
	Columns    []MatchColumn
	MatchCount uint64 `wire:"matches"`
	StopReason StopReason

	table matchTable
}

// Matches gives the matches, which come in the same order on every device.
func (r *SearchResult) Matches() iter.Seq[Match] {
	return func(yield func(Match) bool) {
		for table := r.table; table.hasMatch() && yield(table.takeMatch()); {
		}
	}
}

// Search finds the matches of a pattern in the e-graph's congruence closure, and changes nothing.
func (e *EGraph) Search(ctx context.Context, pattern Pattern, options *SearchOptions) (*SearchResult, error) {
	return collectMatches(ctx, e.client.searchExchange(e.target(), pattern, options))
}

// SearchMatches gives the matches as they come. Breaking out of the loop cancels the call. Only [EGraph.Search] says
// whether a limit cut them short.
func (e *EGraph) SearchMatches(ctx context.Context, pattern Pattern, options *SearchOptions) iter.Seq2[Match, error] {
	return streamMatches(ctx, func() *exchange { return e.client.searchExchange(e.target(), pattern, options) })
}

// Search is [EGraph.Search] on an e-graph for this call alone.
func (c *Client) Search(
	ctx context.Context, data *EGraphData, pattern Pattern, options *SearchOptions,
) (*SearchResult, error) {
	return collectMatches(ctx, c.searchExchange(wire.Fields{"egraph": data}, pattern, options))
}

// SearchMatches is [EGraph.SearchMatches] on an e-graph for this call alone.
func (c *Client) SearchMatches(
	ctx context.Context, data *EGraphData, pattern Pattern, options *SearchOptions,
) iter.Seq2[Match, error] {
	target := wire.Fields{"egraph": data}
	return streamMatches(ctx, func() *exchange { return c.searchExchange(target, pattern, options) })
}

func (c *Client) searchExchange(target wire.Fields, pattern Pattern, options *SearchOptions) *exchange {
	fields := wire.Fields{"pattern": errors.New("the pattern is nil")}
	if pattern != nil {
		fields = pattern.pattern()
	}
	return c.newExchange(&pb.SearchRequest{}, target, fields, options)
}

func collectMatches(ctx context.Context, x *exchange) (*SearchResult, error) {
	reply, err := x.run(ctx)
	result, err := decode[SearchResult](reply, err)
	if err != nil {
		return nil, err
	}
	if err := result.table.take(reply); err != nil {
		return nil, err
	}
	if err := result.table.checkComplete(); err != nil {
		return nil, err
	}
	return result, nil
}

func streamMatches(ctx context.Context, newExchange func() *exchange) iter.Seq2[Match, error] {
	return iterate(func(emit func(Match) error) error {
		var table matchTable
		x := newExchange()
		x.onAttempt = func() { table = matchTable{} }
		x.onPart = func(part proto.Message) error {
			err := table.take(part)
			for err == nil && table.hasMatch() {
				x.handedOver = true
				err = emit(table.takeMatch())
			}
			return err
		}
		if _, err := x.run(ctx); err != nil {
			return err
		}
		return table.checkComplete()
	})
}
