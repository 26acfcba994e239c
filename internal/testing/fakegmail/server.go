// Package fakegmail is a Gmail and Google OAuth server for tests, as awkward as the real ones are
// reported to be. It shares no code with the connector, so that it cannot share its mistakes.
package fakegmail

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/countersign/countersign/internal/testing/fake"
)

// What a new Server knows.
const (
	DefaultAddress = "owner@example.org"
	ClientID       = "example-client"
	ClientSecret   = "example-client-secret"
)

// Server is one Gmail account on loopback. Its methods are safe for concurrent use.
type Server struct {
	// APIURL is the base before "gmail/v1/".
	APIURL, AuthURL, TokenURL, RevokeURL string

	t        testing.TB
	closing  chan struct{}
	requests atomic.Int64

	mu      sync.Mutex
	address string
	sendAs  []SendAs
	oauth   oauthState
	mailbox mailboxState
	script  scriptState
	quota   quotaState
	others  []*Server
	down    []Part

	fullPages bool
}

// New starts a server. The test's cleanup releases every gate and stops it.
func New(t testing.TB) *Server {
	t.Helper()
	s := &Server{
		t:       t,
		closing: make(chan struct{}),
		address: DefaultAddress,
		oauth:   newOAuthState(),
		mailbox: mailboxState{historyID: firstHistoryID, historyStart: firstHistoryID},
	}
	server := httptest.NewServer(s.routes())
	t.Cleanup(func() {
		close(s.closing)
		server.Close()
	})
	s.APIURL, s.AuthURL = server.URL+"/", server.URL+"/auth"
	s.TokenURL, s.RevokeURL = server.URL+"/token", server.URL+"/revoke"
	return s
}

func (s *Server) routes() http.Handler {
	const me = "/gmail/v1/users/me"
	mux := http.NewServeMux()
	mux.HandleFunc("GET /auth", s.locked(s.serveAuth))
	mux.HandleFunc("POST /token", s.locked(s.serveToken))
	mux.HandleFunc("POST /revoke", s.locked(s.serveRevoke))
	mux.HandleFunc("GET "+me+"/profile", s.gated(&s.script.profileGates, s.reading(s.serveProfile)))
	mux.HandleFunc("GET "+me+"/history", s.reading(s.serveHistory))
	mux.HandleFunc("GET "+me+"/messages", s.reading(s.serveList))
	mux.HandleFunc("GET "+me+"/messages/{id}", s.reading(s.serveMessage))
	mux.HandleFunc("GET "+me+"/threads/{id}", s.reading(s.serveThread))
	mux.HandleFunc("GET "+me+"/settings/sendAs", s.reading(s.serveSendAs))
	mux.HandleFunc("GET "+me+"/labels", s.reading(s.serveLabels))
	mux.HandleFunc("POST "+me+"/messages/{id}/modify", s.locked(s.serveModify))
	mux.HandleFunc("POST "+me+"/messages/send", s.sending(readJSONSend))
	mux.HandleFunc("POST /upload"+me+"/messages/send", s.sending(readUploadSend))
	mux.HandleFunc("GET "+me+"/drafts", s.reading(s.serveDrafts))
	mux.HandleFunc("GET "+me+"/drafts/{id}", s.reading(s.serveDraft))
	mux.HandleFunc("POST "+me+"/drafts", s.creatingDraft(readJSONSend))
	mux.HandleFunc("POST /upload"+me+"/drafts", s.creatingDraft(readUploadSend))
	mux.HandleFunc("DELETE "+me+"/drafts/{id}", s.locked(s.serveDeleteDraft))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if other := s.otherAccount(w, r); other != nil {
			other.routes().ServeHTTP(w, r)
			return
		}
		s.requests.Add(1)
		if s.meetsOutage(r) {
			Failure{Status: http.StatusServiceUnavailable, Reason: "backendError"}.write(w)
			return
		}
		if _, route := mux.Handler(r); !s.charge(route, r.URL.Query().Get("format")) {
			fake.ReadWhole(r)
			overQuota.write(w)
			return
		}
		mux.ServeHTTP(w, r)
	})
}

// Requests counts the requests of any kind so far.
func (s *Server) Requests() int { return int(s.requests.Load()) }

// SetAddress makes every token belong to another account from now on.
func (s *Server) SetAddress(address string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.address = address
}

func (s *Server) locked(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		fake.ReadWhole(r)
		s.mu.Lock()
		defer s.mu.Unlock()
		next(w, r)
	}
}

func (s *Server) reading(next http.HandlerFunc) http.HandlerFunc {
	return s.locked(func(w http.ResponseWriter, r *http.Request) {
		if failure := s.authorize(r, ScopeReadonly); failure != nil {
			failure.write(w)
			return
		}
		next(w, r)
	})
}

func writeJSON[T any](w http.ResponseWriter, status int, reply T) {
	w.Header().Set("Content-Type", "application/json; charset=UTF-8")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(reply) // A test may have killed the client.
}

// AddAccount returns a second account behind the same addresses. A request goes to the one whose token it has.
func (s *Server) AddAccount(address string) *Server {
	other := New(s.t)
	other.SetAddress(address)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.others = append(s.others, other)
	return other
}

// otherAccount returns the added account for which a request is meant, or nil.
func (s *Server) otherAccount(w http.ResponseWriter, r *http.Request) *Server {
	s.mu.Lock()
	others := s.others
	s.mu.Unlock()
	for _, other := range others {
		token, isBearer := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
		if !isBearer {
			form := readForm(w, r)
			token = form.Get("refresh_token") + form.Get("token")
		}
		if other.knows(token) {
			return other
		}
	}
	return nil
}

func (s *Server) knows(token string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, granted := s.oauth.grants[token]
	return granted || s.oauth.accessTokens[token] != ""
}
