package knaster

import (
	"cmp"
	"context"

	pb "knaster.example/knaster.git/client/go/internal/knasterv1"
	"knaster.example/knaster.git/client/go/internal/wire"
)

// An EGraph is a handle for a resident e-graph. A class id stays valid after its class is merged.
type EGraph struct{ Image }

// EGraph gives a handle for an e-graph. Its calls make none: [Client.CreateEGraph] and [Client.UploadEGraph] do.
func (c *Client) EGraph(name string) *EGraph { return &EGraph{Image{c, name}} }

// EGraphData is an e-graph as columns.
type EGraphData struct {
	Rows  Rows
	Roots []uint32
	// OpNames, if any, name op 0, 1, 2 and so on.
	OpNames []string
	Classes Classes
}

// Rows are e-nodes, with one entry of each column a row.
type Rows struct {
	// EClass has class ids, which may be sparse.
	EClass []uint32
	Op     []uint32
	// ChildrenOffset says where the row's children begin. Leave it out when they lie back to back in row order.
	ChildrenOffset []uint64
	ChildrenLen    []uint32
	// Children has class ids, and a length of its own.
	Children []uint32
	// Cost, Subsumed and Names are optional. A row costs 1 by default.
	Cost     []float64
	Subsumed []bool
	Names    []string
	// Signature is a hash of op and children, which results have on request.
	Signature []uint32
}

// Classes has the names and data of classes. One that is listed here needs no row.
type Classes struct {
	// IDs may be left out for 0, 1, 2 and so on.
	IDs []uint32
	// Names and Data are optional. The daemon only stores the data.
	Names, Data []string
}

// ClassPairs pairs Left[i] with Right[i].
type ClassPairs struct {
	Left, Right IDs
}

// Rewrites say that EClass[i] becomes Representative[i].
type Rewrites struct {
	EClass, Representative IDs
}

// CreateEGraph makes an empty e-graph. A name in use gives [ErrAborted], unless the change has Replace or an
// ExpectedVersion.
func (c *Client) CreateEGraph(ctx context.Context, name string, options *UploadOptions) (*EGraph, *Result, error) {
	own := *cmp.Or(options, &UploadOptions{})
	if own.Change.ExpectedVersion == nil && !own.Change.Replace {
		own.Change.ExpectedVersion = new(uint64(0))
	}
	return c.UploadEGraph(ctx, name, &EGraphData{}, &own)
}

// UploadEGraph keeps the rows as they are, whether or not they are closed under congruence.
func (c *Client) UploadEGraph(
	ctx context.Context, name string, data *EGraphData, options *UploadOptions,
) (*EGraph, *Result, error) {
	return create(ctx, c, c.EGraph, name, &pb.UploadEGraphRequest{}, options, wire.Fields{"egraph": data})
}

// Fork copies the e-graph on the device.
func (e *EGraph) Fork(ctx context.Context, name string, options *ForkOptions) (*EGraph, *Result, error) {
	return fork(ctx, &e.Image, name, options, e.client.EGraph)
}

// DownloadEGraphOptions are for [EGraph.Download].
type DownloadEGraphOptions struct {
	WithSignatures bool
	// OmitNames leaves out the names of rows, ops and classes, and the classes' data.
	OmitNames bool
	OmitRows  bool
}

// DownloadEGraphResult is what [EGraph.Download] gives.
type DownloadEGraphResult struct {
	Result
	EGraph EGraphData
}

// Download gives the rows in upload order, with every class spelled by its representative.
func (e *EGraph) Download(ctx context.Context, options *DownloadEGraphOptions) (*DownloadEGraphResult, error) {
	return callOn[DownloadEGraphResult](ctx, &e.Image, &pb.DownloadEGraphRequest{}, options)
}

// AddRowsOptions are for [EGraph.AddRows].
type AddRowsOptions struct {
	Change Change
}

// AddRows appends rows as they are. Their roots and op names continue those of the image.
func (e *EGraph) AddRows(ctx context.Context, additions *EGraphData, options *AddRowsOptions) (*Result, error) {
	return callOn[Result](ctx, &e.Image, &pb.AddRowsRequest{}, options, wire.Fields{"additions": additions})
}

// CanonicalizeOptions are for [EGraph.Canonicalize].
type CanonicalizeOptions struct {
	Change Change
	// Additions come first, as in [EGraph.AddRows], and then the Merges.
	Additions *EGraphData
	Merges    ClassPairs
	// MaxRounds stops early, and keeps what the rounds did.
	MaxRounds *int
	Format    Format `wire:"id_format"`
	// OmitRewrites gives only their count.
	OmitRewrites bool
}

