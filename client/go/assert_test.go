package knaster_test

import (
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"time"

	knaster "knaster.example/knaster.git/client/go"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// must takes the test last, since Go spreads the results of a call only over a whole list of arguments.
func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func made[Handle any](handle *Handle, _ *knaster.Result, err error) func(*testing.T) *Handle {
	return must(handle, err)
}

func errorOf(results ...any) error {
	err, _ := results[len(results)-1].(error)
	return err
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got %.400s, want %.400s", fmt.Sprintf("%+v", got), fmt.Sprintf("%+v", want))
	}
}

func fails(t *testing.T, err, kind error, text string) *knaster.Error {
	t.Helper()
	failure, ok := errors.AsType[*knaster.Error](err)
	if !ok || !errors.Is(err, kind) || !strings.Contains(err.Error(), text) {
		t.Fatalf("got the error %v, want %v with %q", err, kind, text)
	}
	return failure
}

func collect[T any](all iter.Seq2[T, error]) (values []T, _ error) {
	for value, err := range all {
		if err != nil {
			return values, err
		}
		values = append(values, value)
	}
	return values, nil
}

// eventually gives up only so that a fault does not hang the tests.
func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for start := time.Now(); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Since(start) > time.Minute {
			t.Fatal("it never came true that", what)
		}
	}
}

const mib = 1 << 20

func randomBytes(count int) []byte {
	data := make([]byte, count)
	rand.NewChaCha8([32]byte{}).Read(data)
	return data
}
