package knaster

import (
	"context"
	"iter"

	"google.golang.org/grpc/codes"
	health "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/protobuf/proto"

	pb "knaster.example/knaster.git/client/go/internal/knasterv1"
	"knaster.example/knaster.git/client/go/internal/wire"
)

// CheckHealth makes the standard health check. It gives [ErrUnavailable] unless the daemon is serving.
func (c *Client) CheckHealth(ctx context.Context) error {
	reply, err := c.newExchange(&health.HealthCheckRequest{}).run(ctx)
	if err != nil {
		return err
	}
	if status := reply.(*health.HealthCheckResponse).Status; status != health.HealthCheckResponse_SERVING {
		return errorf(codes.Unavailable, "knasterd at %s is %v", c.address, status)
	}
	return nil
}

// DaemonInfo describes a daemon.
type DaemonInfo struct {
	Version string
	// Devices has the GPUs in use, and then the CPU.
	Devices                 []DeviceInfo
	Caches                  []CacheInfo
	RunningJobs, QueuedJobs uint32
	// UsageWithheld means that the token may not read every workspace, and gets no caches, jobs, storage or memory.
	UsageWithheld bool
	// Workspace is the client's own.
	Workspace WorkspaceInfo
	// CanStore means that images may be durable.
	CanStore bool
	Storage  StorageInfo
}

// DeviceInfo describes a device.
type DeviceInfo struct {
	// ID is what [Client.OnDevice] takes.
	ID      string
	Backend Backend
	Name    string
	// Processors are the threads of a CPU device, or the multiprocessors of a GPU.
	Processors                                         uint32
	MemoryUsedBytes, MemoryPeakBytes, MemoryLimitBytes uint64
}

// CacheInfo describes one of the daemon's caches.
type CacheInfo struct {
	Name                    string
	Entries, SizeBytes      uint64
	Hits, Misses, Evictions uint64
}

// WorkspaceInfo describes a workspace.
type WorkspaceInfo struct {
	Name              string
	Images, SizeBytes uint64
	// A quota is nil where there is none.
	QuotaImages, QuotaBytes *uint64
}

// StorageInfo says where the images of all workspaces are.
type StorageInfo struct {
	ImagesOnDevice, ImagesOnHost, ImagesOnDisk uint64
	DurableImages, DurableBytes                uint64
	// These are of images that are not durable, and have made room for others.
	EvictedHostBytes, EvictedDiskBytes uint64
	// These count since the daemon started.
	Evictions, Loads, Expirations uint64
	DamagedFiles                  uint64
	// MendedFiles were damaged, and have been written anew from memory.
	MendedFiles uint64
}

// Info describes the daemon.
func (c *Client) Info(ctx context.Context) (*DaemonInfo, error) {
	return call[DaemonInfo](ctx, c, &pb.GetInfoRequest{})
}

// ListImagesOptions are for [Client.ListImages].
type ListImagesOptions struct {
	// Prefix leaves out the names that do not begin with it.
	Prefix string
	// PageSize is how many one call fetches: at most 1000, which is also the default.
	PageSize int
}

// ListImages gives the workspace's images in byte order of their names. It fetches pages as the loop goes on.
func (c *Client) ListImages(ctx context.Context, options *ListImagesOptions) iter.Seq2[ImageInfo, error] {
	return list[ImageInfo, imagePage](ctx, c, &pb.ListImagesRequest{}, options)
}

// ListWorkspacesOptions are for [Client.ListWorkspaces].
type ListWorkspacesOptions struct {
	// PageSize is how many one call fetches: at most 1000, which is also the default.
	PageSize int
}

// ListWorkspaces gives those that have images, in byte order of their names. A token must read them all.
func (c *Client) ListWorkspaces(ctx context.Context, options *ListWorkspacesOptions) iter.Seq2[WorkspaceInfo, error] {
	return list[WorkspaceInfo, workspacePage](ctx, c, &pb.ListWorkspacesRequest{}, options)
}

type imagePage struct {
	Images        []ImageInfo
	NextPageToken string
}

func (p imagePage) contents() ([]ImageInfo, string) { return p.Images, p.NextPageToken }

type workspacePage struct {
	Workspaces    []WorkspaceInfo
	NextPageToken string
}

func (p workspacePage) contents() ([]WorkspaceInfo, string) { return p.Workspaces, p.NextPageToken }

func list[Item any, Page interface{ contents() ([]Item, string) }](
	ctx context.Context, client *Client, blank proto.Message, options any,
) iter.Seq2[Item, error] {
	return iterate(func(emit func(Item) error) error {
		for token := ""; ; {
			page, err := call[Page](ctx, client, proto.Clone(blank), options, wire.Fields{"page_token": token})
			if err != nil {
				return err
			}
			var items []Item
			items, token = (*page).contents()
			for _, item := range items {
				if err := emit(item); err != nil {
					return err
				}
			}
			if token == "" {
				return nil
			}
		}
	})
}
