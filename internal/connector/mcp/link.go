package mcp

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/ops/version"
)

const (
	// maxTools is the most tools of one MCP server.
	maxTools = 500
	// maxMessageBytes is the size of one message from such a server.
	maxMessageBytes = 16 << 20
	// handshakeVersion is the last protocol that opens with initialize. With a program it is tried first,
	// since an older one may hang or die on the request with which later protocols open.
	handshakeVersion = "2025-11-25"
	methodDiscover   = "server/discover"
	// maxDiscover leaves time for initialize, at an older server that does not answer what it does not know.
	maxDiscover = 10 * time.Second
)

// sdkCodes are the JSON-RPC codes that the SDK gives to failures on our own side.
var sdkCodes = []int64{-32003, -32004, -32005}

var errNotSent = errors.New("the connection ended before the call was sent")

// dialer opens a way to the server. disconnect ends it, whatever state it is in.
type dialer func(stderr *tail, tasks *taskOnly) (transport sdk.Transport, disconnect func(), err error)

// link is one session with a server.
type link struct {
	session    *sdk.ClientSession
	tasks      *taskOnly
	disconnect func()
	since      time.Time
	ended      chan struct{}
	// inUse is shared by the calls in flight, and taken for good by close.
	inUse sync.RWMutex
}

func (s *Server) connect(ctx context.Context, limit time.Duration, stderr *tail) (*link, error) {
	ctx, stop := context.WithTimeout(ctx, limit)
	defer stop()
	if s.settings.URL != "" {
		// The SDK goes back to initialize by itself, unless an odd answer to the first request has broken its connection.
		if opened, err := s.open(ctx, "", stderr); err == nil || classified(err) {
			return opened, err
		}
		return s.open(ctx, handshakeVersion, stderr)
	}
	opened, err := s.open(ctx, handshakeVersion, stderr)
	if answer, ok := errors.AsType[*jsonrpc.Error](err); ok && !slices.Contains(sdkCodes, answer.Code) {
		return s.open(ctx, "", stderr)
	}
	return opened, err
}

func (s *Server) open(ctx context.Context, protocol string, stderr *tail) (*link, error) {
	tasks := &taskOnly{}
	transport, disconnect, err := s.dial(stderr, tasks)
	if err != nil {
		return nil, err
	}
	client := sdk.NewClient(&sdk.Implementation{Name: "countersign", Version: version.Current().Version}, &sdk.ClientOptions{
		// The server may ask nothing of us. Offering roots would even replace the folders that the owner gave it.
		Capabilities: &sdk.ClientCapabilities{},
		// Otherwise the SDK sends a call again when the server asks it to.
		MultiRoundTrip: &sdk.MultiRoundTripOptions{Disabled: true},
		ToolListChangedHandler: func(context.Context, *sdk.ToolListChangedRequest) {
			select {
			case s.changed <- struct{}{}:
			default:
			}
		},
	})
	client.AddSendingMiddleware(takeListing)
	session, err := within(ctx, func() (*sdk.ClientSession, error) { return s.handshake(ctx, client, transport, protocol) })
	if err != nil {
		disconnect()
		return nil, err
	}
	opened := &link{session: session, tasks: tasks, disconnect: disconnect, since: time.Now(), ended: make(chan struct{})}
	go func() {
		_ = session.Wait() // The next try to connect gives the reason, if it lasts.
		close(opened.ended)
	}()
	return opened, nil
}

