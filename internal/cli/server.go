package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/countersign/countersign/client"
	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/ops/datadir"
)

var errNoServer = errors.New("no server is running")

// dial returns a client for --server and --token, and takes what they leave out from the data folder.
func dial(server, token string, dataDir func() (datadir.Dir, error)) (*client.Client, error) {
	server, token = strings.TrimSuffix(server, "/"), strings.TrimSpace(token)
	if address, err := url.Parse(server); server != "" && (err != nil || address.Host == "" || (address.Scheme != "http" && address.Scheme != "https")) {
		return nil, fmt.Errorf("--server: %q is not an address such as http://127.0.0.1:7420", server)
	}
	if server != "" && token != "" {
		return client.New(server, token), nil
	}
	dir, err := dataDir()
	if err != nil {
		return nil, err
	}
	recorded, err := recordedAddress(dir)
	if server != "" && (err != nil || server != recorded.String()) {
		return nil, fmt.Errorf("--server %s needs --token: the owner's token goes only to the address recorded beside it, in %s", server, dir.ServerURL())
	}
	if err != nil {
		return nil, err
	}
	if token == "" {
		if token, err = datadir.ReadLine(dir.OwnerToken()); err != nil {
			return nil, fmt.Errorf("give --token, since the owner's cannot be read: %w", err)
		}
		if token == "" {
			return nil, fmt.Errorf("%s is empty; give --token, or restart the server, which writes a new one", dir.OwnerToken())
		}
	}
	api := client.New(recorded.String(), token)
	api.HTTP.Transport = toRecordedAddress{dir, &http.Transport{}}
	return api, nil
}

// toRecordedAddress looks the address up for each request, and uses no proxy. So a follower finds
// a server that came back on another port, and offers no token to a port that the server has given up.
type toRecordedAddress struct {
	dir    datadir.Dir
	direct *http.Transport
}

func (t toRecordedAddress) RoundTrip(request *http.Request) (*http.Response, error) {
	address, err := recordedAddress(t.dir)
	if err != nil {
		return nil, err
	}
	request = request.Clone(request.Context())
	request.URL.Host, request.Host = address.Host, address.Host
	return t.direct.RoundTrip(request)
}

func recordedAddress(dir datadir.Dir) (*url.URL, error) {
	address, err := datadir.ReadLine(dir.ServerURL())
	// A server that was killed leaves its address behind, and anything may have taken the port since.
	if errors.Is(err, fs.ErrNotExist) || (err == nil && !dir.Advertised()) {
		return nil, fmt.Errorf("%w in %s", errNoServer, dir)
	}
	if err != nil {
		return nil, err
	}
	return url.Parse(address)
}

// withRetry makes a request that is safe to repeat. If the console waits for the server, as it does while a run is
// followed, the request is repeated until the server is back.
func withRetry[Reply any](ctx context.Context, c *console, request func() (Reply, error)) (Reply, error) {
	lost := false
	reply, err := client.Retry(ctx, func(err error) bool {
		again := c.isOutage(ctx, err)
		if again && !lost {
			lost = true
			c.progress(time.Now(), "Lost the server; waiting for it to come back")
		}
		return again
	}, request)
	if lost && ctx.Err() == nil {
		c.progress(time.Now(), "The server is back")
	}
	return reply, err
}

// isOutage reports whether an error is worth waiting out. The server has answered before, so that is anything but its
// own refusal, even the 404 that a proxy gives while it is away.
func (c *console) isOutage(ctx context.Context, err error) bool {
	problem, answered := errors.AsType[*domain.Problem](err)
	return c.waitForServer && err != nil && ctx.Err() == nil && (!answered || problem.Status >= http.StatusInternalServerError)
}

func (c *console) getRun(ctx context.Context, id domain.RunID) (domain.Run, error) {
	return withRetry(ctx, c, func() (domain.Run, error) { return c.api.GetRun(ctx, id) })
}

func (c *console) getProposal(ctx context.Context, id domain.ProposalID) (domain.Proposal, error) {
	return withRetry(ctx, c, func() (domain.Proposal, error) { return c.api.GetProposal(ctx, id) })
}

func (c *console) getQuestion(ctx context.Context, id domain.QuestionID) (domain.Question, error) {
	return withRetry(ctx, c, func() (domain.Question, error) { return c.api.GetQuestion(ctx, id) })
}
