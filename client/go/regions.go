package knaster

import (
	"context"
	"errors"

	pb "knaster.example/knaster.git/client/go/internal/knasterv1"
	"knaster.example/knaster.git/client/go/internal/wire"
)

// Regions is a handle for a resident table of spans.
type Regions struct{ Image }

// Regions gives a handle for a table of regions.
func (c *Client) Regions(name string) *Regions { return &Regions{Image{c, name}} }

// RegionData has half-open spans [Start, End), each within a pattern such as a chromosome or a scanner's rule.
type RegionData struct {
	Pattern, Start, End []uint32
	// PatternNames, if any, name pattern 0, 1, 2 and so on.
	PatternNames []string
}

// RegionBuffers names three buffers that hold the columns of regions, such as a program's outputs.
type RegionBuffers struct {
	Pattern, Start, End string
}

// A RegionSource is [*RegionData], [*Regions] or [RegionBuffers].
type RegionSource interface {
	regionSource(*Client) any
}

func (d *RegionData) regionSource(*Client) any { return wire.Fields{"regions": d} }

func (r *Regions) regionSource(client *Client) any { return wire.Fields{"image": r.nameFor(client)} }

func (b RegionBuffers) regionSource(*Client) any { return wire.Fields{"buffers": &b} }

func (c *Client) regionSource(source RegionSource) wire.Fields {
	if source == nil {
		return wire.Fields{"source": errors.New("the source is nil")}
	}
	return wire.Fields{"source": source.regionSource(c)}
}

// UploadRegions makes a table of regions.
func (c *Client) UploadRegions(
	ctx context.Context, name string, data *RegionData, options *UploadOptions,
) (*Regions, *Result, error) {
	return create(ctx, c, c.Regions, name, &pb.UploadRegionsRequest{}, options, wire.Fields{"regions": data})
}

// Fork copies the regions on the device.
func (r *Regions) Fork(ctx context.Context, name string, options *ForkOptions) (*Regions, *Result, error) {
	return fork(ctx, &r.Image, name, options, r.client.Regions)
}

// DownloadRegionsResult is what [Regions.Download] gives.
type DownloadRegionsResult struct {
	Result
	Regions RegionData
}

// Download gives the spans.
func (r *Regions) Download(ctx context.Context) (*DownloadRegionsResult, error) {
	return callOn[DownloadRegionsResult](ctx, &r.Image, &pb.DownloadRegionsRequest{})
}

// SortRegionsOptions are for [Client.SortRegions] and [Regions.Sort].
type SortRegionsOptions struct {
	WithPermutation bool
	Keep            *Keep
	OmitRegions     bool
}

// SortRegionsResult is what a sort gives.
type SortRegionsResult struct {
	RowCount uint64
	Regions  RegionData
	// Permutation has each sorted row's place in the input.
	Permutation []uint32
	Kept        *ImageInfo
	Statistics  Statistics
}

// SortRegions sorts stably by pattern, start and end. It leaves the source as it is.
func (c *Client) SortRegions(
	ctx context.Context, source RegionSource, options *SortRegionsOptions,
) (*SortRegionsResult, error) {
	return call[SortRegionsResult](ctx, c, &pb.SortRegionsRequest{}, options, c.regionSource(source))
}

// Sort is [Client.SortRegions] of this image.
func (r *Regions) Sort(ctx context.Context, options *SortRegionsOptions) (*SortRegionsResult, error) {
	return r.client.SortRegions(ctx, r, options)
}

// ClusterRegionsResult is what a clustering gives.
type ClusterRegionsResult struct {
	ClusterCount uint64
	// Survivor marks the first row of each cluster.
	Survivor []bool
	// MergedEnd is for a survivor the largest end of its cluster, and for another row its own.
	MergedEnd  []uint32
	Statistics Statistics
}

// ClusterRegions finds the runs of spans that overlap or touch. The rows must be sorted by pattern and start.
func (c *Client) ClusterRegions(ctx context.Context, source RegionSource) (*ClusterRegionsResult, error) {
	return call[ClusterRegionsResult](ctx, c, &pb.ClusterRegionsRequest{}, c.regionSource(source))
}

// Cluster is [Client.ClusterRegions] of this image.
func (r *Regions) Cluster(ctx context.Context) (*ClusterRegionsResult, error) {
	return r.client.ClusterRegions(ctx, r)
}

// MergeRegionsOptions are for [Client.MergeRegions] and [Regions.Merge].
type MergeRegionsOptions struct {
	Keep        *Keep
	OmitRegions bool
}

// MergeRegionsResult is what a merge gives.
type MergeRegionsResult struct {
	RowCount   uint64
	Regions    RegionData
	Kept       *ImageInfo
	Statistics Statistics
}

// MergeRegions sorts, and gives one span for each cluster. It leaves the source as it is.
func (c *Client) MergeRegions(
	ctx context.Context, source RegionSource, options *MergeRegionsOptions,
) (*MergeRegionsResult, error) {
	return call[MergeRegionsResult](ctx, c, &pb.MergeRegionsRequest{}, options, c.regionSource(source))
}

// Merge is [Client.MergeRegions] of this image.
func (r *Regions) Merge(ctx context.Context, options *MergeRegionsOptions) (*MergeRegionsResult, error) {
	return r.client.MergeRegions(ctx, r, options)
}
