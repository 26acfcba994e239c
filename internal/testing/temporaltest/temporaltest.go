// Package temporaltest runs a real Temporal server for a test that needs one outside the Countersign process. It starts
// the temporal program on loopback, with its data in a file, so a test can kill it and start it again. The test is skipped
// under -short, and if the program is not installed.
package temporaltest

import (
	"bytes"
	"context"
	"io"
	"log/slog"
	"net"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"

	"github.com/countersign/countersign/internal/testing/storetest"
)

// Server is a Temporal that lasts as long as its test.
type Server struct {
	// Address stays the same when it is started again.
	Address string

	t          testing.TB
	dir        string
	namespaces []string
	flags      []string
	command    *exec.Cmd
	exited     chan struct{}
}

// New starts a server with these namespaces, besides default.
func New(t testing.TB, namespaces ...string) *Server {
	t.Helper()
	return start(t, namespaces, nil)
}

// WithFlags starts a server with more flags of temporal server start-dev.
func WithFlags(t testing.TB, flags ...string) *Server {
	t.Helper()
	return start(t, nil, flags)
}

func start(t testing.TB, namespaces, flags []string) *Server {
	t.Helper()
	storetest.SkipIfShort(t, "Temporal")
	if _, err := exec.LookPath("temporal"); err != nil {
		storetest.Missing(t, "the temporal program is not on PATH")
	}
	s := &Server{Address: storetest.FreeAddress(t), t: t, dir: t.TempDir(), namespaces: append(namespaces, client.DefaultNamespace), flags: flags}
	t.Cleanup(s.Kill)
	s.Start()
	return s
}

// Start starts the server after a Kill, and waits until it serves.
func (s *Server) Start() {
	s.t.Helper()
	var output bytes.Buffer
	if s.launch(&output); !s.comesUp() {
		s.Kill()
		s.t.Fatalf("Temporal did not start:\n%s", &output)
	}
}

func (s *Server) launch(output io.Writer) {
	s.t.Helper()
	host, port, err := net.SplitHostPort(s.Address)
	require.NoError(s.t, err)
	args := []string{"server", "start-dev", "--headless", "--ip", host, "--port", port, "--db-filename", "temporal.db",
		"--sqlite-pragma", "journal_mode=WAL", "--sqlite-pragma", "synchronous=NORMAL",
		// It would call a host outside.
		"--dynamic-config-value", "frontend.enableServerVersionCheck=false"}
	args = append(args, s.flags...)
	for _, namespace := range s.namespaces {
		args = append(args, "--namespace", namespace)
	}
	command, exited := exec.CommandContext(context.WithoutCancel(s.t.Context()), "temporal", args...), make(chan struct{}) //nolint:gosec // Temporal's own program.
	// The file's name is relative, since Temporal reads it as a URL and a test's folder can have # in its name.
	command.Dir, command.Env, command.Stdout, command.Stderr = s.dir, []string{"HOME=" + s.dir}, output, output
	require.NoError(s.t, command.Start())
	s.command, s.exited = command, exited
	go func() {
		_ = command.Wait() // Its output says why.
		close(exited)
	}()
}

func (s *Server) comesUp() bool {
	for giveUp := time.After(90 * time.Second); !s.serves(); {
		select {
		case <-s.exited:
			return false
		case <-giveUp:
			return false
		case <-time.After(100 * time.Millisecond):
		}
	}
	return true
}

func (s *Server) serves() bool {
	ctx, stop := context.WithTimeout(s.t.Context(), 5*time.Second)
	defer stop()
	temporal, err := client.DialContext(ctx, s.options())
	if err != nil {
		return false
	}
	defer temporal.Close()
	_, err = temporal.WorkflowService().DescribeNamespace(ctx, &workflowservice.DescribeNamespaceRequest{Namespace: s.namespaces[0]})
	return err == nil
}

// Client returns a client of the default namespace, which is closed with the test.
func (s *Server) Client() client.Client {
	s.t.Helper()
	temporal := storetest.Must(client.Dial(s.options()))(s.t)
	s.t.Cleanup(temporal.Close)
	return temporal
}

func (s *Server) options() client.Options {
	return client.Options{HostPort: s.Address, Logger: log.NewStructuredLogger(slog.New(slog.DiscardHandler))}
}

// Kill is kill -9.
func (s *Server) Kill() {
	if s.command != nil {
		_ = s.command.Process.Kill() // It may have exited.
		<-s.exited
	}
}
