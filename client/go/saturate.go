package knaster

import (
	"cmp"
	"context"
	"iter"

	pb "knaster.example/knaster.git/client/go/internal/knasterv1"
	"knaster.example/knaster.git/client/go/internal/wire"
)

// SaturateOptions are for the calls that run a list of rules. Without a limit or a goal, rules that never saturate run
// until the context ends or the daemon's memory does.
type SaturateOptions struct {
	// These seven are as in [RunEgglogOptions].
	Change       Change
	Start        *EGraphData `wire:"egraph"`
	DryRun       bool
	Limits       Limits
	BackOff      *BackOff `wire:"scheduler.back_off"`
	WithProgress bool
	WithPlans    bool

	// Unions are added and united before the first iteration.
	Unions []Pair `wire:"-"`
	// Rulesets were declared in egglog, and run together with the rules. The empty name is the default one.
	Rulesets []string
	// Until stops the run as soon as it has a match.
	Until *Query `wire:"-"`
	// Extract, if set, extracts the terms at the end, or without any the e-graph's roots.
	Extract *ExtractionSettings `wire:"-"`
	// Format is that of the classes and the extraction.
	Format Format `wire:"id_format"`
}

// Saturate adds terms as the e-graph's next roots, and applies rules until nothing changes, a goal holds or a limit is
// reached. A failure keeps nothing, but comes with a result that has the reports until then.
func (e *EGraph) Saturate(
	ctx context.Context, terms []*Term, rules []Rule, options *SaturateOptions,
) (*RunResult, error) {
	return collectRun(ctx, e.client.saturateExchange(e.target(), terms, rules, options))
}

// SaturateEvents is [EGraph.Saturate], with the events as they come. Breaking out of the loop cancels the call.
func (e *EGraph) SaturateEvents(
	ctx context.Context, terms []*Term, rules []Rule, options *SaturateOptions,
) iter.Seq2[Event, error] {
	return streamRun(ctx, func() *exchange { return e.client.saturateExchange(e.target(), terms, rules, options) })
}

// Saturate is [EGraph.Saturate] on an e-graph for this call alone.
func (c *Client) Saturate(
	ctx context.Context, terms []*Term, rules []Rule, options *SaturateOptions,
) (*RunResult, error) {
	return collectRun(ctx, c.saturateExchange(nil, terms, rules, options))
}

// SaturateEvents is [EGraph.SaturateEvents] on an e-graph for this call alone.
func (c *Client) SaturateEvents(
	ctx context.Context, terms []*Term, rules []Rule, options *SaturateOptions,
) iter.Seq2[Event, error] {
	return streamRun(ctx, func() *exchange { return c.saturateExchange(nil, terms, rules, options) })
}

// Simplify gives the cheapest term that the rules prove equal to this one. It is [Client.Saturate] with an extraction
// by name, and gives [ErrNotFound] if every such term costs infinity.
func (c *Client) Simplify(
	ctx context.Context, term *Term, rules []Rule, options *SaturateOptions,
) (*Term, *RunResult, error) {
	extracting := *cmp.Or(options, &SaturateOptions{})
	extracting.Extract, extracting.Format = cmp.Or(extracting.Extract, &ExtractionSettings{}), AsNames
	result, err := c.Saturate(ctx, []*Term{term}, rules, &extracting)
	if err != nil {
		return nil, result, err
	}
	best, err := cmp.Or(result.Extraction, &Extraction{}).best()
	return best, result, err
}

func (c *Client) saturateExchange(target wire.Fields, terms []*Term, rules []Rule, options *SaturateOptions) *exchange {
	options = cmp.Or(options, &SaturateOptions{})
	problem := problemFields(terms, options.Unions, options.Until)
	fields := wire.Fields{"rules": ruleMessages(rules), "extract": options.Extract.message()}
	return c.newExchange(&pb.SaturateRequest{}, target, problem, fields, options)
}

func problemFields(terms []*Term, unions []Pair, until *Query) wire.Fields {
	var list nodeList
	fields := wire.Fields{
		"terms": list.message(wire.Fields{"roots": list.addAll(terms), "unions": list.addPairs(unions)}),
	}
	if until != nil {
		fields["until"] = until.message()
	}
	return fields
}

func ruleMessages(rules []Rule) (messages []any) {
	for _, rule := range rules {
		messages = append(messages, rule.message())
	}
	return messages
}
