package knaster

import (
	"context"
	"errors"
	"iter"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	pb "knaster.example/knaster.git/client/go/internal/knasterv1"
	"knaster.example/knaster.git/client/go/internal/wire"
)

// Limits cut only rules, and hold for the whole call. To reach one is no error: the e-graph is kept, congruent, and
// [Summary.StopReason] names the limit.
type Limits struct {
	MaxRows        *int
	MaxMemoryBytes *int
	// MaxTime leaves out the time in the queue.
	MaxTime       *time.Duration `wire:"max_seconds"`
	MaxIterations *int
}

// BackOff is the scheduler under which a rule with more than MatchLimit new matches sits out for BanLength iterations.
// They are 1000 and 5 by default, and each ban doubles both.
type BackOff struct {
	MatchLimit, BanLength *int
}

// A StopReason is why a run or a search ended.
type StopReason int32

const (
	// StopCompleted is a search that found every match, or a program that ran to its end.
	StopCompleted = StopReason(pb.StopReason_STOP_REASON_COMPLETED)
	// StopSaturated means that the last iteration changed nothing.
	StopSaturated = StopReason(pb.StopReason_STOP_REASON_SATURATED)
	// StopGoal means that [SaturateOptions.Until], or a program's last :until, has a match.
	StopGoal = StopReason(pb.StopReason_STOP_REASON_GOAL)

	StopRowLimit       = StopReason(pb.StopReason_STOP_REASON_ROW_LIMIT)
	StopMemoryLimit    = StopReason(pb.StopReason_STOP_REASON_MEMORY_LIMIT)
	StopTimeLimit      = StopReason(pb.StopReason_STOP_REASON_TIME_LIMIT)
	StopIterationLimit = StopReason(pb.StopReason_STOP_REASON_ITERATION_LIMIT)
	StopMatchLimit     = StopReason(pb.StopReason_STOP_REASON_MATCH_LIMIT)
)

func (r StopReason) String() string { return wire.EnumName(pb.StopReason(r)) }

// A Summary says how a run ended.
type Summary struct {
	StopReason                StopReason
	Iterations, Rows, Classes uint64
	// StoppedAt is where the command that reached a limit begins, as FILE:LINE:COLUMN.
	StoppedAt string
}

// Output is text that an egglog program prints. Its pieces may begin and end between any two characters.
type Output struct {
	Text string
	// File is empty for standard output. The SDK writes no file, so check the name before you do.
	File string
	// Replace means that the file is to be emptied first. Otherwise the text goes at its end.
	Replace bool
}

// An Iteration reports on one that has ended. For a slow reader, one report sums up several. One of thousands of rules
// is continued in further reports with the same Number.
type Iteration struct {
	// Number counts from 1, through the whole call.
	Number        uint64 `wire:"iteration"`
	Ruleset       string
	Rows, Classes uint64
	Time          time.Duration `wire:"seconds"`
	// MatchTime, which includes applying, and RebuildTime are parts of Time.
	MatchTime   time.Duration `wire:"match_seconds"`
	RebuildTime time.Duration `wire:"rebuild_seconds"`
	Rules       []RuleProgress
}

// RuleProgress is a rule's share of an iteration.
type RuleProgress struct {
	Name    string
	Matches uint64
	Time    time.Duration `wire:"seconds"`
	// Banned means that [BackOff] kept it out.
	Banned bool
	// Plan is filled on request. A rule that had nothing new to look at may have none.
	Plan []PlanPass
}

// An Event is something that a run did. One field is set, and later releases add fields.
type Event struct {
	Output    *Output
	Iteration *Iteration `wire:"progress"`
	// Result is the last event of a run that succeeds. It does not repeat the others.
	Result *RunResult `wire:"-"`
}

// RunResult is what RunEgglog and Saturate give.
type RunResult struct {
	// Result has an image without a name unless the e-graph was kept.
	Result
	Summary Summary
	// Output is what an egglog program printed.
	Output string `wire:"-"`
	// Files has, by name, all that it wrote to each file.
	Files map[string]Output `wire:"-"`
	// Iterations is filled on request.
	Iterations []Iteration `wire:"-"`
	// Classes has the representative of each term that Saturate added.
	Classes IDs `wire:"-"`
	// Extraction is what [SaturateOptions.Extract] asks for.
	Extraction *Extraction `wire:"-"`
}

// target names the image in a call that, without a name, would silently work on an e-graph of its own.
func (e *EGraph) target() wire.Fields {
	if e.name == "" {
		return wire.Fields{"name": errors.New("the handle's name is empty")}
	}
	return wire.Fields{"name": e.name}
}

// runRules hands over the events as they come.
func runRules(ctx context.Context, x *exchange, take func(Event) error) (*RunResult, error) {
	x.onPart = func(part proto.Message) error {
		for _, message := range takeEvents(part) {
			event, err := decode[Event](message, nil)
			if err == nil && *event != (Event{}) {
				err = take(*event)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
	reply, err := x.run(ctx)
	result, err := decode[RunResult](reply, err)
	if _, isSaturate := reply.(*pb.SaturateResponse); err != nil || !isSaturate {
		return result, err
	}
	rest, err := decode[struct {
		Classes    IDs
		Extraction *Extraction
	}](packCosts(reply), nil)
	if err != nil {
		return nil, err
	}
	result.Classes, result.Extraction = rest.Classes, rest.Extraction
	return result, nil
}

func takeEvents(part proto.Message) (events []*pb.SaturationEvent) {
	switch part := part.(type) {
	case *pb.RunEgglogResponse:
		events, part.Events = part.Events, nil
	case *pb.SaturateResponse:
		events, part.Events = part.Events, nil
	}
	return events
}

// streamRun takes a function, since each loop over the iterator is a call of its own.
func streamRun(ctx context.Context, newExchange func() *exchange) iter.Seq2[Event, error] {
	return iterate(func(emit func(Event) error) error {
		x := newExchange()
		result, err := runRules(ctx, x, func(event Event) error {
			x.handedOver = true
			return emit(event)
		})
		if err != nil {
			return err
		}
		return emit(Event{Result: result})
	})
}

// collectRun gives the events in the result, and does so even with an error.
func collectRun(ctx context.Context, x *exchange) (*RunResult, error) {
	var seen transcript
	x.onAttempt = func() { seen = transcript{files: map[string]*transcribedFile{}} }
	result, err := runRules(ctx, x, seen.add)
	if err != nil {
		result = &RunResult{}
	}
	result.Iterations = seen.iterations
	for name, file := range seen.files {
		if name == "" {
			result.Output = file.text.String()
			continue
		}
		if result.Files == nil {
			result.Files = map[string]Output{}
		}
		result.Files[name] = Output{Text: file.text.String(), File: name, Replace: file.replace}
	}
	return result, err
}

type transcript struct {
	iterations []Iteration
	// Standard output has the empty name.
	files map[string]*transcribedFile
}

type transcribedFile struct {
	text    strings.Builder
	replace bool
}

func (t *transcript) add(event Event) error {
	if event.Iteration != nil {
		t.iterations = append(t.iterations, *event.Iteration)
	}
	if output := event.Output; output != nil {
		if t.files[output.File] == nil || output.Replace {
			t.files[output.File] = &transcribedFile{replace: output.Replace}
		}
		t.files[output.File].text.WriteString(output.Text)
	}
	return nil
}
