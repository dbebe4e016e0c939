package knaster

import (
	"context"
	"iter"
	"maps"
	"slices"

	pb "knaster.example/knaster.git/client/go/internal/knasterv1"
	"knaster.example/knaster.git/client/go/internal/wire"
)

// An EgglogProgram is commands in egglog's language. The daemon opens no path, so the program has no include, and
// brings the files that it reads.
type EgglogProgram struct {
	// Sources run in order.
	Sources []EgglogSource
	// Files has what each input command reads, by the name that it spells.
	Files map[string]string
}

// An EgglogSource has whole commands.
type EgglogSource struct {
	Text string `wire:"-"`
	// File, Line and Column are for messages, and say where the text begins. 0 stands for 1.
	File         string
	Line, Column int
}

// Egglog makes a program of one source.
func Egglog(text string) EgglogProgram { return EgglogProgram{Sources: []EgglogSource{{Text: text}}} }

// message puts all texts in one column, which unlike a string can be cut into parts.
func (p EgglogProgram) message() wire.Fields {
	var data []byte
	inline := func(text string) wire.Fields {
		data = append(data, text...)
		return wire.Fields{"inline_bytes": new(len(text))}
	}
	var sources, files []wire.Merged
	for _, source := range p.Sources {
		sources = append(sources, wire.Merged{source, inline(source.Text)})
	}
	for _, name := range slices.Sorted(maps.Keys(p.Files)) {
		files = append(files, wire.Merged{wire.Fields{"name": name}, inline(p.Files[name])})
	}
	return wire.Fields{"sources": sources, "files": files, "data": data}
}

// RunEgglogOptions are for the calls that run egglog.
type RunEgglogOptions struct {
	Change Change
	// Start, if set, is the e-graph to start from. It replaces the image.
	Start *EGraphData `wire:"egraph"`
	// DryRun drops the result, so that the image stays as it is.
	DryRun bool
	Limits Limits
	// BackOff, if set, is the scheduler. By default every iteration applies every rule.
	BackOff *BackOff `wire:"scheduler.back_off"`
	// WithProgress asks for a report of each [Iteration].
	WithProgress bool
	// WithPlans, together with WithProgress, fills [RuleProgress.Plan].
	WithPlans bool
}

// RunEgglog runs commands on the e-graph, which keeps their declarations, rules and globals for later calls. A failure
// keeps nothing, but comes with a result that has the output and the reports until then.
func (e *EGraph) RunEgglog(ctx context.Context, program EgglogProgram, options *RunEgglogOptions) (*RunResult, error) {
	return collectRun(ctx, e.client.egglogExchange(e.target(), program, options))
}

// RunEgglogEvents is [EGraph.RunEgglog], with the events as they come. Breaking out of the loop cancels the call.
func (e *EGraph) RunEgglogEvents(
	ctx context.Context, program EgglogProgram, options *RunEgglogOptions,
) iter.Seq2[Event, error] {
	return streamRun(ctx, func() *exchange { return e.client.egglogExchange(e.target(), program, options) })
}

// RunEgglog is [EGraph.RunEgglog] on an e-graph for this call alone.
func (c *Client) RunEgglog(ctx context.Context, program EgglogProgram, options *RunEgglogOptions) (*RunResult, error) {
	return collectRun(ctx, c.egglogExchange(nil, program, options))
}

// RunEgglogEvents is [EGraph.RunEgglogEvents] on an e-graph for this call alone.
func (c *Client) RunEgglogEvents(
	ctx context.Context, program EgglogProgram, options *RunEgglogOptions,
) iter.Seq2[Event, error] {
	return streamRun(ctx, func() *exchange { return c.egglogExchange(nil, program, options) })
}

func (c *Client) egglogExchange(target wire.Fields, program EgglogProgram, options *RunEgglogOptions) *exchange {
	return c.newExchange(&pb.RunEgglogRequest{}, target, program.message(), options)
}
