// Package fakemicrosoft is Microsoft's sign-in, as its identity platform's documents describe it: the authorization code flow with
// PKCE for a public client, and refresh tokens that are replaced at each use. Its access token opens one mailserver user's mailbox.
package fakemicrosoft

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"

	"golang.org/x/oauth2"
)

// ClientID is the one app that is registered.
const ClientID = "11111111-2222-3333-4444-555555555555"

// redirects are those that docs/guides/mailbox.md has an operator register. The port of a loopback address is not compared.
var redirects = []string{"http://127.0.0.1/", "http://127.0.0.1/settings/microsoft", "http://localhost/settings/microsoft"}

var (
	mailScopes  = []string{"https://outlook.office.com/IMAP.AccessAsUser.All", "https://outlook.office.com/SMTP.Send"}
	otherScopes = []string{"offline_access", "openid", "email", "profile"}
)

// Server signs in one person, who consents to everything.
type Server struct {
	URL string

	mutex          sync.Mutex
	address, token string
	// grants holds, by code or refresh token, the request to which consent was given.
	grants map[string]url.Values
	newest string
	down   bool
}

// New starts a server whose access token is the one given.
func New(t testing.TB, address, accessToken string) *Server {
	s := &Server{address: address, token: accessToken, grants: map[string]url.Values{}}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /common/oauth2/v2.0/authorize", s.authorize)
	mux.HandleFunc("POST /common/oauth2/v2.0/token", s.redeem)
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

// Revoke ends every consent, as a change of password does. Later ones get the new access token.
func (s *Server) Revoke(accessToken string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.token = accessToken
	clear(s.grants)
}

// Age ends every refresh token but the newest, as the passing of 90 days does.
func (s *Server) Age() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	maps.DeleteFunc(s.grants, func(token string, _ url.Values) bool { return token != s.newest })
}

// SetDown begins or ends an outage.
func (s *Server) SetDown(down bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.down = down
}

func (s *Server) authorize(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	back, err := url.Parse(query.Get("redirect_uri"))
	scopes := strings.Fields(query.Get("scope"))
	switch {
	case query.Get("client_id") != ClientID:
		refuse(w, "unauthorized_client", 700016)
	case err != nil || !slices.Contains(redirects, back.Scheme+"://"+back.Hostname()+back.RequestURI()):
		refuse(w, "invalid_request", 50011)
	case query.Get("response_type") != "code" || query.Get("code_challenge_method") != "S256":
		refuse(w, "invalid_request", 900144)
	case len(scopes) == 0 || !covers(slices.Concat(mailScopes, otherScopes), scopes):
		refuse(w, "invalid_scope", 70011)
	default:
		s.mutex.Lock()
		defer s.mutex.Unlock()
		code := "code-" + rand.Text()
		s.grants[code] = query
		back.RawQuery = url.Values{"code": {code}, "state": {query.Get("state")}, "session_state": {rand.Text()}}.Encode()
		http.Redirect(w, r, back.String(), http.StatusFound) //nolint:gosec // It is a registered address.
	}
}

func (s *Server) redeem(w http.ResponseWriter, r *http.Request) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	r.Body = http.MaxBytesReader(w, r.Body, 1<<16)
	form, scopes := r.PostFormValue, strings.Fields(r.PostFormValue("scope"))
	var grant url.Values
	switch form("grant_type") {
	case "authorization_code":
		grant = s.grants[form("code")]
		delete(s.grants, form("code"))
		if grant.Get("redirect_uri") != form("redirect_uri") || grant.Get("code_challenge") != oauth2.S256ChallengeFromVerifier(form("code_verifier")) {
			grant = nil
		}
	case "refresh_token":
		if strings.HasPrefix(form("refresh_token"), "refresh-") {
			grant = s.grants[form("refresh_token")]
		}
	}
	switch {
	case s.down:
		http.Error(w, "Service Unavailable", http.StatusServiceUnavailable)
	case form("client_secret") != "" || r.Header.Get("Authorization") != "":
		refuse(w, "invalid_client", 700025)
	case form("client_id") != ClientID:
		refuse(w, "unauthorized_client", 700016)
	case len(scopes) == 0:
		refuse(w, "invalid_request", 900144)
	case grant == nil:
		refuse(w, "invalid_grant", 70000)
	case !covers(strings.Fields(grant.Get("scope")), scopes):
		refuse(w, "invalid_grant", 65001)
	default:
		answer(w, http.StatusOK, s.issue(grant, scopes))
	}
}

// issue gives no more than the scopes ask for.
func (s *Server) issue(grant url.Values, scopes []string) map[string]any {
	reply := map[string]any{"token_type": "Bearer", "expires_in": 3599, "scope": strings.Join(scopes, " "), "access_token": "for-another-resource"}
	if covers(scopes, mailScopes) {
		reply["access_token"] = s.token
	}
	if slices.Contains(scopes, "offline_access") {
		s.newest = "refresh-" + rand.Text()
		s.grants[s.newest], reply["refresh_token"] = grant, s.newest
	}
	if covers(scopes, []string{"openid", "profile", "email"}) {
		claims := fmt.Sprintf(`{"aud": %q, "email": %q, "preferred_username": "someone@tenant.onmicrosoft.example"}`, ClientID, s.address)
		reply["id_token"] = "e30." + base64.RawURLEncoding.EncodeToString([]byte(claims)) + ".c2lnbmF0dXJl"
	}
	return reply
}

func covers(granted, wanted []string) bool {
	return !slices.ContainsFunc(wanted, func(scope string) bool { return !slices.Contains(granted, scope) })
}

func refuse(w http.ResponseWriter, kind string, code int) {
	answer(w, http.StatusBadRequest, map[string]any{"error": kind, "error_codes": []int{code},
		"error_description": fmt.Sprintf("AADSTS%d: The request was refused.\r\nTrace ID: %s", code, rand.Text())})
}

func answer(w http.ResponseWriter, status int, body map[string]any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) //nolint:errchkjson // Its values are plain.
}
