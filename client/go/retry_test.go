package knaster_test

import (
	"bytes"
	"errors"
	"io"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	knaster "knaster.example/knaster.git/client/go"
	pb "knaster.example/knaster.git/client/go/internal/knasterv1"
)

// overload fails the first streams as the daemon does when it has too many calls.
func (t *tap) overload(streams int, milliseconds string) {
	*t = tap{trailer: metadata.Pairs("grpc-retry-pushback-ms", milliseconds)}
	t.onReceive = func(int, proto.Message) error {
		if t.streams <= streams {
			return status.Error(codes.ResourceExhausted, "too many calls")
		}
		return nil
	}
}

func TestDownloadIsRetriedUntilItHandsOverAPiece(t *testing.T) {
	client, watcher := tappedClient(t)
	data := randomBytes(3 * mib)
	buffer := made(client.UploadBuffer(t.Context(), "b", data, nil))(t)

	watcher.breakOnce(1)
	equal(t, must(buffer.Download(t.Context()))(t).Data, data)
	equal(t, watcher.streams, 2)

	var written bytes.Buffer
	watcher.breakOnce(0)
	must(buffer.DownloadTo(t.Context(), &written))(t)
	equal(t, written.Bytes(), data)

	watcher.breakOnce(1)
	fails(t, errorOf(buffer.DownloadTo(t.Context(), io.Discard)), knaster.ErrUnavailable, shared.address)
	equal(t, watcher.streams, 1)
}

func TestRunIsRetriedUntilItHandsOverAnEvent(t *testing.T) {
	client, watcher := tappedClient(t)
	egraph, program := made(client.CreateEGraph(t.Context(), "e", nil))(t), knaster.Egglog("(let $one 1) (extract $one)")

	watcher.breakOnce(1)
	ran := must(egraph.RunEgglog(t.Context(), program, nil))(t)
	equal(t, []any{ran.Output, ran.Image.Version, ran.Statistics.Replayed}, []any{"1\n", uint64(2), true})

	watcher.breakOnce(1)
	events, err := collect(client.RunEgglogEvents(t.Context(), program, nil))
	fails(t, err, knaster.ErrUnavailable, "")
	equal(t, []int{len(events), watcher.streams}, []int{1, 1})
}

func TestReaderIsSentAgain(t *testing.T) {
	client, watcher := tappedClient(t)
	data := randomBytes(2*mib + 1)

	watcher.breakOnce(0)
	first := made(client.UploadBufferFrom(t.Context(), "a", bytes.NewBuffer(data), nil))(t)
	equal(t, watcher.streams, 2)
	equal(t, must(first.Download(t.Context()))(t).Data, data)

	watcher.breakOnce(0)
	long := bytes.NewBuffer(make([]byte, 40*mib))
	fails(t, errorOf(client.UploadBufferFrom(t.Context(), "a", long, nil)), knaster.ErrUnavailable, "")
	equal(t, watcher.streams, 1)

	watcher.overload(2, "1")
	buffer := made(client.UploadBufferFrom(t.Context(), "b", bytes.NewBuffer(data), nil))(t)
	equal(t, watcher.streams, 3)
	equal(t, watcher.sent[len(watcher.sent)-1].(*pb.UploadBufferRequest).Data, data[2*mib:])
	equal(t, must(buffer.Download(t.Context()))(t).Data, data)
}

func TestLongReaderWaitsOutRealOverload(t *testing.T) {
	address := ownDaemon(t, newSocket(), "--max-calls", "1").address
	rival := connect(t, knaster.Config{Address: address})
	client := connect(t, knaster.Config{Address: address, Attempts: 100})
	go rival.RunEgglog(t.Context(), endless, nil)
	awaitJobs(t, client, 1)

	var sent uint64
	ctx := knaster.WithByteProgress(t.Context(), func(progress knaster.ByteProgress) {
		// The count falls when another attempt begins.
		if progress.Sent <= sent {
			rival.Close()
		}
		sent = progress.Sent
	})
	data := randomBytes(40 * mib)
	buffer := made(client.UploadBufferFrom(ctx, "b", bytes.NewBuffer(data), nil))(t)
	equal(t, must(buffer.Download(t.Context()))(t).Data, data)
}

func TestOverloadEndsAfterFiveAttempts(t *testing.T) {
	client, watcher := tappedClient(t)
	watcher.overload(100, "2")
	err := client.CheckHealth(t.Context())
	equal(t, fails(t, err, knaster.ErrOverloaded, "").RetryAfter, 2*time.Millisecond)
	equal(t, errors.Is(err, knaster.ErrResourceExhausted), true)
	equal(t, watcher.streams, 5)
}

func TestCloseEndsTheWaitForARetry(t *testing.T) {
	client, watcher := tappedClient(t)
	watcher.overload(1, "3600000")
	refuse := watcher.onReceive
	watcher.onReceive = func(index int, part proto.Message) error {
		client.Close()
		return refuse(index, part)
	}
	fails(t, client.CheckHealth(t.Context()), knaster.ErrCanceled, "closed")
}

func TestClientNeedsNoDaemonYet(t *testing.T) {
	address := newSocket()
	client := connect(t, knaster.Config{Address: address, Attempts: 100})
	impatient := connect(t, knaster.Config{Address: address, Attempts: 1})
	fails(t, impatient.CheckHealth(t.Context()), knaster.ErrUnavailable, address)
	ended := make(chan error, 1)
	go func() {
		ended <- errorOf(client.UploadBufferFrom(t.Context(), "b", bytes.NewBufferString("kept"), nil))
	}()
	ownDaemon(t, address)
	check(t, <-ended)
	equal(t, string(must(client.Buffer("b").Download(t.Context()))(t).Data), "kept")
}

func TestOnlyChangesGetARequestID(t *testing.T) {
	client, watcher := tappedClient(t)
	options := &knaster.RunEgglogOptions{}
	idOf := func(_ *knaster.RunResult, err error) string {
		check(t, err)
		return watcher.sent[len(watcher.sent)-1].(*pb.RunEgglogRequest).GetChange().GetRequestId()
	}
	egraph, program := made(client.CreateEGraph(t.Context(), "e", nil))(t), knaster.Egglog("(extract 1)")
	first := idOf(egraph.RunEgglog(t.Context(), program, options))
	second := idOf(egraph.RunEgglog(t.Context(), program, options))
	equal(t, first != "" && second != "" && first != second, true)
	equal(t, options.Change.RequestID, "")
	equal(t, idOf(client.RunEgglog(t.Context(), program, nil)), "")
	equal(t, idOf(egraph.RunEgglog(t.Context(), program, &knaster.RunEgglogOptions{DryRun: true})), "")
}
