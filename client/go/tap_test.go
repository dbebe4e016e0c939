package knaster_test

import (
	"context"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	knaster "knaster.example/knaster.git/client/go"
)

// A tap sits between a client and the real daemon, to watch the parts, change them, or fail in their place.
type tap struct {
	streams int
	sent    []proto.Message
	// Is called for each part of a reply, counted from 0 within its stream.
	onReceive func(index int, part proto.Message) error
	// Takes the place of the daemon's, if set.
	trailer metadata.MD
}

func tappedClient(t *testing.T) (*knaster.Client, *tap) {
	watcher, config := &tap{}, newConfig()
	config.DialOptions = []grpc.DialOption{grpc.WithStreamInterceptor(watcher.intercept)}
	return connect(t, config), watcher
}

// breakOnce starts the counts anew, and breaks the next stream in place of a part of its reply.
func (t *tap) breakOnce(atPart int) {
	*t = tap{onReceive: func(index int, _ proto.Message) error {
		if t.streams == 1 && index == atPart {
			return status.Error(codes.Unavailable, "the connection broke")
		}
		return nil
	}}
}

func (t *tap) intercept(
	ctx context.Context, description *grpc.StreamDesc, connection *grpc.ClientConn, method string, open grpc.Streamer,
	options ...grpc.CallOption,
) (grpc.ClientStream, error) {
	t.streams++
	stream, err := open(ctx, description, connection, method, options...)
	return &tappedStream{ClientStream: stream, tap: t}, err
}

type tappedStream struct {
	grpc.ClientStream
	tap      *tap
	received int
}

func (s *tappedStream) SendMsg(part any) error {
	s.tap.sent = append(s.tap.sent, proto.Clone(part.(proto.Message)))
	return s.ClientStream.SendMsg(part)
}

func (s *tappedStream) RecvMsg(part any) error {
	if err := s.ClientStream.RecvMsg(part); err != nil || s.tap.onReceive == nil {
		return err
	}
	s.received++
	return s.tap.onReceive(s.received-1, part.(proto.Message))
}

func (s *tappedStream) Trailer() metadata.MD {
	if s.tap.trailer != nil {
		return s.tap.trailer
	}
	return s.ClientStream.Trailer()
}
