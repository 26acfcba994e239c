// Package mcp connects to an outside MCP server, as a program or at an address, and puts its tools in the catalog.
// Their calls are then checked, approved and recorded like those of a built-in tool.
package mcp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/config"
	"github.com/countersign/countersign/internal/connector"
	"github.com/countersign/countersign/internal/sandbox"
)

const (
	// maxReach is the longest that a call waits for its server to list its tools.
	//
	// maxReach is the longest that a call waits for its server to list its tools. Relay gives Prepare a minute.
	maxReach = 45 * time.Second
	// programStartWait is how long a start waits for a server that is a program, which needs time to load.
	programStartWait = 10 * time.Second
	// addressStartWait is how long a start waits for a server at an address. One that answers at all answers soon.
	addressStartWait = 2 * time.Second
)

// Server is the client of one MCP server. After Start, a goroutine keeps it connected and keeps its tools in the catalog
// up to date. Unless the config says that it is shared, each root run makes its calls over a session of its own.
type Server struct {
	// Trees must be set before the first call.
	Trees Trees

	sessions sessions
	settings config.MCPServer
	catalog  *connector.Catalog
	redefine func(context.Context) error
	dial     dialer
	log      *slog.Logger
	// hosted is set if people sign in to the server, and account if this is one person's client of it.
	hosted  *Hosted
	account *account
	// stderr is the end of what its program wrote to stderr.
	stderr tail

	// asks and changed wake the goroutine that keeps the link.
	asks    chan chan<- listing
	changed chan struct{}
	latest  atomic.Pointer[listing]
	tried   chan struct{}
	// answered is set once the server has listed its tools, which shows that it is set up right.
	answered atomic.Bool

	stop    context.CancelFunc
	running sync.WaitGroup
}

// listing is the result of one attempt to list the server's tools.
type listing struct {
	link   *link
	offers map[domain.ToolName]offer
	err    error
}

// New puts stand-ins for the configured tools in the catalog. Whenever the server's tools change there, redefine is called.
// A server to which people sign in needs NewHosted instead.
func New(settings config.MCPServer, walls sandbox.Sandbox, catalog *connector.Catalog, redefine func(context.Context) error) (*Server, error) {
	s := newServer(settings, catalog, redefine)
	headers, err := settings.Headers()
	if s.dial = addressDialer(settings.URL, headers, nil); settings.URL == "" {
		s.dial, err = programDialer(settings, walls)
	}
	if err != nil {
		return nil, err
	}
	return s, s.expect()
}

func newServer(settings config.MCPServer, catalog *connector.Catalog, redefine func(context.Context) error) *Server {
	s := &Server{settings: settings, catalog: catalog, redefine: redefine, log: slog.With("mcp_server", settings.Name),
		asks: make(chan chan<- listing), changed: make(chan struct{}, 1), tried: make(chan struct{}), sessions: sessions{byRoot: map[domain.RunID]*session{}}}
	s.latest.Store(&listing{err: s.unavailable("has not answered yet")})
	return s
}

func (s *Server) expect() error {
	if err := s.catalog.Expect(s.source(), s.tools(s.offers(nil))); err != nil {
		return fmt.Errorf("MCP server %q needs another name: %w", s.settings.Name, err)
	}
	return nil
}

// of returns the Server that makes an owner's calls. It goes by the owner of the call, and never by whose list the tool came from.
func (s *Server) of(ctx context.Context, owner domain.Owner) (*Server, error) {
	if s.hosted == nil {
		return s, nil
	}
	return s.hosted.serverOf(ctx, owner)
}

// person is empty if the server's tools are everyone's.
func (s *Server) person() domain.PersonID {
	if s.account == nil {
		return ""
	}
	return s.account.owner.PersonID
}

func (s *Server) run(ctx context.Context) {
	life, stop := context.WithCancel(ctx)
	s.stop = stop
	s.running.Go(func() { s.runMonitor(life) })
	s.running.Go(func() { s.tidy(life) })
}

