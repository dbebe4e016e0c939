package knaster

import (
	"context"

	pb "knaster.example/knaster.git/client/go/internal/knasterv1"
	"knaster.example/knaster.git/client/go/internal/wire"
)

// A Graph is a handle for a resident directed graph.
type Graph struct{ Image }

// Graph gives a handle for a graph.
func (c *Client) Graph(name string) *Graph { return &Graph{Image{c, name}} }

// GraphData is either CSR, with Offsets and Targets, or an edge list, with Sources and Targets. The rest is optional.
type GraphData struct {
	// NodeCount follows by default from Offsets, or else from NodeNames, or else from the largest id.
	NodeCount        *int
	Offsets          []uint64
	Sources, Targets []uint32
	// Kinds has a mask for each edge, which is 1 by default.
	Kinds []uint32
	// Sites has for each edge k for a call at site k, -k for a return to it, and 0 for neither.
	Sites []int32
	// The names are those of node 0, of bit 0 of a kind and of site 1, and so on from there.
	NodeNames, KindNames, SiteNames []string
	// FirstNodeNumber is, without NodeNames, the name of node 0 in decimal.
	FirstNodeNumber uint32
}

// UploadGraph makes a graph. Self loops and parallel edges are legal.
func (c *Client) UploadGraph(
	ctx context.Context, name string, data *GraphData, options *UploadOptions,
) (*Graph, *Result, error) {
	return create(ctx, c, c.Graph, name, &pb.UploadGraphRequest{}, options, wire.Fields{"graph": data})
}

// Fork copies the graph on the device.
func (g *Graph) Fork(ctx context.Context, name string, options *ForkOptions) (*Graph, *Result, error) {
	return fork(ctx, &g.Image, name, options, g.client.Graph)
}

// DownloadGraphOptions are for [Graph.Download].
type DownloadGraphOptions struct {
	OmitNames bool
}

// DownloadGraphResult is what [Graph.Download] gives.
type DownloadGraphResult struct {
	Result
	Graph GraphData
}

// Download gives the graph as CSR.
func (g *Graph) Download(ctx context.Context, options *DownloadGraphOptions) (*DownloadGraphResult, error) {
	return callOn[DownloadGraphResult](ctx, &g.Image, &pb.DownloadGraphRequest{}, options)
}

// EdgeList has edges of a resident graph.
type EdgeList struct {
	Sources, Targets IDs
	// Kinds and Sites are optional, and as in [GraphData].
	Kinds []uint32
	Sites []int32
	// KindNames and SiteNames, if any, say which of the graph's kinds and sites the numbers here stand for.
	KindNames, SiteNames []string
}

// A GraphEdit removes edges, adds nodes, and then adds edges.
type GraphEdit struct {
	// Remove takes out every edge that matches an entry in the columns that are given.
	Remove EdgeList
	// NewNodeNames is for a graph whose nodes have names, and NewNodeCount for any other.
	NewNodeNames []string
	NewNodeCount int
	// Add makes a new node, kind or site for each name that the graph lacks.
	Add EdgeList
}

// EditGraphOptions are for [Graph.Edit].
type EditGraphOptions struct {
	Change Change
	// IgnoreMissing allows removals that match no edge.
	IgnoreMissing bool
}

// EditGraphResult is what [Graph.Edit] gives.
type EditGraphResult struct {
	Result
	RemovedEdges, AddedEdges, AddedNodes uint64
}

// Edit changes the graph. Forks, and calls that have begun, keep it as it was.
func (g *Graph) Edit(ctx context.Context, edit GraphEdit, options *EditGraphOptions) (*EditGraphResult, error) {
	return callOn[EditGraphResult](ctx, &g.Image, &pb.EditGraphRequest{}, edit, options)
}
