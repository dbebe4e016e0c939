package knaster

import (
	"context"

	"google.golang.org/protobuf/proto"
)

// ByteProgress says how much of a call has travelled. A retry counts from 0 again.
type ByteProgress struct {
	Sent, Received uint64
	// The totals are 0 while they are unknown, and may still rise.
	SendTotal, ReceiveTotal uint64
}

type byteProgressKey struct{}

// WithByteProgress gives a context whose calls report after each part of about 1 MiB. The function runs on the
// goroutine that makes the call.
func WithByteProgress(ctx context.Context, report func(ByteProgress)) context.Context {
	return context.WithValue(ctx, byteProgressKey{}, report)
}

// A meter counts the bytes of one attempt.
type meter struct {
	ByteProgress
	report func(ByteProgress)
}

func newMeter(ctx context.Context) *meter {
	report, _ := ctx.Value(byteProgressKey{}).(func(ByteProgress))
	return &meter{report: report}
}

func (m *meter) sent(part proto.Message, total uint64) {
	if m.report != nil {
		advance(&m.Sent, &m.SendTotal, part, total)
		m.report(m.ByteProgress)
	}
}

func (m *meter) received(part proto.Message, total uint64) {
	if m.report != nil {
		advance(&m.Received, &m.ReceiveTotal, part, total)
		m.report(m.ByteProgress)
	}
}

// The daemon announces only columns, so what else a part holds can carry the count past the total.
func advance(done, total *uint64, part proto.Message, announced uint64) {
	*done += uint64(proto.Size(part))
	if announced > 0 {
		*total = max(announced, *done)
	}
}
