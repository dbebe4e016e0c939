package knaster_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"runtime/pprof"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	knaster "knaster.example/knaster.git/client/go"
)

var endless = knaster.Egglog(
	`(function n () i64 :merge new) (set (n) 0) (rule ((= i (n))) ((set (n) (+ i 1)))) (run 2000000000)`)

func awaitJobs(t *testing.T, client *knaster.Client, count uint32) {
	t.Helper()
	eventually(t, fmt.Sprint(count, " jobs run"), func() bool {
		return must(client.Info(t.Context()))(t).RunningJobs == count
	})
}

func TestErrorHasOneKind(t *testing.T) {
	ctx := metadata.AppendToOutgoingContext(t.Context(), "x-request-id", "mine-1")
	err := fmt.Errorf("wrapped: %w", errorOf(newClient(t).Graph("absent").Info(ctx)))
	failure := fails(t, err, knaster.ErrNotFound, "absent")
	equal(t, failure.RequestID, "mine-1")
	equal(t, failure.Error(), "knaster: not found: "+failure.Message+" (request mine-1)")
	equal(t, status.Code(err), codes.NotFound)
	for _, other := range []error{knaster.ErrInvalidArgument, knaster.ErrOverloaded, context.Canceled} {
		equal(t, errors.Is(err, other), false)
	}
}

func TestErrorMatchesItsContext(t *testing.T) {
	client, reason := newClient(t), errors.New("the reason")
	ctx, cancel := context.WithTimeoutCause(t.Context(), 20*time.Millisecond, reason)
	defer cancel()
	err := errorOf(client.RunEgglog(ctx, endless, nil))
	for _, kind := range []error{knaster.ErrDeadlineExceeded, context.DeadlineExceeded, reason} {
		fails(t, err, kind, "")
	}

	ctx, cancelFor := context.WithCancelCause(t.Context())
	cancelFor(reason)
	err = errorOf(client.RunEgglog(ctx, endless, nil))
	for _, kind := range []error{knaster.ErrCanceled, context.Canceled, reason} {
		fails(t, err, kind, "")
	}
}

// A lateContext tells of a deadline that comes before its timer, as one does on a busy machine.
type lateContext struct {
	context.Context
	deadline time.Time
}

func (c lateContext) Deadline() (time.Time, bool) { return c.deadline, true }

func TestCauseSurvivesADaemonThatSeesTheDeadlineFirst(t *testing.T) {
	client, reason := newClient(t), errors.New("the reason")
	check(t, client.CheckHealth(t.Context()))
	ctx, cancel := context.WithTimeoutCause(t.Context(), 500*time.Millisecond, reason)
	defer cancel()
	err := errorOf(client.RunEgglog(lateContext{ctx, time.Now().Add(20 * time.Millisecond)}, endless, nil))
	for _, kind := range []error{knaster.ErrDeadlineExceeded, context.DeadlineExceeded, reason} {
		fails(t, err, kind, "")
	}
}

func TestDaemonsLongestCallTimeIsNotTheContexts(t *testing.T) {
	client := connect(t, knaster.Config{Address: ownDaemon(t, newSocket(), "--max-call-seconds", "1").address})
	ctx, cancel := context.WithTimeoutCause(t.Context(), time.Hour, errors.New("the reason"))
	defer cancel()
	failure := fails(t, errorOf(client.RunEgglog(ctx, endless, nil)), knaster.ErrDeadlineExceeded, "")
	check(t, errors.Join(failure.Unwrap(), ctx.Err()))
}

func TestCallsAreListedOverPagesAndCancelled(t *testing.T) {
	client, ctx := connect(t, knaster.Config{Address: ownDaemon(t, newSocket()).address}), t.Context()
	ended := make(chan error, 3)
	for range cap(ended) {
		go func() { ended <- errorOf(client.RunEgglog(ctx, endless, nil)) }()
	}
	var calls []knaster.CallInfo
	eventually(t, "all are listed", func() bool {
		calls = must(collect(client.ListCalls(ctx, &knaster.ListCallsOptions{PageSize: 2})))(t)
		return len(calls) == cap(ended)
	})
	for _, call := range calls {
		check(t, client.CancelCall(ctx, call.ID))
	}
	for range calls {
		fails(t, <-ended, knaster.ErrCanceled, "operator")
	}
}

