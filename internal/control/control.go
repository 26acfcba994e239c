// Package control carries out a caller's commands: it authorizes, commits, signals, and replies.
// The API and the pages are thin layers over it. Every method takes the caller, and hides what is someone else's.
// It commits through Store.UpdateAs, or Store.UpdateAuthority, which check the caller again.
package control

import (
	"context"
	"encoding/json"
	"log/slog"
	"slices"
	"time"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/broker"
	"github.com/countersign/countersign/internal/connector"
	"github.com/countersign/countersign/internal/connector/mail"
	"github.com/countersign/countersign/internal/doorbell"
	"github.com/countersign/countersign/internal/evidence"
	"github.com/countersign/countersign/internal/keys"
	"github.com/countersign/countersign/internal/oidc"
	"github.com/countersign/countersign/internal/store"
	"github.com/countersign/countersign/internal/throttle"
	"github.com/countersign/countersign/internal/webhook"
	"github.com/countersign/countersign/workflows"
)

const (
	// signalTimeout bounds how long a command waits for Temporal. The sweep delivers what is not sent by then.
	signalTimeout = 3 * time.Second
	// answerTimeout is how long a call, an assure or an advance waits for the workflow.
	answerTimeout = 10 * time.Second
)

// Control is the control plane.
type Control struct {
	Store    *store.Store
	Doorbell *doorbell.Doorbell
	Broker   *broker.Broker
	Mail     *mail.Accounts
	Keys     *keys.Keys
	// Models are the configured models, the default first.
	Models     []domain.ModelSpec
	Limits     domain.Limits
	Version    string
	TemporalUI string
	// PublicURL is the address at which people reach the server.
	PublicURL string
	// Endpoints are the configured webhooks.
	Endpoints webhook.Endpoints
	// Provider is the identity provider, or nil.
	Provider *oidc.Provider
	Throttle *throttle.Throttle

	shutdown shutdown
}

// Key is a request's Idempotency-Key, or empty.
type Key string

// Server describes the server and the caller.
func (c *Control) Server(caller domain.Caller) domain.Server {
	server := domain.Server{Version: c.Version, PublicKey: evidence.PublicKey(c.Keys.Signing), FormerKeys: c.Keys.Former,
		Models: []string{}, Caller: caller.Token, Tenant: caller.Tenant, Person: caller.Person}
	if caller.Role == domain.TokenPersonal {
		server.Models = c.offer(caller).ModelNames()
	}
	if caller.RequireHost("see Temporal") == nil {
		server.TemporalUI = c.TemporalUI
	}
	return server
}

// catalog returns the tools that the caller's tenant has.
func (c *Control) catalog(caller domain.Caller) *connector.Catalog {
	return c.Broker.Catalog.Within(caller.Tenant)
}

func (c *Control) offer(caller domain.Caller) domain.Offer { return c.catalog(caller).Offer(c.Models) }

// command commits a change to a run that is the caller's, and then rings its workflow.
func (c *Control) command(ctx context.Context, caller domain.Caller, id domain.RunID, signal workflows.Signal, change func(*store.RunTx) error) (*domain.Run, error) {
	return c.intervene(ctx, caller, id, signal, func(tx *store.RunTx) error {
		if err := caller.RequireHold("run", tx.Run.Owner, tx.Run.CreatedBy); err != nil {
			return err
		}
		return change(tx)
	})
}

// intervene is command for any run that the caller sees. The change must itself say who may make it.
func (c *Control) intervene(ctx context.Context, caller domain.Caller, id domain.RunID, signal workflows.Signal, change func(*store.RunTx) error) (*domain.Run, error) {
	run, err := c.commit(ctx, caller, id, change)
	if store.Committed(err) {
		c.ring(ctx, id, signal)
	}
	return run, err
}

// recordedIf keeps the change that led to a refusal with this code.
func recordedIf(code domain.Code, err error) error {
	if domain.CodeOf(err) == code {
		return store.Recorded{Refusal: err}
	}
	return err
}

func (c *Control) commit(ctx context.Context, caller domain.Caller, id domain.RunID, change func(*store.RunTx) error) (run *domain.Run, err error) {
	err = c.Store.UpdateAs(ctx, caller, func(tx *store.Tx) error {
		locked, err := tx.LockRun(ctx, id)
		if err != nil {
			return err
		}
		if run = locked.Run; !caller.Sees(run.Owner, run.CreatedBy) {
			return domain.NotFound("run")
		}
		locked.NeedsWake()
		return change(locked)
	})
	return run, err
}

// follow carries a committed change on to the runs that it touches, even if its caller has since hung up or lost their credential.
func (c *Control) follow(ctx context.Context, runs []domain.RunID, signal workflows.Signal, change func(*store.RunTx) error) error {
	ctx = context.WithoutCancel(ctx)
	for _, id := range runs {
		if _, err := c.Store.UpdateRun(ctx, id, func(tx *store.RunTx) error {
			tx.NeedsWake()
			return change(tx)
		}); err != nil {
			return err
		}
		c.ring(ctx, id, signal)
	}
	return nil
}

func (c *Control) ring(ctx context.Context, id domain.RunID, signal workflows.Signal) {
	notify(ctx, id, func(ctx context.Context, id domain.RunID) error { return c.Doorbell.Ring(ctx, id, signal) })
}

// notify tells Temporal of a committed change. A failure is not the caller's: the change stands.
func notify(ctx context.Context, id domain.RunID, tell func(context.Context, domain.RunID) error) {
	ctx, stop := context.WithTimeout(context.WithoutCancel(ctx), signalTimeout)
	defer stop()
	if err := tell(ctx, id); err != nil {
		slog.WarnContext(ctx, "Temporal did not take a signal; the sweep will send it", "run", id, "cause", err)
	}
}

// await reads until done reports true, the time is up or the caller leaves, and returns what it last read.
func await[T any](ctx context.Context, c *Control, id domain.RunID, patience time.Duration, read func() (T, error), done func(T) bool) (T, error) {
	changed, stop := c.Store.Watch(id)
	defer stop()
	return awaitOn(ctx, c, changed, patience, read, done)
}

func awaitOn[T any](ctx context.Context, c *Control, changed <-chan struct{}, patience time.Duration, read func() (T, error), done func(T) bool) (T, error) {
	timeout := time.After(patience)
	for {
		value, err := read()
		if err != nil || done(value) {
			return value, err
		}
		select {
		case <-changed:
		case <-timeout:
			return value, nil
		case <-c.shutdown.waitsEnded():
			return value, nil
		case <-ctx.Done():
			return value, nil
		}
	}
}

// createOnce makes something at most once for a key. The route and the request say what the key stands for.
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
			return domain.Page[T]{}, domain.BadCursor()
		}
		items = items[last+1:]
	}
	if page.Limit == 0 || len(items) <= page.Limit {
		return domain.Page[T]{Items: append([]T{}, items...)}, nil
	}
	return domain.Page[T]{Items: items[:page.Limit], NextCursor: name(items[page.Limit-1])}, nil
}
