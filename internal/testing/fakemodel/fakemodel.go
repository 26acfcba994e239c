// Package fakemodel is a model on loopback whose replies a test writes. It speaks OpenAI's Chat Completions or
// Responses, or Anthropic's Messages. It fails the test on a request that any well-known provider would refuse.
package fakemodel

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	"github.com/countersign/countersign/domain"
)

// Key is the API key that the server expects.
const Key = "fake-model-key"

// Name is the one model that the server lists.
const Name = "fake"

// TokensPerTurn is the usage that a reply reports unless it sets its own. It counts as input.
const TokensPerTurn = 100

// Script gives the reply to a request. Its context ends if the caller goes away.
type Script func(context.Context, Request) Reply

// Reply is one turn, or an error.
type Reply struct {
	Text  string
	Calls []Call
	// FinishReason is in Chat Completions' words, and defaults to the usual one.
	FinishReason string
	// Status, if set, makes the reply an HTTP error with Text as its message.
	Status int
	// Usage, if set, replaces TokensPerTurn. A zero one is not reported at all.
	Usage *domain.ModelUsage
	// Hold, if set, stops a stream after its text until the channel yields or the caller leaves.
	Hold <-chan struct{}
}

// Call is a tool call. Its arguments go out as they are, JSON or not.
type Call struct{ Name, Arguments string }

// Use returns a call with these arguments as JSON.
func Use[Name ~string, Arguments any](name Name, arguments Arguments) Call {
	text, err := json.Marshal(arguments)
	if err != nil {
		panic(err)
	}
	return Call{string(name), string(text)}
}

// Calls is a reply that makes these calls.
func Calls(calls ...Call) Reply { return Reply{Calls: calls} }

// Turns is a script that gives the nth reply on the nth turn, and the last one ever after.
func Turns(replies ...Reply) Script {
	return func(_ context.Context, request Request) Reply { return replies[min(request.Turn(), len(replies)-1)] }
}

// Server is the endpoint.
type Server struct {
	// URL is the base_url to configure.
	URL string
	// ScriptsPing has the script answer doctor's request too. Otherwise the server makes the call that doctor asks for.
	ScriptsPing bool

	mutex    sync.Mutex
	requests []Request
}

// dialect is a wire format.
type dialect interface {
	read(body []byte, header http.Header) (Request, error)
	key(http.Header) string
	answer(wire, Request, Reply)
}

// New starts a Chat Completions endpoint that is closed with the test.
func New(t testing.TB, script Script) *Server {
	server := start(t, "POST /v1/chat/completions", openAI{}, script)
	server.URL += "/v1"
	return server
}

// NewResponses starts a Responses endpoint that is closed with the test. It stores nothing. Each turn that
// calls a tool begins with encrypted reasoning, which is refused unless it comes back intact and in its place.
func NewResponses(t testing.TB, script Script) *Server {
	server := start(t, "POST /v1/responses", responses{}, script)
	server.URL += "/v1"
	return server
}

// NewAnthropic starts a Messages endpoint that is closed with the test. Each turn that calls a tool begins with
// a signed thinking block, which is refused if it, the system prompt, the tools or any earlier message has changed.
func NewAnthropic(t testing.TB, script Script) *Server {
	return start(t, "POST /v1/messages", anthropic{}, script)
}

func start(t testing.TB, route string, format dialect, script Script) *Server {
	server := &Server{}
	mux := http.NewServeMux()
	mux.HandleFunc(route, func(w http.ResponseWriter, r *http.Request) {
		out := wire{w, r.Context().Done()}
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return // The caller was killed or cancelled while it was sending.
		}
		request, err := format.read(body, r.Header)
		request.Body, request.Header = body, r.Header
		if err == nil {
			err = request.check()
		}
		if err != nil {
			t.Errorf("the model was sent a bad request: %v", err)
			out.fail(http.StatusBadRequest, err.Error())
			return
		}
		if given := format.key(r.Header); given != Key {
			out.fail(http.StatusUnauthorized, "Incorrect API key provided: "+given)
			return
		}
		server.mutex.Lock()
		server.requests = append(server.requests, request)
		server.mutex.Unlock()
		reply := Calls(Call{"ping", `{"word":"hello"}`})
		if !request.Offers("ping") || server.ScriptsPing {
			reply = script(r.Context(), request)
		}
		if reply.Status != 0 {
			out.fail(reply.Status, reply.Text)
		} else {
			format.answer(out, request, reply)
		}
	})
	mux.HandleFunc("GET /v1/models", func(w http.ResponseWriter, r *http.Request) {
		if given := format.key(r.Header); given != Key {
			wire{w, r.Context().Done()}.fail(http.StatusUnauthorized, "Incorrect API key provided: "+given)
			return
		}
		_, _ = io.WriteString(w, `{"data":[{"id":"`+Name+`"}]}`)
	})
	web := httptest.NewServer(mux)
	t.Cleanup(func() {
		web.CloseClientConnections()
		web.Close()
	})
	server.URL = web.URL
	return server
}

// Requests returns the requests so far.
func (s *Server) Requests() []Request {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return slices.Clone(s.requests)
}
