package knaster

import (
	"context"
	"errors"
	"fmt"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// The kinds of [Error], for [errors.Is]. Each stands for a gRPC code.
var (
	// ErrInvalidArgument is also what the SDK refuses by itself.
	ErrInvalidArgument = errors.New("invalid argument")
	// ErrNotFound is an unknown image, class, node, fact or op.
	ErrNotFound = errors.New("not found")
	// ErrFailedPrecondition is an image of another kind, a failed egglog command, or something that the daemon lacks.
	ErrFailedPrecondition = errors.New("failed precondition")
	// ErrAlreadyExists is a fork onto a name in use, or a retry of a change that was made and whose reply is lost.
	ErrAlreadyExists = errors.New("already exists")
	// ErrAborted means that the image is not at the expected version.
	ErrAborted = errors.New("aborted")
	// ErrResourceExhausted is a limit, a quota or overload.
	ErrResourceExhausted = errors.New("resource exhausted")
	// ErrOverloaded is the [ErrResourceExhausted] of a call that never began. [Error.RetryAfter] says how long to wait.
	ErrOverloaded = errors.New("overloaded")
	// ErrUnimplemented is a part of egglog that is refused, or a call that the daemon is too old for.
	ErrUnimplemented = errors.New("unimplemented")
	// ErrUnauthenticated means that the daemon knows no such token.
	ErrUnauthenticated = errors.New("unauthenticated")
	// ErrPermissionDenied means that the token may not use the workspace, or may not write.
	ErrPermissionDenied = errors.New("permission denied")
	// ErrDeadlineExceeded is the context's deadline, or the daemon's longest call time. Both match
	// [context.DeadlineExceeded] too.
	ErrDeadlineExceeded = errors.New("deadline exceeded")
	// ErrCanceled errors match [context.Canceled] too.
	ErrCanceled = errors.New("canceled")
	// ErrUnavailable means that the daemon cannot be reached.
	ErrUnavailable = errors.New("unavailable")
	// ErrDataLoss is a damaged image, or a reply that was cut off.
	ErrDataLoss = errors.New("data loss")
	// ErrInternal is a fault of the daemon's device or disk.
	ErrInternal = errors.New("internal error")
)

var kinds = map[codes.Code]error{
	codes.InvalidArgument:    ErrInvalidArgument,
	codes.NotFound:           ErrNotFound,
	codes.FailedPrecondition: ErrFailedPrecondition,
	codes.AlreadyExists:      ErrAlreadyExists,
	codes.Aborted:            ErrAborted,
	codes.ResourceExhausted:  ErrResourceExhausted,
	codes.Unimplemented:      ErrUnimplemented,
	codes.Unauthenticated:    ErrUnauthenticated,
	codes.PermissionDenied:   ErrPermissionDenied,
	codes.DeadlineExceeded:   ErrDeadlineExceeded,
	codes.Canceled:           ErrCanceled,
	codes.Unavailable:        ErrUnavailable,
	codes.DataLoss:           ErrDataLoss,
	codes.Internal:           ErrInternal,
}

// Error is the failure of a call, for [errors.As]. Only the errors of your own readers and writers have other types.
type Error struct {
	Code    codes.Code
	Message string
	// RequestID finds the call in the daemon's log. It is empty if the daemon did not answer, and in a [BatchResult].
	RequestID string
	// RetryAfter is the wait that the daemon asked for with [ErrOverloaded].
	RetryAfter time.Duration

	overloaded bool
	cause      error
}

func (e *Error) Error() string {
	var kind any = e.Code
	if known := kinds[e.Code]; known != nil {
		kind = known
	}
	text := fmt.Sprintf("knaster: %v: %s", kind, e.Message)
	if e.RequestID != "" {
		text += " (request " + e.RequestID + ")"
	}
	return text
}

// Is reports whether the error is of the target's kind.
func (e *Error) Is(target error) bool {
	switch target {
	case context.DeadlineExceeded:
		return e.Code == codes.DeadlineExceeded
	case context.Canceled:
		return e.Code == codes.Canceled
	case ErrOverloaded:
		return e.overloaded
	}
	return target != nil && target == kinds[e.Code]
}

// Unwrap gives the cause on this side, if any: that of a context's end, or why a file could not be read.
func (e *Error) Unwrap() error { return e.cause }

// GRPCStatus lets gRPC's status package read the error.
func (e *Error) GRPCStatus() *status.Status { return status.New(e.Code, e.Message) }

func errorf(code codes.Code, format string, arguments ...any) error {
	err := fmt.Errorf(format, arguments...)
	return &Error{Code: code, Message: err.Error(), cause: errors.Unwrap(err)}
}

func invalidf(format string, arguments ...any) error {
	return errorf(codes.InvalidArgument, format, arguments...)
}

func dataLossf(format string, arguments ...any) error {
	return errorf(codes.DataLoss, format, arguments...)
}
