package knaster

import (
	"cmp"
	"context"
	"errors"
	"slices"

	pb "knaster.example/knaster.git/client/go/internal/knasterv1"
	"knaster.example/knaster.git/client/go/internal/wire"
	"knaster.example/knaster.git/client/go/program"
)

// A DispatchStep runs one program.
type DispatchStep struct {
	// Set one of these two.
	Definition *program.Definition `wire:"program.definition"`
	Program    *Program            `wire:"-"`
	// Bindings lead from a buffer that the program declares to one of the dispatch. By default their names are equal.
	Bindings map[string]string
	// Parameters has for each a value of exactly its type: uint32, int32, uint64, float32 or bool.
	Parameters map[string]any
	// Grid counts workgroups along up to three axes. By default each element of the first output gets an invocation.
	Grid []uint32
}

// A DispatchBuffer is memory that the steps of a dispatch share.
type DispatchBuffer struct {
	Name   string
	Source BufferSource `wire:"-"`
	// Download puts the final contents in the result.
	Download bool
	// Keep makes them the buffer of this name.
	Keep string
	// These three are of the image that the buffer changes, as in [Change].
	ExpectedVersion *uint64
	Retention       Retention
	Replace         bool
}

// A BufferSource is [Inline], [Zeros], an [ImageColumn], or a [*Buffer]. That gets a new version if a step writes to it
// and Keep is empty.
type BufferSource interface {
	bufferSource(*Client) wire.Fields
}

// Inline is bytes that travel with the dispatch. [Bytes] gives those of other slices.
type Inline []byte

// Zeros is this many bytes of zeros.
type Zeros uint64

// An ImageColumn is a column of a graph, an e-graph or regions, under its name in the protos, such as "targets".
// Steps can only read it.
type ImageColumn struct {
	Image, Column string
}

func (i Inline) bufferSource(*Client) wire.Fields { return wire.Fields{"inline_bytes": new(len(i))} }

func (z Zeros) bufferSource(*Client) wire.Fields { return wire.Fields{"zero_bytes": &z} }

func (c ImageColumn) bufferSource(*Client) wire.Fields { return wire.Fields{"column": &c} }

func (b *Buffer) bufferSource(client *Client) wire.Fields {
	return wire.Fields{"resident": b.nameFor(client)}
}

// Repeat runs the steps again and again.
type Repeat struct {
	// UntilZero names a buffer. The pass after which all its bytes are zero is the last.
	UntilZero string
	// MaxPasses stops after this many, and keeps the result.
	MaxPasses *int
}

// DispatchOptions are for [Client.Dispatch].
type DispatchOptions struct {
	Repeat *Repeat
	// InPlace writes to resident buffers without first copying them. A failure then leaves them invalid.
	InPlace bool
	// LoopBudget is what the loops of one invocation may spend: 2^26 by default, and at most 2^30.
	LoopBudget *int
	// RequestID is as in [Change].
	RequestID string
}

// DispatchResult is what [Client.Dispatch] gives.
type DispatchResult struct {
	// Outputs has the buffers that were downloaded or kept, by name.
	Outputs map[string]DispatchOutput `wire:"-"`
	Passes  uint64
	// Converged is false when MaxPasses ended the passes and the flag did not.
	Converged  bool
	Statistics Statistics
}

// A DispatchOutput is what became of a buffer.
type DispatchOutput struct {
	// Data has the contents, if they were asked for. [Values] reads them as another slice.
	Data []byte `wire:"-"`
	// Kept is the image that the buffer changed or made.
	Kept *ImageInfo
}

// Dispatch runs a sequence of programs over named buffers.
func (c *Client) Dispatch(
	ctx context.Context, steps []DispatchStep, buffers []DispatchBuffer, options *DispatchOptions,
) (*DispatchResult, error) {
	x := c.newExchange(&pb.DispatchRequest{}, options, c.stepFields(steps), c.bufferFields(buffers))
	x.changes = slices.ContainsFunc(buffers, func(buffer DispatchBuffer) bool { return buffer.mayChangeImage(steps) })
	reply, err := x.run(ctx)
	result, err := decode[DispatchResult](reply, err)
	if err != nil {
		return nil, err
	}
	if result.Outputs, err = outputsOf(reply.(*pb.DispatchResponse)); err != nil {
		return nil, err
	}
	return result, nil
}

func (c *Client) stepFields(steps []DispatchStep) wire.Fields {
	messages := make([]any, len(steps))
	for i, step := range steps {
		switch {
		case (step.Definition == nil) == (step.Program == nil):
			messages[i] = errors.New("set one of Definition and Program")
		case step.Program != nil:
			messages[i] = wire.Merged{step, wire.Fields{"program.image": step.Program.nameFor(c)}}
		default:
			messages[i] = step
		}
	}
	return wire.Fields{"steps": messages}
}

func (c *Client) bufferFields(buffers []DispatchBuffer) wire.Fields {
	var data []byte
	messages := make([]any, len(buffers))
	for i, buffer := range buffers {
		if buffer.Source == nil {
			messages[i] = errors.New("the source is nil")
			continue
		}
		messages[i] = wire.Merged{buffer, buffer.Source.bufferSource(c)}
		switch inline := buffer.Source.(type) {
		// Clipped, so that the next one is not appended within the caller's memory.
		case Inline:
			data = extend(data, slices.Clip(inline))
		case *Inline:
			data = extend(data, slices.Clip(*inline))
		}
	}
	return wire.Fields{"buffers": messages, "data": data}
}

func (b DispatchBuffer) mayChangeImage(steps []DispatchStep) bool {
	if _, isResident := b.Source.(*Buffer); b.Keep != "" || !isResident {
		return b.Keep != ""
	}
	return slices.ContainsFunc(steps, func(step DispatchStep) bool { return step.mayWrite(b.Name) })
}

// mayWrite must assume that a resident program does.
func (s DispatchStep) mayWrite(buffer string) bool {
	return s.Definition == nil || slices.ContainsFunc(s.Definition.Buffers, func(d program.BufferDeclaration) bool {
		return d.Access != program.ReadOnly && cmp.Or(s.Bindings[d.Name], d.Name) == buffer
	})
}

func outputsOf(reply *pb.DispatchResponse) (map[string]DispatchOutput, error) {
	outputs := map[string]DispatchOutput{}
	data := reply.Data
	for _, message := range reply.Outputs {
		output, err := decode[DispatchOutput](message, nil)
		if err != nil {
			return nil, err
		}
		if size := message.GetDownloadedBytes(); size > uint64(len(data)) {
			return nil, dataLossf("the reply announced %d bytes of %q but had %d", size, message.Name, len(data))
		} else if size > 0 {
			output.Data, data = data[:size:size], data[size:]
		}
		outputs[message.Name] = *output
	}
	return outputs, nil
}
