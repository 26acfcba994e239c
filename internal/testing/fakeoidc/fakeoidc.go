// Package fakeoidc is an OpenID Connect provider on loopback, for testing sign-in. It accepts only the code flow with
// PKCE. A test chooses the user who signs in, and can give them wrong claims or a forged signature to see that they are
// refused.
package fakeoidc

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/go-jose/go-jose/v4"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/internal/testing/fake"
)

// The one client that the provider knows.
const (
	ClientID     = "countersign-test"
	ClientSecret = "fake-oidc-client-secret" //nolint:gosec // It opens only this fake.
)

// Claims are the members of a JSON object.
type Claims map[string]any

// User is whoever signs in next.
type User struct {
	// Claims go into the ID token, in place of any usual ones. A nil value leaves one out.
	Claims Claims
	// Info is what the userinfo endpoint adds to the subject.
	Info Claims
	// Forged signs the ID token with a key that the provider does not publish.
	Forged bool
}

// Verified returns a user whose address the provider vouches for.
func Verified(subject, email string) User {
	return User{Claims: Claims{"sub": subject, "email": email, "email_verified": true}}
}

// Server is the provider. Its URL is its issuer.
type Server struct {
	URL string
	// Down makes it answer 503 to everything.
	Down atomic.Bool

	key, forger *ecdsa.PrivateKey

	mutex  sync.Mutex
	user   User
	codes  map[string]grant
	access map[string]User
}

// grant is a user's consent to one request.
type grant struct {
	user  User
	asked url.Values
}

// New starts a provider, until the test ends.
func New(t testing.TB) *Server {
	s := &Server{key: newKey(t), forger: newKey(t), codes: map[string]grant{}, access: map[string]User{}}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /.well-known/openid-configuration", func(w http.ResponseWriter, _ *http.Request) {
		reply(w, http.StatusOK, Claims{"issuer": s.URL, "authorization_endpoint": s.URL + "/authorize", "token_endpoint": s.URL + "/token",
			"userinfo_endpoint": s.URL + "/userinfo", "jwks_uri": s.URL + "/keys", "id_token_signing_alg_values_supported": []string{"ES256"}})
	})
	mux.HandleFunc("GET /keys", func(w http.ResponseWriter, _ *http.Request) {
		reply(w, http.StatusOK, Claims{"keys": []jose.JSONWebKey{{Key: s.key.Public(), KeyID: keyID, Algorithm: "ES256", Use: "sig"}}})
	})
	mux.HandleFunc("GET /authorize", ask)
	mux.HandleFunc("POST /authorize", s.authorize)
	mux.HandleFunc("POST /token", s.token)
	mux.HandleFunc("GET /userinfo", s.userInfo)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if s.Down.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		fake.ReadWhole(r)
		s.mutex.Lock()
		defer s.mutex.Unlock()
		mux.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

// Seat sets who is at the keyboard.
func (s *Server) Seat(user User) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.user = user
}

// Consent presses the button on the provider's page, and returns where it sends the browser.
func (s *Server) Consent(t testing.TB, address string, user User) *url.URL {
	t.Helper()
	s.Seat(user)
	require.Contains(t, address, s.URL+"/authorize?")
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, address, nil)
	require.NoError(t, err)
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	back, err := response.Location()
	require.NoError(t, err)
	return back
}

func newKey(t testing.TB) *ecdsa.PrivateKey {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	return key
}

func reply(w http.ResponseWriter, status int, body Claims) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // The client may have gone.
}
