package knaster

import (
	"context"

	pb "knaster.example/knaster.git/client/go/internal/knasterv1"
	"knaster.example/knaster.git/client/go/internal/wire"
)

// A Problem is a handle for a resident IFDS dataflow problem.
type Problem struct{ Image }

// Problem gives a handle for a dataflow problem.
func (c *Client) Problem(name string) *Problem { return &Problem{Image{c, name}} }

// ProblemData is an IFDS problem. Nodes are numbered through all procedures in turn. Facts are numbered within a
// procedure: the zero fact, the globals, and then its own. A column of tuples holds them back to back.
type ProblemData struct {
	GlobalCount uint32
	// Backward has facts travel against the edges.
	Backward bool
	// UnbalancedReturns and Seeds are for a solve that does not bring its own.
	UnbalancedReturns bool
	// These three have one entry for each procedure.
	NodeCounts, LocalFactCounts, Entries []uint32
	// Exits has nodes of all procedures.
	Exits []uint32
	// Edges has (from, to, function).
	Edges []uint32
	// Calls has (site, callee, return node, function in, function out).
	Calls []uint32
	// Flows has (function, from fact, to fact).
	Flows []uint32
	// Kills has (function, fact).
	Kills []uint32
	// Seeds has (node, fact).
	Seeds []uint32
	// The names are optional. Those of the globals and of the local facts go together.
	ProcedureNames, NodeNames, GlobalNames, LocalFactNames []string
}

// UploadProblem makes a dataflow problem.
func (c *Client) UploadProblem(
	ctx context.Context, name string, data *ProblemData, options *UploadOptions,
) (*Problem, *Result, error) {
	return create(ctx, c, c.Problem, name, &pb.UploadProblemRequest{}, options, wire.Fields{"problem": data})
}

// Fork copies the problem on the device.
func (p *Problem) Fork(ctx context.Context, name string, options *ForkOptions) (*Problem, *Result, error) {
	return fork(ctx, &p.Image, name, options, p.client.Problem)
}

// DownloadProblemOptions are for [Problem.Download].
type DownloadProblemOptions struct {
	OmitNames bool
}

// DownloadProblemResult is what [Problem.Download] gives.
type DownloadProblemResult struct {
	Result
	Problem ProblemData
}

// Download gives the problem as it was sent.
func (p *Problem) Download(ctx context.Context, options *DownloadProblemOptions) (*DownloadProblemResult, error) {
	return callOn[DownloadProblemResult](ctx, &p.Image, &pb.DownloadProblemRequest{}, options)
}

// NodeFacts pairs Nodes[i] with Facts[i], which is numbered or named within the node's procedure.
type NodeFacts struct {
	Nodes, Facts IDs
}

// SolveOptions are for [Problem.Solve].
type SolveOptions struct {
	// Seeds and UnbalancedReturns, if set, take the place of the problem's.
	Seeds             *NodeFacts
	UnbalancedReturns *bool
	// Nodes are those to report on, in this order. By default all are.
	Nodes *IDs
	// WithZero reports and counts the zero fact too.
	WithZero bool
	Format   Format
	// Explain has the pairs that need a witness.
	Explain NodeFacts
	// FoldCalls has a witness take one step over a call that returns.
	FoldCalls     bool
	WitnessFormat Format
	// WithoutSummaries neither reads nor keeps summaries, and so waits for no other solve.
	WithoutSummaries bool
}

// SolveResult is what [Problem.Solve] gives.
type SolveResult struct {
	Result
	Pairs NodeFacts
	// Rows has instead, with [AsBitset], a bitset of its procedure's facts for each node.
	Rows      []uint32
	PairCount uint64
	// A context is a procedure and a fact at its entry. The new ones are those that no earlier solve had finished.
	ReachedContexts, NewContexts uint64
	Witnesses                    Witnesses
}

// Witnesses are valid paths, each from a seed to a pair, back to back.
type Witnesses struct {
	// StepCounts has one for each pair that was asked about. It is 0 when the pair does not hold.
	StepCounts []uint32
	Steps      NodeFacts
	Moves      []WitnessMove
}

// A WitnessMove is how a step of a witness came from the one before it.
type WitnessMove int32

// The moves.
const (
	MoveSeed       = WitnessMove(pb.WitnessMove_WITNESS_MOVE_SEED)
	MoveEdge       = WitnessMove(pb.WitnessMove_WITNESS_MOVE_EDGE)
	MoveCall       = WitnessMove(pb.WitnessMove_WITNESS_MOVE_CALL)
	MoveReturn     = WitnessMove(pb.WitnessMove_WITNESS_MOVE_RETURN)
	MoveFoldedCall = WitnessMove(pb.WitnessMove_WITNESS_MOVE_FOLDED_CALL)
)

func (m WitnessMove) String() string { return wire.EnumName(pb.WitnessMove(m)) }

// Solve gives the facts that the seeds reach by paths on which each return matches its call.
func (p *Problem) Solve(ctx context.Context, options *SolveOptions) (*SolveResult, error) {
	return callOn[SolveResult](ctx, &p.Image, &pb.SolveRequest{}, options)
}

// ExplodeRules define a supergraph in which fact f at block b of procedure p is node
// (p*BlocksPerProc + b)*FactsPerProc + f. Each column holds its tuples back to back.
type ExplodeRules struct {
	NumProcs, BlocksPerProc, FactsPerProc uint32
	// IntraEdges has (p, source block, target block).
	IntraEdges []uint32
	// InterEdges has (source p, source block, target p, target block).
	InterEdges []uint32
	// FlowGen and FlowKill have (p, b, f).
	FlowGen, FlowKill []uint32
}

// ExplodeOptions are for [Client.Explode].
type ExplodeOptions struct {
	// Keep stores the result as a graph.
	Keep *Keep
	// OmitCSR gives only the counts.
	OmitCSR bool
}

// ExplodeResult is what [Client.Explode] gives.
type ExplodeResult struct {
	NodeCount, EdgeCount uint64
	RowPtr               []uint64
	ColIdx               []uint32
	Kept                 *ImageInfo
	Statistics           Statistics
}

// Explode builds the exploded supergraph as CSR.
func (c *Client) Explode(ctx context.Context, rules *ExplodeRules, options *ExplodeOptions) (*ExplodeResult, error) {
	return call[ExplodeResult](ctx, c, &pb.ExplodeRequest{}, options, wire.Fields{"rules": rules})
}
