package knaster

import (
	"context"
	"maps"
	"math"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"

	pb "knaster.example/knaster.git/client/go/internal/knasterv1"
	"knaster.example/knaster.git/client/go/internal/wire"
)

// A CostModel says what an extraction minimises.
type CostModel int32

const (
	// TreeCost counts a subterm each time that it occurs. It is the default, and the result is optimal.
	TreeCost CostModel = 0
	// DAGCost counts each chosen class once, for all roots together. The result is a heuristic's.
	DAGCost = CostModel(pb.CostModel_COST_MODEL_DAG)
)

// ExtractionSettings say which terms are the best.
type ExtractionSettings struct {
	Model CostModel
	// OpCosts and OpNumberCosts give the cost of every row of an op. Any other row costs what egglog declared, or else
	// its [Rows.Cost], or else 1.
	OpCosts       map[string]float64 `wire:"-"`
	OpNumberCosts map[uint32]float64 `wire:"-"`
	// Variants, if not 0, gives each root up to this many terms, cheapest first. It is only for [TreeCost].
	Variants int
	// OmitTerms gives only the costs.
	OmitTerms bool
}

func (s *ExtractionSettings) message() any {
	if s == nil {
		return nil
	}
	var costs []wire.Fields
	for _, name := range slices.Sorted(maps.Keys(s.OpCosts)) {
		costs = append(costs, wire.Fields{"name": &name, "cost": s.OpCosts[name]})
	}
	for _, number := range slices.Sorted(maps.Keys(s.OpNumberCosts)) {
		costs = append(costs, wire.Fields{"number": &number, "cost": s.OpNumberCosts[number]})
	}
	return wire.Merged{s, wire.Fields{"op_costs": costs}}
}

// ExtractOptions are for [EGraph.Extract] and [Client.Extract].
type ExtractOptions struct {
	// Roots are by default the e-graph's own, which include egglog's globals.
	Roots    *IDs
	Settings ExtractionSettings `wire:"-"`
	// Format must be [AsNames] for terms that have the names of their ops.
	Format Format `wire:"id_format"`
}

// ExtractResult is what an Extract gives.
type ExtractResult struct {
	Result
	Extraction Extraction
}

// Extract gives the cheapest terms, and changes nothing.
func (e *EGraph) Extract(ctx context.Context, options *ExtractOptions) (*ExtractResult, error) {
	return extract(ctx, e.client, e.target(), options)
}

// Extract is [EGraph.Extract] on an e-graph for this call alone.
func (c *Client) Extract(ctx context.Context, data *EGraphData, options *ExtractOptions) (*ExtractResult, error) {
	return extract(ctx, c, wire.Fields{"egraph": data}, options)
}

func extract(ctx context.Context, client *Client, target wire.Fields, options *ExtractOptions) (*ExtractResult, error) {
	settings := wire.Fields{}
	if options != nil {
		settings["options"] = options.Settings.message()
	}
	reply, err := client.newExchange(&pb.ExtractRequest{}, target, options, settings).run(ctx)
	return decode[ExtractResult](packCosts(reply), err)
}

// packCosts undoes that costs come as a list when ids come as names.
func packCosts(reply proto.Message) proto.Message {
	if holder, ok := reply.(interface{ GetExtraction() *pb.Extraction }); ok {
		if extraction := holder.GetExtraction(); len(extraction.GetCostValues()) > 0 {
			extraction.Costs = Bytes(extraction.CostValues)
		}
	}
	return reply
}

// NoNode stands in [Extraction.Nodes] for a root without a term, and in [TermDAG.Op] for a literal.
const NoNode uint32 = math.MaxUint32

// An Extraction has the cheapest terms as columns. [Extraction.Terms] makes values of them.
type Extraction struct {
	Roots IDs
	// Costs has one for each root, or with variants for each term. A root without a term costs infinity.
	Costs []float64
	// Nodes has for each cost its node in the DAG, or [NoNode].
	Nodes []uint32
	// VariantCounts says, with variants, how many each root has.
	VariantCounts []uint32
	// TotalCost leaves out the roots without a term.
	TotalCost float64
	DAG       TermDAG `wire:"terms"`
}

// A TermDAG has terms that share their subterms. Children come before their parents.
type TermDAG struct {
	// These three have one entry a node.
	EClass, Op  IDs
	ChildrenLen []uint32
	// Children has nodes, back to back.
	Children []uint32
	// RowNames names the chosen rows, with [AsNames] and if the image's rows have names.
	RowNames []string
	// LiteralNodes are the nodes that are literals, and Literals their texts.
	LiteralNodes []uint32
	Literals     []string
}

// Terms gives a term for each cost, or nil where there is none. Ops have names only with [AsNames]. A literal has only
// its text, and in a later request stands for the op that is spelled like it.
func (x *Extraction) Terms() ([]*Term, error) {
	nodes, err := x.DAG.terms()
	if err != nil {
		return nil, err
	}
	if len(x.Nodes) != len(x.Costs) {
		return nil, invalidf("the extraction has %d costs but %d nodes, as with OmitTerms", len(x.Costs), len(x.Nodes))
	}
	terms := make([]*Term, len(x.Nodes))
	for i, node := range x.Nodes {
		if node == NoNode {
			continue
		}
		if uint64(node) >= uint64(len(nodes)) {
			return nil, invalidf("Nodes[%d] is %d, but the DAG has %d nodes", i, node, len(nodes))
		}
		terms[i] = &nodes[node]
	}
	return terms, nil
}

// best gives the cheapest term of the first root.
func (x *Extraction) best() (*Term, error) {
	terms, err := x.Terms()
	if err != nil {
		return nil, err
	}
	if len(terms) == 0 || terms[0] == nil || len(x.VariantCounts) > 0 && x.VariantCounts[0] == 0 {
		return nil, errorf(codes.NotFound, "no equal term has a finite cost")
	}
	return terms[0], nil
}

func (d *TermDAG) terms() ([]Term, error) {
	nodes := make([]Term, len(d.ChildrenLen))
	if max(len(d.Op.Names), len(d.Op.Numbers)) != len(nodes) || len(d.Literals) != len(d.LiteralNodes) {
		return nil, invalidf("the columns of the DAG differ in length")
	}
	children := d.Children
	for i, count := range d.ChildrenLen {
		if len(d.Op.Names) == len(nodes) {
			nodes[i] = *Op(d.Op.Names[i])
		} else {
			nodes[i] = *OpNumber(d.Op.Numbers[i])
		}
		for range count {
			if len(children) == 0 || uint64(children[0]) >= uint64(i) {
				return nil, invalidf("a child of node %d of the DAG is missing, or does not come before it", i)
			}
			nodes[i].arguments, children = append(nodes[i].arguments, &nodes[children[0]]), children[1:]
		}
	}
	for i, node := range d.LiteralNodes {
		if uint64(node) >= uint64(len(nodes)) {
			return nil, invalidf("LiteralNodes[%d] is %d, but the DAG has %d nodes", i, node, len(nodes))
		}
		nodes[node] = Term{kind: printedLiteral, name: d.Literals[i]}
	}
	return nodes, nil
}
