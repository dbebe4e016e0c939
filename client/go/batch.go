package knaster

import (
	"cmp"
	"context"

	"google.golang.org/grpc/codes"

	pb "knaster.example/knaster.git/client/go/internal/knasterv1"
	"knaster.example/knaster.git/client/go/internal/wire"
)

// A BatchProblem is one of the problems of [EGraph.SaturateBatch]. It may take 16 MiB to send, and its result 2 MiB.
type BatchProblem struct {
	// Terms are added, and extracted at the end.
	Terms []*Term
	// These two are as in [SaturateOptions].
	Unions []Pair
	Until  *Query
	// Each of the Limits that is set replaces the batch's.
	Limits Limits
}

func (p BatchProblem) message() wire.Merged {
	return wire.Merged{problemFields(p.Terms, p.Unions, p.Until), wire.Fields{"limits": p.Limits}}
}

// SaturateBatchOptions are as in [SaturateOptions], and hold for each problem by itself.
type SaturateBatchOptions struct {
	Limits   Limits
	BackOff  *BackOff `wire:"scheduler.back_off"`
	Rulesets []string
	// Extract may have the costs of ops that only some problems have.
	Extract ExtractionSettings `wire:"-"`
}

// SaturateBatchResult is what a SaturateBatch gives.
type SaturateBatchResult struct {
	// Result has the image that the problems started from, if any.
	Result
	// Results has one for each problem, in their order.
	Results []BatchResult
}

// A BatchResult is what Saturate would give for one problem.
type BatchResult struct {
	// Err is the [*Error] of a problem that failed. The other fields are then empty.
	Err     error `wire:"-"`
	Summary Summary
	// Extraction has names.
	Extraction Extraction
}

// Best gives the cheapest term that equals the problem's first, or else [BatchResult.Err] or [ErrNotFound].
func (r BatchResult) Best() (*Term, error) {
	if r.Err != nil {
		return nil, r.Err
	}
	return r.Extraction.best()
}

// SaturateBatch saturates and extracts many small, independent problems under one set of rules. Each starts from a
// copy of the e-graph, and nothing is kept. A problem fails alone; a bad rule or the end of the context fails the call.
func (e *EGraph) SaturateBatch(
	ctx context.Context, problems []BatchProblem, rules []Rule, options *SaturateBatchOptions,
) (*SaturateBatchResult, error) {
	return e.client.saturateBatch(ctx, e.target(), problems, rules, options)
}

// SaturateBatch is [EGraph.SaturateBatch], with each problem starting from an empty e-graph.
func (c *Client) SaturateBatch(
	ctx context.Context, problems []BatchProblem, rules []Rule, options *SaturateBatchOptions,
) (*SaturateBatchResult, error) {
	return c.saturateBatch(ctx, nil, problems, rules, options)
}

func (c *Client) saturateBatch(
	ctx context.Context, target wire.Fields, problems []BatchProblem, rules []Rule, options *SaturateBatchOptions,
) (*SaturateBatchResult, error) {
	options = cmp.Or(options, &SaturateBatchOptions{})
	messages := make([]wire.Merged, len(problems))
	for i, problem := range problems {
		messages[i] = problem.message()
	}
	fields := wire.Fields{"problems": messages, "rules": ruleMessages(rules), "extract": options.Extract.message()}
	reply, err := c.newExchange(&pb.SaturateBatchRequest{}, target, fields, options).run(ctx)
	if err != nil {
		return nil, err
	}
	entries := reply.(*pb.SaturateBatchResponse).Results
	for _, entry := range entries {
		packCosts(entry)
	}
	batch, err := decode[SaturateBatchResult](reply, nil)
	if err != nil {
		return nil, err
	}
	for i, entry := range entries {
		if entry.ErrorCode != 0 {
			batch.Results[i].Err = &Error{Code: codes.Code(entry.ErrorCode), Message: entry.ErrorMessage}
		}
	}
	return batch, nil
}