// CanonicalizeResult is what [EGraph.Canonicalize] gives.
type CanonicalizeResult struct {
	Result
	// Rewrites has each class that lost its id in this call.
	Rewrites             Rewrites
	RewriteCount, Rounds uint64
	// Converged is false only when MaxRounds left classes to unite.
	Converged bool
}

// Canonicalize adds rows, merges classes, and then reaches the congruence closure.
func (e *EGraph) Canonicalize(ctx context.Context, options *CanonicalizeOptions) (*CanonicalizeResult, error) {
	return callOn[CanonicalizeResult](ctx, &e.Image, &pb.CanonicalizeRequest{}, options)
}

// FindEquivalencesResult is what [EGraph.FindEquivalences] gives.
type FindEquivalencesResult struct {
	Result
	// Equivalences pairs the smallest class of each group of equal rows with each of the others.
	Equivalences ClassPairs
}

// FindEquivalences reports the classes that equal rows prove equal, and changes nothing.
func (e *EGraph) FindEquivalences(ctx context.Context, options *QueryOptions) (*FindEquivalencesResult, error) {
	return callOn[FindEquivalencesResult](ctx, &e.Image, &pb.FindEquivalencesRequest{}, options)
}

// CompactUnionsResult is what [Client.CompactUnions] gives.
type CompactUnionsResult struct {
	// Pairs have the smaller class on the left. They and their Affected classes are sorted and unique.
	Pairs    ClassPairs
	Affected IDs
	// Rewrites has each affected class that is not the smallest of its component.
	Rewrites                  Rewrites
	SelfPairs, DuplicatePairs uint64
	Statistics                Statistics
}

// CompactUnions turns any pairs into canonical rewrites. It needs no image.
func (c *Client) CompactUnions(
	ctx context.Context, pairs ClassPairs, options *QueryOptions,
) (*CompactUnionsResult, error) {
	return call[CompactUnionsResult](ctx, c, &pb.CompactUnionsRequest{}, options, wire.Fields{"pairs": pairs})
}

// ApplyRewritesOptions are for [EGraph.ApplyRewrites].
type ApplyRewritesOptions struct {
	Change Change
}

// ApplyRewrites makes one simultaneous substitution over classes and children. Rows that become equal stay apart.
func (e *EGraph) ApplyRewrites(ctx context.Context, rewrites Rewrites, options *ApplyRewritesOptions) (*Result, error) {
	return callOn[Result](ctx, &e.Image, &pb.ApplyRewritesRequest{}, options, wire.Fields{"rewrites": rewrites})
}

// FindRepresentativesResult is what [EGraph.FindRepresentatives] gives.
type FindRepresentativesResult struct {
	Result
	Representatives IDs
}

// FindRepresentatives gives the representative of each class.
func (e *EGraph) FindRepresentatives(
	ctx context.Context, classes IDs, options *QueryOptions,
) (*FindRepresentativesResult, error) {
	return callOn[FindRepresentativesResult](
		ctx, &e.Image, &pb.FindRepresentativesRequest{}, options, wire.Fields{"classes": classes})
}

// TestEqualityResult is what [EGraph.TestEquality] gives.
type TestEqualityResult struct {
	Result
	Equal []bool
}

// TestEquality says of each pair whether it has one representative.
func (e *EGraph) TestEquality(ctx context.Context, pairs ClassPairs) (*TestEqualityResult, error) {
	return callOn[TestEqualityResult](ctx, &e.Image, &pb.TestEqualityRequest{}, wire.Fields{"pairs": pairs})
}

// RowKeys are rows without their classes.
type RowKeys struct {
	Op IDs
	// ChildrenLen may be left out for a single row.
	ChildrenLen []uint32
	// Children lie back to back.
	Children IDs
}

// LookUpRowsResult is what [EGraph.LookUpRows] gives.
type LookUpRowsResult struct {
	Result
	Found []bool
	// Classes has one for each row that was found.
	Classes IDs
}

// LookUpRows finds the classes of rows.
func (e *EGraph) LookUpRows(ctx context.Context, keys RowKeys, options *QueryOptions) (*LookUpRowsResult, error) {
	return callOn[LookUpRowsResult](ctx, &e.Image, &pb.LookUpRowsRequest{}, keys, options)
}

// ListClassesOptions are for [EGraph.ListClasses].
type ListClassesOptions struct {
	WithSignatures bool
}

// ListClassesResult is what [EGraph.ListClasses] gives.
type ListClassesResult struct {
	Result
	Rows Rows
	// OpNames is filled only if a row is a literal.
	OpNames []string
}

// ListClasses gives the rows of the classes, once each, in download order.
func (e *EGraph) ListClasses(
	ctx context.Context, classes IDs, options *ListClassesOptions,
) (*ListClassesResult, error) {
	return callOn[ListClassesResult](ctx, &e.Image, &pb.ListClassesRequest{}, options, wire.Fields{"classes": classes})
}
