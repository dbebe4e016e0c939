package knaster

import (
	"context"
	"iter"
	"time"

	pb "knaster.example/knaster.git/client/go/internal/knasterv1"
	"knaster.example/knaster.git/client/go/internal/wire"
)

// CallInfo describes a call in progress.
type CallInfo struct {
	// ID is what [Client.CancelCall] takes.
	ID string
	// Method is as in "GraphService/Reach".
	Method    string
	Workspace string
	Age       time.Duration `wire:"age_seconds"`
	// MemoryBytes leaves out the images that the call found on the devices.
	MemoryBytes uint64
	// Phase is "receiving", "queued", "waiting for memory", "running" or "sending".
	Phase                    string
	ReceivedBytes, SentBytes uint64
	// Iterations and Rows are the progress of rules.
	Iterations, Rows uint64
	// RequestID and TokenName are what the daemon's log calls the call and its token.
	RequestID, TokenName string
}

// ListCallsOptions are for [Client.ListCalls].
type ListCallsOptions struct {
	// PageSize is how many one call fetches: at most 1000, which is also the default.
	PageSize int
}

// ListCalls gives the calls in progress, oldest first, in every workspace that the token may read.
func (c *Client) ListCalls(ctx context.Context, options *ListCallsOptions) iter.Seq2[CallInfo, error] {
	return list[CallInfo, callPage](ctx, c, &pb.ListCallsRequest{}, options)
}

// CancelCall stops a call of [Client.ListCalls], whoever made it. It gives [ErrNotFound] if the call has ended.
func (c *Client) CancelCall(ctx context.Context, id string) error {
	_, err := c.newExchange(&pb.CancelCallRequest{}, wire.Fields{"id": id}).run(ctx)
	return err
}

type callPage struct {
	Calls         []CallInfo
	NextPageToken string
}

func (p callPage) contents() ([]CallInfo, string) { return p.Calls, p.NextPageToken }
