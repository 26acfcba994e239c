//go:build unix

// Package sdk_test runs the Python and TypeScript packages against a real server: their own tests, and the examples with each framework.
package sdk_test

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/runstate"
	"github.com/countersign/countersign/internal/config"
	"github.com/countersign/countersign/internal/testing/manualtest"
	"github.com/countersign/countersign/internal/testing/servertest"
	"github.com/countersign/countersign/internal/testing/storetest"
	"github.com/countersign/countersign/internal/webhook"
)

func TestMain(m *testing.M) { os.Exit(servertest.Main(m)) }

const patience = 3 * time.Minute

func must[T any](value T, err error) func(testing.TB) T { return storetest.Must(value, err) }

func inRepository(t testing.TB, path string) string {
	return must(filepath.Abs(filepath.Join("..", path)))(t)
}

// The Makefile knows how to install each language's tools, and whether that has been done.
var (
	installPython = makes("bin/frameworks/installed")
	installNode   = makes("sdk/typescript/node_modules/.package-lock.json", "examples/ai-sdk/node_modules/.package-lock.json")
)

func makes(targets ...string) func() error {
	return sync.OnceValue(func() error {
		if output, err := exec.CommandContext(context.Background(), "make", append([]string{"-C", ".."}, targets...)...).CombinedOutput(); err != nil {
			return fmt.Errorf("make %v: %w\n%s", targets, err, output)
		}
		return nil
	})
}

func needs(t testing.TB, programs ...string) {
	t.Helper()
	if testing.Short() {
		t.Skip("it starts other programs")
	}
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			storetest.Missing(t, program+" is not installed")
		}
	}
}

// python returns an interpreter that has the frameworks, and the package as pip installs it by path.
func python(t testing.TB) string {
	needs(t, "make", "python3")
	require.NoError(t, installPython())
	return inRepository(t, "bin/frameworks/bin/python")
}

func node(t testing.TB) string {
	needs(t, "make", "node", "npm")
	require.NoError(t, installNode())
	return "node"
}

// shop is a server with the examples' refund, and a folder and an agent token for the programs that call it.
type shop struct {
	*servertest.Server
	dir string
	env []string
	// last is the program that was started last.
	last program
}

func newShop(t *testing.T, reportWithin string) *shop {
	tools := string(must(os.ReadFile("../examples/countersign.yaml"))(t))
	s := servertest.New(t, servertest.Setup{Config: tools + "    report_within: " + cmp.Or(reportWithin, "5m") + `
  - {name: anything, class: irreversible, executor: caller, schema: {type: object}}`})
	return &shop{Server: s, dir: t.TempDir(), env: []string{"PATH=" + os.Getenv("PATH"), "COUNTERSIGN_SERVER=" + s.URL, "COUNTERSIGN_TOKEN=" + s.WithToken(domain.TokenAgent).Token,
		"OPENAI_AGENTS_DISABLE_TRACING=1", "LANGSMITH_TRACING=false", "OTEL_SDK_DISABLED=true"}}
}

// program is a process that has been started. wait returns what it printed.
type program struct {
	*os.Process
	wait  func() (string, error)
	ended chan struct{}
}

func (s *shop) start(command ...string) program {
	ctx, stop := context.WithTimeout(s.T.Context(), patience)
	var output strings.Builder
	process := exec.CommandContext(ctx, command[0], command[1:]...)
	process.Dir, process.Env, process.Stdout, process.Stderr = s.dir, s.env, &output, &output
	require.NoError(s.T, process.Start())
	ended := make(chan struct{})
	wait := sync.OnceValues(func() (string, error) {
		defer close(ended)
		err := process.Wait()
		return output.String(), err
	})
	s.T.Cleanup(func() {
		stop()
		if output, _ := wait(); s.T.Failed() {
			s.T.Logf("%v printed:\n%s", command, output)
		}
	})
	go func() { _, _ = wait() }()
	s.last = program{process.Process, wait, ended}
	return s.last
}

func (s *shop) run(command ...string) string {
	s.T.Helper()
	return must(s.start(command...).wait())(s.T)
}

