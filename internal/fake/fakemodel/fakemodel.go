// Package fakemodel is a Chat Completions endpoint on loopback whose replies a test writes.
// Like the real ones, it refuses a transcript in which a tool call goes unanswered.
package fakemodel

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
)

// Key is the API key that the server expects.
const Key = "fake-model-key"

// TokensPerTurn is the usage that each reply reports.
const TokensPerTurn = 100

// Script gives the reply to a request. Its context ends if the caller goes away.
type Script func(context.Context, Request) Reply

// Reply is one turn, or an error.
type Reply struct {
	Text  string
	Calls []Call
	// FinishReason defaults to the usual one.
	FinishReason string
	// Status, if set, makes the reply an HTTP error with Text as its message.
	Status int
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

	mutex    sync.Mutex
	requests []Request
}

// New starts an endpoint that is closed with the test.
func New(t testing.TB, script Script) *Server {
	server := &Server{}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/chat/completions", func(w http.ResponseWriter, r *http.Request) {
		var request Request
		if err := cmp.Or(json.NewDecoder(r.Body).Decode(&request), request.check()); err != nil {
			t.Errorf("the model was sent a bad request: %v", err)
			write(w, Reply{Status: http.StatusBadRequest, Text: err.Error()})
			return
		}
		if given := r.Header.Get("Authorization"); given != "Bearer "+Key {
			write(w, Reply{Status: http.StatusUnauthorized, Text: "Incorrect API key provided: " + given})
			return
		}
		server.mutex.Lock()
		server.requests = append(server.requests, request)
		server.mutex.Unlock()
		write(w, script(r.Context(), request))
	})
	web := httptest.NewServer(mux)
	t.Cleanup(func() {
		web.CloseClientConnections()
		web.Close()
	})
	server.URL = web.URL + "/v1"
	return server
}

// Requests returns the requests so far.
func (s *Server) Requests() []Request {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return slices.Clone(s.requests)
}

type choice struct {
	Message      Message `json:"message"`
	FinishReason string  `json:"finish_reason"`
}

type completion struct {
	Choices []choice          `json:"choices,omitempty"`
	Usage   map[string]int    `json:"usage,omitempty"`
	Error   map[string]string `json:"error,omitempty"`
}

func write(w http.ResponseWriter, reply Reply) {
	w.Header().Set("Content-Type", "application/json")
	body := completion{Error: map[string]string{"message": reply.Text}}
	if reply.Status == 0 {
		turn := choice{Message{Role: "assistant", Content: reply.Text}, "stop"}
		for _, call := range reply.Calls {
			// Every call has the same id, as on some real servers.
			turn.Message.ToolCalls = append(turn.Message.ToolCalls, ToolCall{ID: "call_0", Type: "function", Function: Function(call)})
			turn.FinishReason = "tool_calls"
		}
		turn.FinishReason = cmp.Or(reply.FinishReason, turn.FinishReason)
		body = completion{Choices: []choice{turn}, Usage: map[string]int{"total_tokens": TokensPerTurn}}
	}
	w.WriteHeader(cmp.Or(reply.Status, http.StatusOK))
	_ = json.NewEncoder(w).Encode(body) // The caller may have been killed.
}
