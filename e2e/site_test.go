// Package e2e tests the built binary, with real Temporal and real databases. Only Gmail and the model are faked.
package e2e

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/client"
	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/testing/binarytest"
	"github.com/countersign/countersign/internal/testing/fakegmail"
	"github.com/countersign/countersign/internal/testing/fakemodel"
	"github.com/countersign/countersign/internal/testing/mailserver"
	"github.com/countersign/countersign/internal/testing/storetest"
	"github.com/countersign/countersign/internal/testing/temporaltest"
)

// binary is the program under test.
var binary string

func TestMain(m *testing.M) { os.Exit(run(m)) }

func run(m *testing.M) int {
	// These tests mostly wait on leases and timers, so more can run at once than there are cores.
	_ = flag.Set("test.parallel", strconv.Itoa(2*runtime.GOMAXPROCS(0)))
	if flag.Parse(); testing.Short() {
		fmt.Println("-short does not build the program, which these tests run")
		return 0
	}
	dir, err := os.MkdirTemp("", "countersign-e2e-")
	if err != nil {
		fmt.Println(err)
		return 1
	}
	defer func() { _ = os.RemoveAll(dir) }()
	if binary, err = binarytest.Build(context.Background(), dir, "-tags=e2e"); err != nil {
		fmt.Println(err)
		return 1
	}
	return storetest.Main(m)
}

// site is one installation, with the fakes around it.
type site struct {
	t      testing.TB
	dir    string
	args   []string
	env    []string
	config string
	gmail  *fakegmail.Server
	model  *fakemodel.Server
	// mail is the server on which connectMailbox made the owner's mailbox.
	mail *mailserver.Server

	// These belong to the running server.
	server   *process
	url      string
	temporal string
	token    string
	api      *client.Client
}

// setup says what a site has. The zero value is SQLite, the local mailbox and no model.
type setup struct {
	database storetest.Database
	// gmail configures a fake Gmail, and connects it unless unconnected is set.
	gmail, unconnected bool
	script             fakemodel.Script
	// apart starts a Temporal outside the server, which then has no worker of its own.
	apart bool
	// config is added to countersign.yaml.
	config    string
	args, env []string
}

// newSite starts a server.
func newSite(t testing.TB, want setup) *site {
	t.Helper()
	s := planSite(t, want)
	s.start()
	if want.gmail && !want.unconnected {
		s.connect()
	}
	return s
}

// planSite starts all that is around a server.
func planSite(t testing.TB, want setup) *site {
	t.Helper()
	s := &site{t: t, dir: filepath.Join(t.TempDir(), "data folder"), args: want.args, env: want.env}
	if want.database == storetest.Postgres {
		s.env = append(s.env, "COUNTERSIGN_DATABASE_URL="+storetest.PostgresURL(t))
	}
	if want.apart {
		s.args = append(s.args, "--no-worker", "--temporal-address", temporaltest.New(t).Address)
	}
	if want.script != nil {
		s.model = fakemodel.New(t, want.script)
		s.env = append(s.env, "MODEL_KEY="+fakemodel.Key)
		s.config += fmt.Sprintf("models:\n  - {name: main, provider: openai, base_url: %q, model: fake, api_key_env: MODEL_KEY}\n", s.model.URL)
	}
	if want.gmail {
		g := fakegmail.New(t)
		s.gmail, s.env = g, append(s.env, "GMAIL_CLIENT_SECRET="+fakegmail.ClientSecret)
		s.config += fmt.Sprintf("gmail: {client_id: %q, client_secret_env: GMAIL_CLIENT_SECRET, api_url: %q, auth_url: %q, token_url: %q, revoke_url: %q}\n",
			fakegmail.ClientID, g.APIURL, g.AuthURL, g.TokenURL, g.RevokeURL)
	}
	s.config += want.config
	return s
}

// start starts the server, again if it was stopped, with the site's present config.
func (s *site) start() {
	s.t.Helper()
	s.spawn()
	s.attach()
}

func (s *site) spawn() {
	s.t.Helper()
	require.NoError(s.t, os.MkdirAll(s.dir, 0o700))
	require.NoError(s.t, os.WriteFile(filepath.Join(s.dir, "countersign.yaml"), []byte(s.config), 0o600))
	listen := strings.TrimPrefix(s.url, "http://")
	if listen == "" {
		listen = storetest.FreeAddress(s.t)
	}
	s.server = launch(s.t, s.env, append([]string{"serve", "--data-dir", s.dir, "--listen", listen}, s.args...)...)
}

// attach waits for the server to listen.
func (s *site) attach() {
	s.t.Helper()
	s.url, s.temporal = s.server.expect(`listening on (\S+)\n`), s.server.expect(`Temporal +(127\S+)\n`)
	s.token = strings.TrimSpace(string(must(os.ReadFile(filepath.Join(s.dir, "owner.token")))(s.t)))
	s.api = client.New(s.url, s.token)
}

// crash kills the server with kill -9, and starts it again at the same address.
func (s *site) crash() {
	s.t.Helper()
	s.server.kill()
	s.start()
}

// connect gives the server fresh consent to the fake Gmail, and returns its refresh token.
func (s *site) connect() string {
	s.t.Helper()
	token := s.gmail.IssueRefreshToken()
	must(s.api.ConnectGmail(s.t.Context(), domain.ConnectRequest{RefreshToken: token}))(s.t)
	return token
}

// cli starts a client command as the server's own user.
func (s *site) cli(args ...string) *process {
	s.t.Helper()
	return launch(s.t, []string{"COUNTERSIGN_DATA_DIR=" + s.dir}, args...)
}

// must unwraps a result, and fails the test on an error.
func must[T any](value T, err error) func(testing.TB) T { return storetest.Must(value, err) }

// worker starts a separate worker for the site.
func (s *site) worker() *process {
	s.t.Helper()
	worker := launch(s.t, s.env, "worker", "--data-dir", s.dir, "--temporal-address", s.temporal)
	worker.expect("worker is running")
	return worker
}