// proposed returns the one pending proposal, and waits for it as long as the last program runs.
func (s *shop) proposed() domain.Proposal {
	s.T.Helper()
	for ended := false; ; {
		select {
		case <-s.last.ended:
			ended = true
		case <-time.After(200 * time.Millisecond):
		}
		if pending := must(s.API.ListProposals(s.T.Context(), domain.ProposalFilter{Status: domain.ProposalPending}).All())(s.T); len(pending) > 0 || ended {
			require.Len(s.T, pending, 1)
			return pending[0]
		}
	}
}

// signedByTheServer returns a message about the call call_1 as the server posts it: JSON with its headers and its body.
func signedByTheServer(t *testing.T) string {
	posted := make(chan []byte, 1)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		headers := map[string]string{}
		for name := range r.Header {
			headers[name] = r.Header.Get(name)
		}
		posted <- must(json.Marshal(map[string]any{"headers": headers, "body": string(must(io.ReadAll(r.Body))(t))}))(t)
	}))
	defer receiver.Close()
	endpoints := must(webhook.Open(config.Webhooks{{Name: "shop", URL: receiver.URL, SecretEnv: "HOOK_SECRET"}}))(t)
	notices := []runstate.Notice{{Kind: domain.NoticeDecided, ID: "call_1"}, {Kind: domain.NoticeApproval, ID: "prp_1"}}
	require.Nil(t, endpoints.Post(t.Context(), "shop", runstate.NewWebhookBatch(notices, receiver.URL, time.Now(), func() string { return "1" })))
	return string(<-posted)
}

// ownTests runs a package's tests, which play the owner too.
func ownTests(t *testing.T, command ...string) {
	s := newShop(t, "")
	s.env = append(s.env, "OWNER_TOKEN="+s.Token, "HOOK_SECRET="+os.Getenv("HOOK_SECRET"), "HOOK_MESSAGE="+signedByTheServer(t))
	s.run(command...)
}

func TestPythonPackage(t *testing.T) {
	t.Parallel()
	ownTests(t, python(t), "-m", "pytest", "-q", "-p", "no:cacheprovider", "-p", "no:langsmith_plugin", inRepository(t, "sdk/python/tests"))
}

func TestTypeScriptPackage(t *testing.T) {
	t.Parallel()
	ownTests(t, append([]string{node(t), "--test"}, must(filepath.Glob(inRepository(t, "sdk/typescript/test/*.test.js")))(t)...)...)
}

// Each first example is run as it stands, after a line that gives it a payment provider.
func TestManualsFirstExamplesHaveFiveLinesAndWork(t *testing.T) {
	t.Parallel()
	blocks := map[string]string{}
	for _, page := range must(manualtest.Read(os.DirFS("..")))(t) {
		for _, block := range page.Blocks {
			blocks[block.Name] = block.Text
		}
	}
	for name, language := range map[string]struct {
		interpreter   func(testing.TB) string
		file, prelude string
	}{
		"python":     {python, "first.py", "pay = lambda order, cents: print('paid', order, cents)\n"},
		"typescript": {node, "first.mjs", "const pay = ({ order, cents }) => console.log(`paid ${order} ${cents}`);\n"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			interpreter, s, text := language.interpreter(t), newShop(t, ""), blocks["docs/guides/govern.md#"+name]
			lines := strings.FieldsFunc(text, func(r rune) bool { return r == '\n' })
			require.NotEmpty(t, lines)
			require.LessOrEqual(t, len(lines), 5)
			require.NoError(t, os.WriteFile(filepath.Join(s.dir, language.file), []byte(language.prelude+text), 0o600))
			if name == "typescript" {
				s.run("npm", "install", "--install-links", "--offline", "--no-audit", "--cache", t.TempDir(), "--prefix", s.dir, inRepository(t, "sdk/typescript"))
			}
			first := s.start(interpreter, language.file)
			s.Approve(s.proposed())
			require.Contains(t, must(first.wait())(t), "paid 1042 500")
			require.NotContains(t, s.run(interpreter, language.file), "paid")
		})
	}
}
