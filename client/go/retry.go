package knaster

import (
	"context"
	cryptorand "crypto/rand"
	"fmt"
	"math/rand/v2"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	pb "knaster.example/knaster.git/client/go/internal/knasterv1"
)

const (
	firstWait   = 100 * time.Millisecond
	longestWait = 5 * time.Second
)

func (x *exchange) retry(ctx context.Context) (proto.Message, error) {
	for attempt, wait := 1, firstWait; ; attempt, wait = attempt+1, min(2*wait, longestWait) {
		if x.onAttempt != nil {
			x.onAttempt()
		}
		reply, failure, err := x.attempt(ctx)
		if failure == nil {
			return reply, err
		}
		// gRPC may call the end of its own connection unavailable.
		if failure.Code == codes.Unavailable && x.client.open.Err() != nil {
			return nil, closedError()
		}
		if attempt == x.client.attempts || !x.mayRetry(failure) {
			return nil, failure
		}
		pause := failure.RetryAfter
		if !failure.overloaded {
			pause = wait*4/5 + rand.N(wait*2/5)
		}
		select {
		case <-time.After(pause):
		case <-x.client.open.Done():
			return nil, closedError()
		case <-ctx.Done():
			return nil, &Error{
				Code:      status.FromContextError(ctx.Err()).Code(),
				Message:   fmt.Sprintf("%v while waiting to retry after: %s", ctx.Err(), failure.Message),
				RequestID: failure.RequestID,
				cause:     context.Cause(ctx),
			}
		}
	}
}

func closedError() error { return errorf(codes.Canceled, "the client is closed") }

func (x *exchange) mayRetry(failure *Error) bool {
	if x.handedOver || x.source != nil && !x.source.canRepeat() {
		return false
	}
	// Without a data directory, a restart forgets the id of a delete.
	_, isDelete := x.request.(*pb.DeleteImageRequest)
	return failure.overloaded || failure.Code == codes.Unavailable && !isDelete
}

// addRequestID makes a change safe to send again. Other calls get no id, since the daemon would hold their replies.
func (x *exchange) addRequestID() {
	var id *string
	switch request := x.request.(type) {
	case *pb.DispatchRequest:
		if x.changes {
			id = &request.RequestId
		}
	case interface{ GetKeep() *pb.Keep }:
		if keep := request.GetKeep(); keep != nil {
			id = &mutableChange(keep).RequestId
		}
	case changeRequest:
		dryRunner, ok := request.(interface{ GetDryRun() bool })
		if isDry := ok && dryRunner.GetDryRun(); request.GetName() != "" && !isDry {
			id = &mutableChange(request).RequestId
		}
	}
	if id != nil && *id == "" {
		*id = cryptorand.Text()
	}
}

type changeRequest interface {
	proto.Message
	GetName() string
	GetChange() *pb.Change
}

func mutableChange(request changeRequest) *pb.Change {
	message := request.ProtoReflect()
	return message.Mutable(message.Descriptor().Fields().ByName("change")).Message().Interface().(*pb.Change)
}
