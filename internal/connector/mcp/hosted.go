package mcp

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/config"
	"github.com/countersign/countersign/internal/connector"
	"github.com/countersign/countersign/internal/connector/connection"
	"github.com/countersign/countersign/internal/connector/mcp/oauth"
	"github.com/countersign/countersign/internal/connector/webfetch"
)

// firstListing is how long a person who has just signed in waits to see the server's tools.
const firstListing = 10 * time.Second

// Hosted is the client of an MCP server to which each person signs in. It keeps a Server for each of them, with their own token,
// sessions and tools, since even the list of tools can tell of an account. Everyone else has only stand-ins for the configured tools.
type Hosted struct {
	// Provider makes and ends the sign-ins. It works without Open.
	Provider connection.Provider

	settings    config.MCPServer
	client      *oauth.Client
	headers     map[string]string
	connections *connection.Manager
	// blank has the settings of every person's Server, and is never started.
	blank *Server

	mutex    sync.Mutex
	byPerson map[domain.PersonID]*Server
	life     context.Context
	stop     context.CancelFunc
	running  sync.WaitGroup
}

// NewHosted makes no request. The guard says which addresses a sign-in may reach, besides the server's own.
func NewHosted(settings config.MCPServer, guard webfetch.Guard) (*Hosted, error) {
	client, clientErr := oauth.New(settings, guard)
	headers, headersErr := settings.Headers()
	if err := domain.FirstError(clientErr, headersErr); err != nil {
		return nil, err
	}
	h := &Hosted{settings: settings, client: client, headers: headers, byPerson: map[domain.PersonID]*Server{}}
	h.life, h.stop = context.WithCancel(context.Background())
	h.Provider = connection.Provider{Name: h.name(), For: settings.Tenants.Has, OAuth: &connection.OAuth{Begin: h.begin, Finish: client.Finish},
		Describe: describe, Check: h.check, Revoke: client.Revoke, Ready: h.ready, Changed: h.changed,
		Note: "If the service has ended your sign-in, use the same account again, since your grants and approvals go on. Any other sign-in ends them."}
	return h, nil
}

func (h *Hosted) name() domain.Provider { return domain.Provider(h.settings.Name) }

// Open puts stand-ins for the configured tools in the catalog. Whenever a person's tools change there, redefine is called.
func (h *Hosted) Open(connections *connection.Manager, catalog *connector.Catalog, redefine func(context.Context) error) error {
	h.connections, h.blank = connections, newServer(h.settings, catalog, redefine)
	h.blank.hosted = h
	return h.blank.expect()
}

// Start connects for each person who has signed in, and for those who do so later in any process. It waits a little for the first answers.
func (h *Hosted) Start(ctx context.Context) {
	changed, unwatch := h.connections.Store.WatchConnections()
	waiting, stop := context.WithTimeout(ctx, addressStartWait)
	defer stop()
	seen := h.follow(waiting, nil)
	h.running.Go(func() {
		defer unwatch()
		for {
			select {
			case <-changed:
			case <-time.After(lastRetry):
			case <-h.life.Done():
				return
			}
			waiting, stop := context.WithTimeout(h.life, addressStartWait)
			seen = h.follow(waiting, seen)
			stop()
		}
	})
}

// follow lists the tools anew for each person whose connection is not as it was seen before.
func (h *Hosted) follow(ctx context.Context, before map[domain.Owner]string) map[domain.Owner]string {
	all, err := h.connections.Store.ConnectionsTo(ctx, h.name())
	if err != nil {
		if h.life.Err() == nil {
			slog.WarnContext(ctx, "the sign-ins to an MCP server could not be read, and will be read again", "mcp_server", h.name(), "cause", err)
		}
		return before
	}
	now := map[domain.Owner]string{}
	for owner := range before {
		now[owner] = ""
	}
	for _, stored := range all {
		now[stored.Owner] = fmt.Sprint(stored.Status, stored.ConnectedAt)
	}
	var listings sync.WaitGroup
	for owner := range now {
		if now[owner] != before[owner] {
			listings.Go(func() { h.changed(ctx, owner) })
		}
	}
	listings.Wait()
	return now
}

// changed brings a person's tools up to date with their connection. If it cannot be used, their sessions end too.
func (h *Hosted) changed(ctx context.Context, owner domain.Owner) {
	ctx, stop := context.WithTimeout(ctx, firstListing)
	defer stop()
	if own, err := h.serverOf(ctx, owner); err == nil && domain.CodeOf(own.reach(ctx).err) == domain.CodeConnectionNeeded {
		for _, idle := range own.idleSessions(ctx) {
			own.end(idle)
		}
	}
}

