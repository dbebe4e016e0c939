package knaster

import (
	"context"
	"errors"

	pb "knaster.example/knaster.git/client/go/internal/knasterv1"
	"knaster.example/knaster.git/client/go/internal/wire"
)

// A NodeSet is [IDs] in any order, a [Bitset] with a word for every 32 nodes, or a [*Buffer] that holds such a bitset.
type NodeSet interface {
	nodeSet(*Client) any
}

func (ids IDs) nodeSet(*Client) any { return wire.Fields{"ids": &ids} }

func (b Bitset) nodeSet(*Client) any { return wire.Fields{"bitset": b} }

func (b *Buffer) nodeSet(client *Client) any { return wire.Fields{"buffer": b.nameFor(client)} }

func (g *Graph) nodeSet(field string, nodes NodeSet) wire.Fields {
	if nodes == nil {
		return wire.Fields{field: errors.New("the set is nil")}
	}
	return wire.Fields{field: nodes.nodeSet(g.client)}
}

// An EdgeFilter passes the edges whose kind shares a bit with AllowMask, or has one that AllowNames lists. Without a
// filter, all pass.
type EdgeFilter struct {
	AllowMask  uint32
	AllowNames []string
}

// A StepMethod is how a step was computed. Both give the same answer.
type StepMethod int32

// The methods.
const (
	StepPush = StepMethod(pb.StepMethod_STEP_METHOD_PUSH)
	StepPull = StepMethod(pb.StepMethod_STEP_METHOD_PULL)
)

func (m StepMethod) String() string { return wire.EnumName(pb.StepMethod(m)) }

// StepOptions are for [Graph.Step].
type StepOptions struct {
	Filter *EdgeFilter
	// DenseThresholdPct pulls when the frontier has at least this share of the nodes. By default edge counts decide.
	DenseThresholdPct *int
	Format            Format
	// Keep stores the result as a bitset in a buffer, which may be the frontier's.
	Keep *Keep
	// Accumulate unites the result with what that buffer holds.
	Accumulate bool
}

// StepResult is what [Graph.Step] gives. The format says which of Nodes and Bitset is filled.
type StepResult struct {
	Result
	Nodes     IDs    `wire:"nodes.ids"`
	Bitset    Bitset `wire:"nodes.bitset"`
	NodeCount uint64
	Method    StepMethod
	Kept      *ImageInfo
}

// Step gives the targets of the passing edges that leave a frontier: one hop, with no visited set.
func (g *Graph) Step(ctx context.Context, frontier NodeSet, options *StepOptions) (*StepResult, error) {
	return callOn[StepResult](ctx, &g.Image, &pb.StepRequest{}, options, g.nodeSet("frontier", frontier))
}

// ReachOptions are for [Graph.Reach].
type ReachOptions struct {
	Filter *EdgeFilter
	// Backward follows edges from target to source.
	Backward   bool
	MaxDepth   *int
	WithDepths bool
	// MatchedCalls follows only paths on which each return matches its call. They have no depths.
	MatchedCalls bool
	Format       Format
	// Keep stores the result as a bitset in a buffer.
	Keep *Keep
}

// ReachResult is what [Graph.Reach] gives. The format says which of Nodes and Bitset is filled.
type ReachResult struct {
	Result
	Nodes     IDs    `wire:"nodes.ids"`
	Bitset    Bitset `wire:"nodes.bitset"`
	NodeCount uint64
	// Depths has one for each reached node, in ascending order of id.
	Depths   []uint32
	MaxDepth uint32
	Kept     *ImageInfo
}

// Reach gives the nodes that the sources lead to, and the sources themselves.
func (g *Graph) Reach(ctx context.Context, sources NodeSet, options *ReachOptions) (*ReachResult, error) {
	return callOn[ReachResult](ctx, &g.Image, &pb.ReachRequest{}, options, g.nodeSet("sources", sources))
}

// FindPathOptions are for [Graph.FindPath].
type FindPathOptions struct {
	Filter *EdgeFilter
	Format Format `wire:"id_format"`
}

// FindPathResult is what [Graph.FindPath] gives.
type FindPathResult struct {
	Result
	Found bool
	Nodes IDs
}

// FindPath gives a shortest path from a source to the target, which is exactly one node.
func (g *Graph) FindPath(
	ctx context.Context, sources NodeSet, target IDs, options *FindPathOptions,
) (*FindPathResult, error) {
	return callOn[FindPathResult](
		ctx, &g.Image, &pb.FindPathRequest{}, options, g.nodeSet("sources", sources), wire.Fields{"target": target})
}

// BatchReachOptions are for [Graph.BatchReach].
type BatchReachOptions struct {
	// SourceOffsets, if any, start search i from the sources between offsets i and i + 1.
	SourceOffsets []uint64
	// These four are as in [ReachOptions].
	Filter       *EdgeFilter
	Backward     bool
	MaxDepth     *int
	MatchedCalls bool
	// Sinks are the nodes that the result is about, in its order. By default it is about all.
	Sinks  *IDs
	Format Format
}

// BatchReachResult is what [Graph.BatchReach] gives.
type BatchReachResult struct {
	Result
	// Counts says how many of the sinks each search reaches.
	Counts []uint64
	// Nodes has the sinks that the first search reaches, then those of the second, and so on.
	Nodes IDs
	// Table has instead, with [AsBitset], a bitset of the sinks for each search. All have the same number of words.
	Table []uint32
}

// BatchReach runs an independent search from each source. They share their passes over the graph.
func (g *Graph) BatchReach(ctx context.Context, sources IDs, options *BatchReachOptions) (*BatchReachResult, error) {
	return callOn[BatchReachResult](ctx, &g.Image, &pb.BatchReachRequest{}, options, wire.Fields{"sources": &sources})
}
