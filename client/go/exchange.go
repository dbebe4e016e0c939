package knaster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"strconv"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	"knaster.example/knaster.git/client/go/internal/wire"
)

// An exchange is one call, over all its attempts. It starts no goroutine: the daemon answers only when it has the
// whole request, and a refusal ends the sending.
type exchange struct {
	client *Client
	// An empty message, whose type chooses the method, and what [wire.Encode] fills it from.
	request   proto.Message
	arguments []any
	// Brings the request's `data`, if set.
	source *source
	// Sees each part of the reply, and may take fields out of it.
	onPart func(part proto.Message) error
	// Is called before each attempt, if set.
	onAttempt func()
	// The caller has seen some of the reply, so another attempt would repeat it.
	handedOver bool
	// A dispatch changes an image. The other requests show that by their fields.
	changes bool

	parts     []proto.Message
	sendTotal uint64
}

func (c *Client) newExchange(request proto.Message, arguments ...any) *exchange {
	return &exchange{client: c, request: request, arguments: arguments}
}

// call makes a call whose reply maps straight to an R.
func call[R any](ctx context.Context, client *Client, request proto.Message, arguments ...any) (*R, error) {
	return decode[R](client.newExchange(request, arguments...).run(ctx))
}

func decode[R any](reply proto.Message, err error) (*R, error) {
	if err != nil {
		return nil, err
	}
	result := new(R)
	if err := wire.Decode(result, reply); err != nil {
		return nil, dataLossf("the reply is malformed: %v", err)
	}
	return result, nil
}

// errStopped ends a call whose caller has broken out of a loop.
var errStopped = errors.New("the loop has ended")

// iterate makes an iterator of a function that emits values, and returns the first error of emit or its own.
func iterate[V any](produce func(emit func(V) error) error) iter.Seq2[V, error] {
	return func(yield func(V, error) bool) {
		err := produce(func(value V) error {
			if !yield(value, nil) {
				return errStopped
			}
			return nil
		})
		if err != nil && err != errStopped {
			var none V
			yield(none, err)
		}
	}
}

func (x *exchange) run(ctx context.Context) (proto.Message, error) {
	ctx, err := x.client.withHeaders(ctx)
	if err != nil {
		return nil, err
	}
	if err := wire.Encode(x.request, x.arguments...); err != nil {
		return nil, invalidf("%v", err)
	}
	if x.client.attempts > 1 {
		x.addRequestID()
	}
	x.parts = wire.Split(x.request)
	if x.source != nil {
		x.sendTotal = x.source.size
		wire.Announce(x.request, x.source.size)
	} else {
		for _, part := range x.parts {
			x.sendTotal += uint64(proto.Size(part))
		}
	}
	return x.retry(ctx)
}

// attempt gives the failure of the stream, after which a retry may help, apart from any other error.
func (x *exchange) attempt(ctx context.Context) (reply proto.Message, failure *Error, err error) {
	x.client.reconnect(ctx)
	streamCtx, cancel := context.WithCancel(ctx)
	defer cancel()
	method := methodOf(x.request)
	// On the wire, a unary call is a stream of one message each way.
	stream, err := x.client.connection.NewStream(streamCtx, &grpc.StreamDesc{ClientStreams: true, ServerStreams: true},
		fmt.Sprintf("/%s/%s", method.Parent().FullName(), method.Name()))
	if err != nil {
		return nil, x.failure(ctx, err, nil), nil
	}
	meter := newMeter(ctx)
	if err := x.send(stream, meter); err != nil {
		return nil, nil, err
	}

	replyType, err := protoregistry.GlobalTypes.FindMessageByName(method.Output().FullName())
	if err != nil {
		return nil, nil, errorf(codes.Internal, "%w", err)
	}
	var joiner wire.Joiner
	for {
		part := replyType.New().Interface()
		if err := stream.RecvMsg(part); err == io.EOF {
			break
		} else if err != nil {
			return nil, x.failure(ctx, err, stream.Trailer()), nil
		}
		if err := joiner.Count(part); err != nil {
			return nil, nil, dataLossf("%v", err)
		}
		meter.received(part, joiner.AnnouncedBytes())
		if x.onPart != nil {
			if err := x.onPart(part); err != nil {
				return nil, nil, err
			}
		}
		joiner.Add(part)
	}
	if reply, err = joiner.Reply(); err != nil {
		return nil, x.failure(ctx, status.Error(codes.DataLoss, err.Error()), stream.Trailer()), nil
	}
	return reply, nil, nil
}

// send fails only for the caller's reader. A failed write means that the call has ended, and the next read says why.
func (x *exchange) send(stream grpc.ClientStream, meter *meter) error {
	write := func(part proto.Message) bool {
		if stream.SendMsg(part) != nil {
			return false
		}
		meter.sent(part, x.sendTotal)
		return true
	}
	for _, part := range x.parts {
		if !write(part) {
			return nil
		}
	}
	for i, more := 0, x.source != nil; more; i++ {
		piece, err := x.source.piece(i)
		if err != nil {
			return err
		}
		more = len(piece) == wire.PartBytes
		if !write(wire.DataPart(x.request, piece, more)) {
			return nil
		}
	}
	return stream.CloseSend()
}

func (x *exchange) failure(ctx context.Context, err error, trailer metadata.MD) *Error {
	ended := status.Convert(err)
	failure := &Error{Code: ended.Code(), Message: ended.Message()}
	if ids := trailer.Get("x-request-id"); len(ids) > 0 {
		failure.RequestID = ids[0]
	}
	switch failure.Code {
	case codes.Unavailable:
		failure.Message = fmt.Sprintf("knasterd at %s is unavailable: %s", x.client.address, failure.Message)
	case codes.Canceled, codes.DeadlineExceeded:
		if awaitDeadline(ctx) && failure.Code == codes.Canceled {
			failure.Code, failure.Message = codes.DeadlineExceeded, ctx.Err().Error()
		}
		failure.cause = context.Cause(ctx)
	case codes.ResourceExhausted:
		for _, wait := range trailer.Get("grpc-retry-pushback-ms") {
			if milliseconds, err := strconv.ParseUint(wait, 10, 32); err == nil {
				failure.overloaded, failure.RetryAfter = true, time.Duration(milliseconds)*time.Millisecond
			}
		}
	}
	return failure
}

// How much sooner than ours the daemon's clock may reach a call's deadline.
const deadlineSkew = 100 * time.Millisecond

// awaitDeadline reports whether the context has ended by its deadline, and waits for one that is due. The daemon may
// end the call before the context's timer fires, and until then the context has no cause.
func awaitDeadline(ctx context.Context) bool {
	if deadline, ok := ctx.Deadline(); ok && time.Until(deadline) <= deadlineSkew {
		<-ctx.Done()
	}
	return ctx.Err() == context.DeadlineExceeded
}

// methodOf gives the first method that takes the request. Each file has one service.
func methodOf(request proto.Message) protoreflect.MethodDescriptor {
	input := request.ProtoReflect().Descriptor()
	methods := input.ParentFile().Services().Get(0).Methods()
	for i := range methods.Len() {
		if methods.Get(i).Input() == input {
			return methods.Get(i)
		}
	}
	panic("knaster: no method takes " + input.FullName())
}
