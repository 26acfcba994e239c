// Package control carries out what a caller asks for. The HTTP API, the MCP server and the web pages are thin layers
// over it, so each rule about who may do what is written once, here.
//
// A command checks the caller, commits its change to the store, signals the run's workflow, and returns the result.
// The commit is what counts: if the signal is lost, the sweep sends it later. Commands commit through Store.UpdateAs or
// Store.UpdateAuthority, which check the caller's credential again inside the transaction. A record that the caller
// may not see reads as not found.
package control

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/policy"
	"github.com/countersign/countersign/internal/broker"
	"github.com/countersign/countersign/internal/connector"
	"github.com/countersign/countersign/internal/connector/connection"
	"github.com/countersign/countersign/internal/connector/mail"
	"github.com/countersign/countersign/internal/evidence"
	"github.com/countersign/countersign/internal/keys"
	"github.com/countersign/countersign/internal/oidc"
	"github.com/countersign/countersign/internal/roster"
	"github.com/countersign/countersign/internal/signaler"
	"github.com/countersign/countersign/internal/store"
	"github.com/countersign/countersign/internal/throttle"
	"github.com/countersign/countersign/internal/webhook"
)

const (
	// signalTimeout bounds how long a command waits for Temporal. The sweep delivers what is not sent by then.
	signalTimeout = 3 * time.Second
	// answerTimeout is how long a call, an assure, an advance or a look waits for its outcome before the request is answered.
	answerTimeout = 10 * time.Second
)

// Control has a method for each thing that a caller can read or do. The server fills in its fields once, at startup,
// and then shares it among all requests. A handler gets a domain.Caller from Authenticate and passes it to one method.
type Control struct {
	Store       *store.Store
	Signaler    *signaler.Signaler
	Broker      *broker.Broker
	Mail        *mail.Accounts
	Connections *connection.Manager
	Keys        *keys.Keys
	Roster      *roster.Roster
	Limits      policy.Limits
	Version     string
	TemporalUI  string
	// PublicURL is the address at which people reach the server.
	PublicURL string
	// Endpoints are the configured webhooks.
	Endpoints webhook.Endpoints
	// Provider is the identity provider, or nil.
	Provider *oidc.Provider
	Throttle *throttle.Throttle
	// Web fetches an app's description once its owner has agreed. It connects only where web_fetch may.
	Web http.RoundTripper
	// FolderFull reports whether the data folder's disk is full. It is nil if the folder holds neither the records nor Temporal.
	FolderFull func() bool

	shutdown shutdown
}

// Key is a request's Idempotency-Key, or empty.
type Key string

// Server describes the server and the caller.
func (c *Control) Server(caller domain.Caller) domain.Server {
	server := domain.Server{Version: c.Version, PublicKey: evidence.PublicKey(c.Keys.Signing), FormerKeys: c.Keys.Former,
		Token: caller.Token, Tenant: caller.Tenant, Person: caller.Person}
	server.PasskeyURL, _ = c.PasskeyOrigin() // It is left out if there is none.
	if caller.RequireServerAdmin("see Temporal") == nil {
		server.TemporalUI = c.TemporalUI
	}
	return server
}

// catalog returns the tools that the caller's tenant has.
func (c *Control) catalog(caller domain.Caller) *connector.Catalog {
	return c.Broker.Catalog.OfPerson(caller.Owner.PersonID).Within(caller.Tenant)
}

func (c *Control) offer(caller domain.Caller) domain.Offer {
	return c.catalog(caller).Offer(c.Models())
}

// createOnce calls create at most once for an idempotency key, and gives a repeated request the first id.
// The route and the request are recorded with the key, so that using it for something else is refused.
func createOnce[ID ~string, Request any](ctx context.Context, tx *store.Tx, caller domain.Caller, key Key, route string, request Request, create func() (ID, error)) (ID, error) {
	once := store.Once{Caller: caller, Key: string(key)}
	if key != "" {
		body, err := json.Marshal(request)
		if err != nil {
			return "", err
		}
		once.Request = domain.DigestOf(append([]byte(route), body...))
	}
	return store.Create(ctx, tx, once, create)
}

// pageOf pages through a list that is held in memory. The cursor is the last name seen.
func pageOf[T any](items []T, page domain.PageRequest, name func(T) string) (domain.Page[T], error) {
	if page.Cursor != "" {
		last := slices.IndexFunc(items, func(item T) bool { return name(item) == page.Cursor })
		if last < 0 {
			return domain.Page[T]{}, store.BadCursor()
		}
		items = items[last+1:]
	}
	if page.Limit == 0 || len(items) <= page.Limit {
		return domain.Page[T]{Items: append([]T{}, items...)}, nil
	}
	return domain.Page[T]{Items: items[:page.Limit], NextCursor: name(items[page.Limit-1])}, nil
}

// shutdown is how far the process has got in stopping.
type shutdown struct {
	draining atomic.Bool
	once     sync.Once
	ended    chan struct{}
}

func (s *shutdown) waitsEnded() chan struct{} {
	s.once.Do(func() { s.ended = make(chan struct{}) })
	return s.ended
}

func stopping() error { return domain.Errorf(domain.CodeUnavailable, "this server is stopping") }

// Drain makes Ready fail from now on. Everything else goes on working.
func (c *Control) Drain() { c.shutdown.draining.Store(true) }

// EndWaits breaks off streams, and has each long wait answer with the state so far. Call it once.
func (c *Control) EndWaits() { close(c.shutdown.waitsEnded()) }

// Ready reports whether this process should be sent requests: it is not stopping, it has room to write,
// and the database and Temporal answer.
func (c *Control) Ready(ctx context.Context) error {
	if c.shutdown.draining.Load() {
		return stopping()
	}
	if c.FolderFull != nil && c.FolderFull() {
		return domain.DiskFull("the data folder")
	}
	ctx, stop := context.WithTimeout(ctx, signalTimeout)
	defer stop()
	if _, err := c.Store.Now(ctx); err != nil {
		return domain.Errorf(domain.CodeUnavailable, "the database does not answer")
	}
	if err := c.Store.RequireRoom(ctx); err != nil {
		return err
	}
	if err := c.Signaler.Check(ctx); err != nil {
		return domain.Errorf(domain.CodeUnavailable, "Temporal does not answer")
	}
	return nil
}