func TestCloseEndsCalls(t *testing.T) {
	observer, client := newClient(t), newClient(t)
	awaitJobs(t, observer, 0)
	ended := make(chan error, 1)
	go func() { ended <- errorOf(client.OnDevice("cpu").RunEgglog(t.Context(), endless, nil)) }()
	awaitJobs(t, observer, 1)
	check(t, client.Close())
	fails(t, <-ended, knaster.ErrCanceled, "")
	fails(t, client.CheckHealth(t.Context()), knaster.ErrCanceled, "")
	check(t, client.Close())
	awaitJobs(t, observer, 0)
}

func TestOneClientServesManyGoroutines(t *testing.T) {
	client := newClient(t)
	var group sync.WaitGroup
	for i := range 16 {
		group.Go(func() {
			data := bytes.Repeat([]byte{byte(i)}, i*mib/8)
			own := client.InWorkspace(fmt.Sprint(client.Workspace(), "-", i))
			_, _, uploadErr := own.UploadBuffer(t.Context(), "b", data, nil)
			got, err := own.Buffer("b").Download(t.Context())
			if err = errors.Join(uploadErr, err); err != nil || !bytes.Equal(got.Data, data) {
				t.Errorf("buffer %d did not come back: %v", i, err)
			}
		})
	}
	group.Wait()
}

// labelled counts the goroutines that descend from a pprof.Do with this value.
func labelled(value string) (count int) {
	var profile strings.Builder
	pprof.Lookup("goroutine").WriteTo(&profile, 1)
	for group := range strings.SplitSeq(profile.String(), "\n\n") {
		if heading, _, found := strings.Cut(group, "\n# labels: {\"test\":\""+value); found {
			var size int
			fmt.Sscan(heading[strings.LastIndex(heading, "\n")+1:], &size)
			count += size
		}
	}
	return count
}

func TestNoGoroutineOutlivesItsCallOrItsClient(t *testing.T) {
	var client *knaster.Client
	var buffer *knaster.Buffer
	// No context here ever ends, so only the SDK can release what a call holds.
	pprof.Do(context.Background(), pprof.Labels("test", "client"), func(ctx context.Context) {
		client = newClient(t)
		buffer = made(client.UploadBuffer(ctx, "b", randomBytes(8*mib), nil))(t)
	})
	pprof.Do(context.Background(), pprof.Labels("test", "calls"), func(ctx context.Context) {
		for range buffer.DownloadPieces(ctx) {
			// This goroutine, and gRPC's for the stream.
			equal(t, labelled("calls") > 1, true)
			break
		}
		func() {
			defer func() { equal(t, recover(), "in the loop") }()
			for range client.RunEgglogEvents(ctx, endless, &knaster.RunEgglogOptions{WithProgress: true}) {
				panic("in the loop")
			}
		}()
		equal(t, errorOf(buffer.DownloadTo(ctx, brokenPipe{})) != nil, true)
		equal(t, errorOf(client.UploadBufferFrom(ctx, "c", brokenPipe{}, nil)) != nil, true)
		fails(t, errorOf(client.Graph("absent").Info(ctx)), knaster.ErrNotFound, "")
	})
	eventually(t, "the calls left nothing", func() bool { return labelled("calls") == 0 })
	equal(t, labelled("client") > 0, true)
	client.Close()
	eventually(t, "the client left nothing", func() bool { return labelled("client") == 0 })
}

func TestListingFetchesPagesAsTheLoopGoes(t *testing.T) {
	client, watcher := tappedClient(t)
	for _, name := range []string{"e", "d", "c", "b", "a"} {
		made(client.UploadBuffer(t.Context(), name, nil, nil))(t)
	}
	images := client.ListImages(t.Context(), &knaster.ListImagesOptions{PageSize: 2})
	*watcher = tap{}
	for range images {
		break
	}
	equal(t, watcher.streams, 1)
	names := ""
	for _, image := range must(collect(images))(t) {
		names += image.Name
	}
	equal(t, names, "abcde")
	equal(t, watcher.streams, 1+3)
	fails(t, errorOf(collect(client.ListImages(t.Context(), &knaster.ListImagesOptions{PageSize: -1}))),
		knaster.ErrInvalidArgument, "page_size: -1 is negative")
}
