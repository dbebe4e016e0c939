// The Go SDK's agent for the conformance suite. ../../README.md has the protocol.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log"
	"os"
	"time"

	grpccodes "google.golang.org/grpc/codes"

	knaster "knaster.example/knaster.git/client/go"
)

var codes = map[error]string{
	knaster.ErrInvalidArgument:    "INVALID_ARGUMENT",
	knaster.ErrNotFound:           "NOT_FOUND",
	knaster.ErrFailedPrecondition: "FAILED_PRECONDITION",
	knaster.ErrAlreadyExists:      "ALREADY_EXISTS",
	knaster.ErrAborted:            "ABORTED",
	knaster.ErrResourceExhausted:  "RESOURCE_EXHAUSTED",
	knaster.ErrUnimplemented:      "UNIMPLEMENTED",
	knaster.ErrUnauthenticated:    "UNAUTHENTICATED",
	knaster.ErrPermissionDenied:   "PERMISSION_DENIED",
	knaster.ErrDeadlineExceeded:   "DEADLINE_EXCEEDED",
	knaster.ErrCanceled:           "CANCELLED",
	knaster.ErrUnavailable:        "UNAVAILABLE",
	knaster.ErrDataLoss:           "DATA_LOSS",
	knaster.ErrInternal:           "INTERNAL",
}

func main() {
	input, output := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	input.UseNumber()
	var client *knaster.Client
	for {
		var line object
		if err := input.Decode(&line); err == io.EOF {
			return
		} else if err != nil {
			log.Fatal(err)
		}
		answer := object{}
		var err error
		if line["connect"] != nil {
			if client != nil {
				client.Close()
			}
			client, err = connect(take[object](line, "connect"))
		} else {
			err = play(client, line, answer)
		}
		line.mustBeEmpty()
		if err != nil {
			answer["error"] = describe(err)
		}
		if err := output.Encode(answer); err != nil {
			log.Fatal(err)
		}
	}
}

func connect(settings object) (*knaster.Client, error) {
	var secure *knaster.TLSConfig
	if settings["ca_file"] != nil {
		secure = new(from[knaster.TLSConfig](settings.only("ca_file", "cert_file", "key_file", "server_name")))
	}
	config := from[knaster.Config](settings)
	config.TLS = secure
	return knaster.NewClient(config)
}

func play(client *knaster.Client, line, answer object) error {
	if line["workspace"] != nil {
		client = client.InWorkspace(take[string](line, "workspace"))
	}
	if line["device"] != nil {
		client = client.OnDevice(take[string](line, "device"))
	}
	var last knaster.ByteProgress
	ctx, cancel := context.WithCancel(
		knaster.WithByteProgress(context.Background(), func(progress knaster.ByteProgress) { last = progress }))
	defer cancel()
	if timeout := take[*time.Duration](line, "timeout_ms"); timeout != nil {
		ctx, cancel = context.WithTimeout(ctx, *timeout/1000)
		defer cancel()
	}
	if delay := take[*time.Duration](line, "cancel_after_ms"); delay != nil {
		defer time.AfterFunc(*delay/1000, cancel).Stop()
	}
	request := take[object](line, "request")
	reply, err := call(ctx, client, take[string](line, "rpc"), request)
	request.mustBeEmpty()
	if err != nil {
		answer["output"] = reply["output"]
		return err
	}
	answer["reply"], answer["sent"], answer["received"] = reply, last.Sent, last.Received
	return nil
}

func codeNumber(name any) (number grpccodes.Code) {
	if err := number.UnmarshalJSON(must(json.Marshal(name))); err != nil {
		log.Fatal(err)
	}
	return number
}

func describe(err error) object {
	var failure *knaster.Error
	if !errors.As(err, &failure) {
		log.Fatal(err)
	}
	described := object{"message": failure.Message, "request_id": failure.RequestID}
	for kind, code := range codes {
		if errors.Is(err, kind) {
			described["code"] = code
		}
	}
	if errors.Is(err, knaster.ErrOverloaded) {
		described["retry_after_ms"] = failure.RetryAfter.Milliseconds()
	}
	return described
}