// handshake opens a session. The SDK follows any failure of server/discover with initialize, and reports only the second failure.
// A server that has no initialize would so hide that it wants a token, or is down.
func (s *Server) handshake(ctx context.Context, client *sdk.Client, transport sdk.Transport, protocol string) (*sdk.ClientSession, error) {
	var first error
	client.AddSendingMiddleware(func(next sdk.MethodHandler) sdk.MethodHandler {
		return func(ctx context.Context, method string, request sdk.Request) (sdk.Result, error) {
			if method != methodDiscover || s.settings.URL == "" {
				return next(ctx, method, request)
			}
			ctx, stop := context.WithTimeout(ctx, min(maxDiscover, s.settings.CallTimeout()))
			defer stop()
			var result sdk.Result
			result, first = next(ctx, method, request)
			return result, first
		}
	})
	session, err := client.Connect(ctx, transport, &sdk.ClientSessionOptions{ProtocolVersion: protocol})
	if err == nil || classified(err) || !classified(first) {
		return session, err
	}
	if refused, is := errors.AsType[*denial](first); is && refused.giveUp != nil {
		refused.remedy = refused.giveUp()
	}
	return nil, first
}

// classified reports whether a failure is one of access or of the network, and not of the protocol.
func classified(err error) bool {
	_, denied := errors.AsType[*denial](err)
	_, down := errors.AsType[*outage](err)
	_, hadNoToken := errors.AsType[*domain.Error](err)
	return denied || down || hadNoToken || errors.Is(err, context.DeadlineExceeded)
}

// listed is a tool as a server describes it. It has a fault if the protocol gives us no way to call it.
type listed struct {
	*sdk.Tool
	fault string
}

// listingKey has, in the context of a listing, the *[]listed that gathers it.
type listingKey struct{}

// takeListing keeps the SDK from answering a listing from memory, and gathers its tools before the SDK drops any.
func takeListing(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, request sdk.Request) (sdk.Result, error) {
		result, err := next(ctx, method, request)
		if page, ok := result.(*sdk.ListToolsResult); ok && page != nil {
			page.TTLMs = 0
			page.Tools = slices.DeleteFunc(page.Tools, func(tool *sdk.Tool) bool { return tool == nil })
			all, _ := ctx.Value(listingKey{}).(*[]listed)
			for _, tool := range page.Tools {
				*all = append(*all, listed{tool, "wants arguments sent as headers in a way that the protocol forbids"})
			}
			if len(*all) > maxTools {
				return nil, fmt.Errorf("it has more than the limit of %d", maxTools)
			}
		}
		return result, err
	}
}

func (l *link) list(ctx context.Context, limit time.Duration) ([]listed, error) {
	ctx, stop := context.WithTimeout(ctx, limit)
	defer stop()
	return within(ctx, func() (all []listed, _ error) {
		for tool, err := range l.session.Tools(context.WithValue(ctx, listingKey{}, &all), nil) {
			if err != nil {
				return nil, err
			}
			kept := &all[slices.IndexFunc(all, func(one listed) bool { return one.Tool == tool })]
			if kept.fault = ""; l.tasks.has(tool.Name) {
				kept.fault = "can be called only as a task, which Countersign does not do"
			}
		}
		return all, nil
	})
}

// call sends one request, once.
func (l *link) call(ctx context.Context, params *sdk.CallToolParams) (*sdk.CallToolResult, error) {
	if ctx.Err() != nil || !l.inUse.TryRLock() {
		return nil, errNotSent
	}
	defer l.inUse.RUnlock()
	answer, err := within(ctx, func() (*sdk.CallToolResult, error) { return l.session.CallTool(ctx, params) })
	if err != nil && ctx.Err() != nil {
		return nil, ctx.Err() // The SDK's error may be that of its notice of cancellation, which says nothing of the call.
	}
	return answer, err
}

// close lets the calls in flight end first. Each has a timeout.
func (l *link) close() {
	l.inUse.Lock()
	ctx, stop := context.WithTimeout(context.Background(), grace)
	defer stop()
	_, _ = within(ctx, func() (struct{}, error) { return struct{}{}, l.session.Close() }) // The link ends below in any case.
	l.disconnect()
}

// within returns when ctx ends even if work does not, as a write to a program that has stopped reading will not.
func within[Result any](ctx context.Context, work func() (Result, error)) (none Result, _ error) {
	var result Result
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = work()
		done <- err
	}()
	select {
	case err := <-done:
		return result, err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}