func (h *Hosted) ready(ctx context.Context, owner domain.Owner) error {
	own, err := h.serverOf(ctx, owner)
	if err != nil {
		return err
	}
	return own.latest.Load().err
}

// serverOf returns a person's own Server, which it starts if they have signed in.
func (h *Hosted) serverOf(ctx context.Context, owner domain.Owner) (*Server, error) {
	h.mutex.Lock()
	own := h.byPerson[owner.PersonID]
	h.mutex.Unlock()
	if own != nil {
		return own, nil
	}
	signIn := &account{Hosted: h, owner: owner}
	if _, err := signIn.read(ctx); err != nil {
		return nil, err
	}
	if tenant, err := h.connections.Store.TenantName(ctx, owner.TenantID); err != nil || !h.settings.Tenants.Has(tenant) {
		return nil, domain.FirstError(err, h.blank.refusal("is not for this tenant"))
	}

	h.mutex.Lock()
	defer h.mutex.Unlock()
	if h.life.Err() != nil {
		return nil, h.blank.unavailable("has stopped")
	}
	if own = h.byPerson[owner.PersonID]; own == nil {
		own = newServer(h.settings, h.blank.catalog, h.blank.redefine)
		own.Trees, own.hosted, own.account, own.dial = h.connections.Store, h, signIn, addressDialer(h.settings.URL, h.headers, signIn)
		own.log = own.log.With("person", owner.PersonID)
		own.run(h.life)
		h.byPerson[owner.PersonID] = own
	}
	return own, nil
}

// Close ends every person's connection, and waits until a refresh token that is on its way has been stored.
func (h *Hosted) Close() {
	h.mutex.Lock()
	h.stop()
	all := slices.Collect(maps.Values(h.byPerson))
	h.mutex.Unlock()
	h.running.Wait()
	for _, own := range all {
		own.Close()
		own.account.renewing.Lock()
		own.account.renewing.Unlock() //nolint:staticcheck // It only waits.
	}
}

// probe lists the tools with a token that is never renewed, or with none. It returns the server's challenge if that is refused.
func (h *Hosted) probe(ctx context.Context, token string) (*oauth.Challenge, error) {
	headers := maps.Clone(h.headers)
	if token != "" {
		headers["Authorization"] = "Bearer " + token
	}
	s := newServer(h.settings, nil, nil)
	s.dial, s.account = addressDialer(h.settings.URL, headers, nil), &account{used: []string{token}}
	opened, err := s.connect(ctx, oauth.Timeout, nil)
	if err == nil {
		defer opened.close()
		_, err = opened.list(ctx, oauth.Timeout)
	}
	if refused, is := errors.AsType[*denial](err); is {
		return &refused.challenge, nil
	}
	if err != nil {
		return nil, s.unreached(err, "cannot be reached")
	}
	return nil, nil
}

// challenge is empty for a server that lists its tools to anyone, and wants a token only for a call.
func (h *Hosted) challenge(ctx context.Context) (oauth.Challenge, error) {
	refusal, err := h.probe(ctx, "")
	if domain.CodeOf(err) == domain.CodeRefused {
		err = domain.Errorf(domain.CodeWrongState, "%v", err)
	}
	if refusal == nil {
		return oauth.Challenge{}, err
	}
	return *refusal, nil
}

func (h *Hosted) begin(ctx context.Context, attempt connection.Attempt) (domain.Consent, error) {
	challenge, err := h.challenge(ctx)
	if err != nil {
		return domain.Consent{}, err
	}
	return h.client.Begin(ctx, challenge, attempt)
}

// Check finds the server's sign-in without registering there, and returns the host of its page.
func (h *Hosted) Check(ctx context.Context) (string, error) {
	challenge, err := h.challenge(ctx)
	if err != nil {
		return "", err
	}
	service, err := h.client.Discover(ctx, challenge)
	return service.Host, err
}

// check never refreshes, since it could not store the new refresh token, and the old one may then be spent.
func (h *Hosted) check(ctx context.Context, credential connection.Credential) error {
	signIn := oauth.Read(credential)
	if !h.client.Fits(signIn) {
		return domain.Errorf(domain.CodeConnectionNeeded, "the server has another url or oauth_issuer than when its owner signed in")
	}
	if !signIn.Expired() {
		if refusal, err := h.probe(ctx, signIn.AccessToken); refusal == nil {
			return err
		}
	}
	if signIn.RefreshToken != "" {
		return connection.ErrUntried
	}
	return domain.Errorf(domain.CodeConnectionNeeded, "the server no longer accepts the sign-in")
}