// Start connects, and keeps connecting until Close. It waits a little for the first answer.
func (s *Server) Start(ctx context.Context) {
	s.run(context.WithoutCancel(ctx))
	wait := programStartWait
	if s.settings.URL != "" {
		wait = addressStartWait
	}
	select {
	case <-s.tried:
	case <-ctx.Done():
	case <-time.After(min(wait, s.settings.CallTimeout())):
		s.log.Warn("the MCP server has not answered yet; its tools will appear when it does")
	}
}

// Close ends the connection, and the server's program if it has one.
func (s *Server) Close() {
	s.stop()
	s.running.Wait()
}

// reach has the server list its tools afresh, connecting first if need be. Every call begins so, because
// a listing is safe to repeat: a stale connection or a changed tool shows before anything is at stake.
func (s *Server) reach(ctx context.Context) listing {
	answer, asks := make(chan listing, 1), s.asks
	timeout := time.After(s.reachLimit())
	for {
		select {
		case asks <- answer:
			asks = nil
		case now := <-answer:
			return now
		case <-timeout:
			return listing{err: s.unavailable("did not answer within %s", domain.Duration(s.reachLimit()))}
		case <-ctx.Done():
			return listing{err: ctx.Err()}
		}
	}
}

// listOver lists the server's tools over a link, or over a new one if that is nil or fails. It hands each link that
// has failed to retire. The link in its result, which may be nil, is the one to keep.
func (s *Server) listOver(ctx context.Context, current *link, stderr *tail, retire func(*link)) listing {
	if current != nil {
		tools, err := current.list(ctx, s.reachLimit())
		if err == nil || ctx.Err() != nil { // A caller's giving up is no fault of the link, which may hold a run's state.
			return listing{link: current, offers: s.offers(tools), err: ctx.Err()}
		}
		retire(current)
	}
	fresh, err := s.connect(ctx, s.connectLimit(), stderr)
	if err != nil {
		return listing{err: s.unreached(err, "cannot be reached")}
	}
	tools, err := fresh.list(ctx, s.connectLimit())
	if err != nil {
		retire(fresh)
		return listing{err: s.unreached(err, "cannot list its tools")}
	}
	return listing{link: fresh, offers: s.offers(tools)}
}

func (s *Server) reachLimit() time.Duration { return min(s.settings.CallTimeout(), maxReach) }

func (s *Server) connectLimit() time.Duration { return max(s.settings.CallTimeout(), minConnect) }

func (s *Server) source() connector.Source { return connector.Source(s.settings.Prefix()) }

// refusal fails a call for good, and lets its run go on.
func (s *Server) refusal(format string, args ...any) error {
	return domain.Errorf(domain.CodeRefused, "the MCP server %s %s", s.settings.Name, fmt.Sprintf(format, args...))
}

func (s *Server) explain(err error) string {
	if errors.Is(err, context.DeadlineExceeded) {
		return "it did not answer in time"
	}
	if errors.Is(err, io.EOF) && s.settings.URL == "" {
		return "its program ended; if that was before any call, Countersign's log has the last that it wrote"
	}
	return s.sanitize(err.Error())
}

// Check has a started server list its tools, and reports each one that the config names and that cannot be used.
func (s *Server) Check(ctx context.Context) (faults error) {
	now := s.reach(ctx)
	if ctx.Err() != nil {
		now.err = s.refusal("did not answer in time")
	}
	if words := s.stderr.String(); now.err != nil && words != "" {
		return fmt.Errorf("%w: %s", now.err, s.sanitize(words))
	}
	if now.err != nil {
		return now.err
	}
	for _, own := range slices.Sorted(maps.Keys(s.settings.Tools)) {
		faults = errors.Join(faults, s.usable(now, s.settings.ToolName(own)))
	}
	return faults
}
