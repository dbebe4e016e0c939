package knaster_test

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	knaster "knaster.example/knaster.git/client/go"
)

var (
	// A short path, since that of a socket has at most 107 bytes.
	socketFolder string
	shared       *daemon
	serial       atomic.Int64
)

func TestMain(m *testing.M) {
	var err error
	if socketFolder, err = os.MkdirTemp("", "knaster"); err != nil {
		log.Panic(err)
	}
	defer os.RemoveAll(socketFolder)
	if shared, err = startDaemon(newSocket()); err != nil {
		log.Panic(err)
	}
	defer shared.stop()
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "KNASTER_") && name != daemonVariable {
			os.Unsetenv(name)
		}
	}
	// For the examples.
	os.Setenv("KNASTER_SERVER", shared.address)
	m.Run()
}

const daemonVariable = "KNASTER_TEST_DAEMON"

type daemon struct {
	address string
	process *exec.Cmd
	input   io.Closer
}

func newSocket() string { return "unix:" + filepath.Join(socketFolder, fmt.Sprint(serial.Add(1))) }

func startDaemon(address string, flags ...string) (*daemon, error) {
	path := os.Getenv(daemonVariable)
	if path == "" {
		return nil, errors.New("set " + daemonVariable + " to the path of knasterd")
	}
	process := exec.Command(path, append(flags, "--backend", "cpu", "--exit-with-stdin", "--listen", address)...)
	process.Stderr = os.Stderr
	input, inputErr := process.StdinPipe()
	output, outputErr := process.StdoutPipe()
	if err := errors.Join(inputErr, outputErr, process.Start()); err != nil {
		return nil, err
	}
	started := &daemon{process: process, input: input}
	line, _ := bufio.NewReader(output).ReadString('\n')
	var isListening bool
	if started.address, isListening = strings.CutPrefix(strings.TrimSpace(line), "listening on "); !isListening {
		started.stop()
		return nil, fmt.Errorf("%s did not start", path)
	}
	return started, nil
}

func (d *daemon) stop() {
	d.input.Close()
	d.process.Wait()
}

// ownDaemon lasts until the end of the test.
func ownDaemon(t *testing.T, address string, flags ...string) *daemon {
	started := must(startDaemon(address, flags...))(t)
	t.Cleanup(started.stop)
	return started
}

func connect(t *testing.T, config knaster.Config) *knaster.Client {
	t.Helper()
	client := must(knaster.NewClient(config))(t)
	t.Cleanup(func() { client.Close() })
	return client
}

// newConfig is for an empty workspace of the shared daemon.
func newConfig() knaster.Config {
	return knaster.Config{Address: shared.address, Workspace: fmt.Sprint("test-", serial.Add(1))}
}

func newClient(t *testing.T) *knaster.Client { return connect(t, newConfig()) }
