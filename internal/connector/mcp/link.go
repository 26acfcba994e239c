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

	"github.com/countersign/countersign/internal/ops/version"
)

const (
	maxTools        = 500
	maxMessageBytes = 16 << 20
	// handshakeVersion is the last protocol that opens with initialize. It is tried first,
	// since older servers may hang or die on the request with which later ones open.
	handshakeVersion = "2025-11-25"
)

// sdkCodes are the JSON-RPC codes that the SDK gives to failures on our own side.
var sdkCodes = []int64{-32003, -32004, -32005}

var errNotSent = errors.New("the connection ended before the call was sent")

// dialer opens a way to the server. disconnect ends it, whatever state it is in.
type dialer func(stderr *tail) (transport sdk.Transport, disconnect func(), err error)

// link is one session with a server.
type link struct {
	session    *sdk.ClientSession
	disconnect func()
	since      time.Time
	ended      chan struct{}
	// inUse is shared by the calls in flight, and taken for good by close.
	inUse sync.RWMutex
}

func (s *Server) connect(ctx context.Context, limit time.Duration, stderr *tail) (*link, error) {
	ctx, stop := context.WithTimeout(ctx, limit)
	defer stop()
	opened, err := s.open(ctx, handshakeVersion, stderr)
	if answer, ok := errors.AsType[*jsonrpc.Error](err); ok && !slices.Contains(sdkCodes, answer.Code) {
		return s.open(ctx, "", stderr)
	}
	return opened, err
}

func (s *Server) open(ctx context.Context, protocol string, stderr *tail) (*link, error) {
	transport, disconnect, err := s.dial(stderr)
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
	client.AddSendingMiddleware(neverCache)
	session, err := within(ctx, func() (*sdk.ClientSession, error) {
		return client.Connect(ctx, transport, &sdk.ClientSessionOptions{ProtocolVersion: protocol})
	})
	if err != nil {
		disconnect()
		return nil, err
	}
	opened := &link{session: session, disconnect: disconnect, since: time.Now(), ended: make(chan struct{})}
	go func() {
		_ = session.Wait() // The next try to connect gives the reason, if it lasts.
		close(opened.ended)
	}()
	return opened, nil
}

// neverCache keeps the SDK from answering a listing from memory.
func neverCache(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, request sdk.Request) (sdk.Result, error) {
		result, err := next(ctx, method, request)
		if page, ok := result.(*sdk.ListToolsResult); ok && page != nil {
			page.TTLMs = 0
			page.Tools = slices.DeleteFunc(page.Tools, func(tool *sdk.Tool) bool { return tool == nil })
		}
		return result, err
	}
}

func (l *link) list(ctx context.Context, limit time.Duration) ([]*sdk.Tool, error) {
	ctx, stop := context.WithTimeout(ctx, limit)
	defer stop()
	return within(ctx, func() (tools []*sdk.Tool, _ error) {
		for tool, err := range l.session.Tools(ctx, nil) {
			if err != nil {
				return nil, err
			}
			if tools = append(tools, tool); len(tools) > maxTools {
				return nil, fmt.Errorf("it has more than the limit of %d", maxTools)
			}
		}
		return tools, nil
	})
}

// call sends one request, once.
func (l *link) call(ctx context.Context, params *sdk.CallToolParams) (*sdk.CallToolResult, error) {
	if ctx.Err() != nil || !l.inUse.TryRLock() {
		return nil, errNotSent
	}
	defer l.inUse.RUnlock()
	return within(ctx, func() (*sdk.CallToolResult, error) { return l.session.CallTool(ctx, params) })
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
