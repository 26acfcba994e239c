//go:build unix

package faults

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/client"
	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/testing/fakegmail"
	"github.com/countersign/countersign/internal/testing/fakemodel"
	"github.com/countersign/countersign/internal/testing/storetest"
	"github.com/countersign/countersign/internal/testing/temporaltest"
)

const apiCount, workerCount = 2, 3

const config = `models: [{name: main, provider: openai, base_url: %q, model: fake, api_key_env: MODEL_KEY}]
gmail: {client_id: %q, client_secret_env: GMAIL_CLIENT_SECRET, api_url: %q, auth_url: %q, token_url: %q, revoke_url: %q}
`

// site is an installation at its grown size, all on loopback.
type site struct {
	t        *testing.T
	postgres *storetest.Cluster
	temporal *temporaltest.Server
	gmail    *fakegmail.Server
	// smtp is nil if mail goes through Gmail.
	smtp            *mailServer
	apis, processes []*process
	api             *client.Client
	key             domain.PublicKey

	mailDoors, modelDoors doors
	// failing is above zero while the mail service fails every request.
	failing atomic.Int32
	// passing counts the mails that were posted and have yet to be taken or turned away.
	passing atomic.Int32
	// away counts the long outages that are under way.
	away atomic.Int32

	traps                                  traps
	apiKills                               atomic.Int32
	restartingPostgres, restartingTemporal sync.Mutex
}

func newSite(t *testing.T, binary string, through service, plan []stage) *site {
	s := &site{t: t, postgres: storetest.NewCluster(t), temporal: temporaltest.New(t), gmail: fakegmail.New(t)}
	dir, model, front := t.TempDir(), fakemodel.New(t, script(plan)), &balancer{}
	env := []string{"HOME=" + dir, "TMPDIR=" + dir, "COUNTERSIGN_DATA_DIR=" + dir, "COUNTERSIGN_DATABASE_URL=" + s.postgres.NewDatabase(t),
		"COUNTERSIGN_TEMPORAL_ADDRESS=" + s.temporal.Address, "MODEL_KEY=" + fakemodel.Key, "GMAIL_CLIENT_SECRET=" + fakegmail.ClientSecret}
	var starting sync.WaitGroup
	start := func(name string, args ...string) *process {
		p, file := newProcess(t, name), filepath.Join(dir, name+".yaml")
		require.NoError(t, os.WriteFile(file, fmt.Appendf(nil, config, s.wire(p, &s.modelDoors, model.URL),
			fakegmail.ClientID, s.wire(p, &s.mailDoors, s.gmail.APIURL), s.gmail.AuthURL, s.gmail.TokenURL, s.gmail.RevokeURL), 0o600))
		p.args, p.env = append(append([]string{binary}, args...), "--config", file), env
		starting.Go(p.start)
		s.processes = append(s.processes, p)
		return p
	}
	for i := range apiCount {
		front.addresses = append(front.addresses, storetest.FreeAddress(t))
		s.apis = append(s.apis, start(fmt.Sprint("api", i+1), "serve", "--no-worker", "--listen", front.addresses[i]))
	}
	for i := range workerCount {
		start(fmt.Sprint("worker", i+1), "worker")
	}
	starting.Wait()

	s.api = client.New("http://"+front.addresses[0], strings.TrimSpace(string(must(os.ReadFile(filepath.Join(dir, "owner.token")))(t))))
	s.api.HTTP.Transport = front
	s.key = must(s.api.GetServer(t.Context()))(t).PublicKey
	if through == smtp {
		s.connectMailServer()
	} else {
		must(s.api.ConnectGmail(t.Context(), domain.ConnectRequest{RefreshToken: s.gmail.IssueRefreshToken()}))(t)
	}
	return s
}

// balancer gives each request to the next API, dead or alive.
type balancer struct {
	addresses []string
	turn      atomic.Int32
	transport http.Transport
}

func (b *balancer) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.URL.Host = b.addresses[int(b.turn.Add(1))%len(b.addresses)]
	return b.transport.RoundTrip(request)
}

var errandName = regexp.MustCompile(`Errand \d+`)

// script has the agent propose one of its errand's mails in each turn.
func script(plan []stage) fakemodel.Script {
	letters := map[string][]letter{}
	for _, stage := range plan {
		for _, errand := range stage.errands {
			letters[errand.name] = errand.letters
		}
	}
	return func(_ context.Context, request fakemodel.Request) fakemodel.Reply {
		for _, message := range request.Messages {
			if wanted := letters[errandName.FindString(message.Content)]; request.Turn() < len(wanted) {
				return fakemodel.Calls(fakemodel.Use(domain.ToolMailSend, wanted[request.Turn()].Mail))
			}
		}
		return fakemodel.Reply{Text: "That is all."}
	}
}

func must[T any](value T, err error) func(testing.TB) T { return storetest.Must(value, err) }
