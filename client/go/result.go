package knaster

import (
	"time"

	pb "knaster.example/knaster.git/client/go/internal/knasterv1"
	"knaster.example/knaster.git/client/go/internal/wire"
)

// Result is what most calls give, alone or as a part of their own result.
type Result struct {
	// Image is the one that the call read, or that it left behind.
	Image      ImageInfo
	Statistics Statistics
}

// Statistics say what a call cost.
type Statistics struct {
	Backend Backend
	// Device is the device's model, and DeviceID is "cpu" or "cuda:N".
	Device, DeviceID string
	// QueueTime is the wait for the image and for a turn on the device.
	QueueTime time.Duration `wire:"queue_seconds"`
	// RunTime leaves out receiving the request and sending the reply.
	RunTime                        time.Duration `wire:"run_seconds"`
	Launches, HostWaits            uint64
	BytesToDevice, BytesFromDevice uint64
	CacheHits                      uint64
	// ImagesLoaded had to come from disk, from host memory or from another device.
	ImagesLoaded uint32
	// Replayed means that the result repeats that of an earlier change with the same request id.
	Replayed bool
	// ChoseCPU means that the daemon has a GPU, but began the call on the CPU, which is quicker for such data.
	ChoseCPU bool
	// MovedToGPU means that the image outgrew the CPU, before the call or between two of its iterations.
	MovedToGPU bool
	// Restarts is how often the call gave its memory up to other calls, and began again.
	Restarts uint32
}

// A Backend is a kind of device.
type Backend int32

// The back ends.
const (
	BackendCPU  = Backend(pb.Backend_BACKEND_CPU)
	BackendCUDA = Backend(pb.Backend_BACKEND_CUDA)
)

func (b Backend) String() string { return wire.EnumName(pb.Backend(b)) }

// ImageInfo is what the daemon knows about an image without reading it.
type ImageInfo struct {
	Name string
	// Version rises with every change. A new image begins above every version that its name has had.
	Version   uint64
	SizeBytes uint64
	Durable   bool `wire:"retention.durable"`
	Pinned    bool `wire:"retention.pinned"`
	// Expiry is 0 for never.
	Expiry    time.Duration `wire:"retention.expiry_seconds"`
	Residence Residence
	// DeviceID is set with [ResidenceDevice].
	DeviceID string
	// These two are set only by a change that put this image in the place of another. The kind is "egraph", "graph"
	// and so on, or "damaged".
	ReplacedVersion uint64
	ReplacedKind    string

	// One of these is set, or none for a kind that is newer than this package.
	EGraph  *EGraphInfo
	Graph   *GraphInfo
	Buffer  *BufferInfo
	Program *ProgramInfo
	Regions *RegionsInfo
	Problem *ProblemInfo `wire:"dataflow"`
}

// A Residence is where an image is. One that is not on a device comes back when a call needs it.
type Residence int32

// The residences.
const (
	ResidenceDevice = Residence(pb.Residence_RESIDENCE_DEVICE)
	ResidenceHost   = Residence(pb.Residence_RESIDENCE_HOST)
	ResidenceDisk   = Residence(pb.Residence_RESIDENCE_DISK)
)

func (r Residence) String() string { return wire.EnumName(pb.Residence(r)) }

// EGraphInfo describes an e-graph.
type EGraphInfo struct {
	// Rows and Classes leave out those of the Literals.
	Rows, Classes, Literals uint64
	// Canonical means that no two rows are equal.
	Canonical bool
	// NextClassID and the ids above it are free for new classes.
	NextClassID uint64
	NamedOps    uint64
	// HasEgglogState means that it has declarations or literals, so only RunEgglog and Saturate may change it.
	HasEgglogState bool
}

// GraphInfo describes a graph.
type GraphInfo struct {
	Nodes, Edges                     uint64
	HasKinds, HasSites, HasNodeNames bool
	FirstNodeNumber                  uint32
}

// BufferInfo describes a buffer.
type BufferInfo struct {
	LengthBytes uint64
	// Invalid means that a dispatch failed while it wrote in place. The buffer can only be replaced or deleted.
	Invalid bool
}

// ProgramInfo describes a program.
type ProgramInfo struct {
	Nodes uint64
}

// RegionsInfo describes a table of regions.
type RegionsInfo struct {
	Rows, NamedPatterns uint64
}

// ProblemInfo describes a dataflow problem.
type ProblemInfo struct {
	Procedures, Nodes, Edges, Calls uint64
	Globals, LocalFacts, Seeds      uint64
	Backward, UnbalancedReturns     bool
	// SummarizedContexts were finished by earlier solves.
	SummarizedContexts uint64
}
