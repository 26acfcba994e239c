package fakegmail

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// consent is what an authorization code stands for.
type consent struct {
	scopes      []Scope
	challenge   string
	redirectURI string
	// lasting is true only for offline access with forced consent, as for a returning user.
	lasting bool
}

type tokenReply struct {
	AccessToken  string `json:"access_token"`
	RefreshToken string `json:"refresh_token,omitempty"`
	TokenType    string `json:"token_type"`
	ExpiresIn    int    `json:"expires_in"`
	Scope        string `json:"scope"`
}

// Untick makes the person leave these scopes out on the consent page from now on.
func (s *Server) Untick(scopes ...Scope) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.oauth.unticked = scopes
}

// serveAuth plays a person who consents at once.
func (s *Server) serveAuth(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	target, err := url.Parse(query.Get("redirect_uri"))
	if err != nil || !slices.Contains([]string{"127.0.0.1", "::1", "localhost"}, target.Hostname()) {
		oauthError(w, http.StatusBadRequest, "redirect_uri_mismatch")
		return
	}
	if query.Get("client_id") != ClientID || query.Get("response_type") != "code" ||
		query.Get("code_challenge") == "" || query.Get("code_challenge_method") != "S256" {
		oauthError(w, http.StatusBadRequest, "invalid_request")
		return
	}
	given := consent{
		challenge:   query.Get("code_challenge"),
		redirectURI: query.Get("redirect_uri"),
		lasting:     query.Get("access_type") == "offline" && query.Get("prompt") == "consent",
	}
	for scope := range strings.FieldsSeq(query.Get("scope")) {
		if !slices.Contains(s.oauth.unticked, Scope(scope)) {
			given.scopes = append(given.scopes, Scope(scope))
		}
	}
	code := "code-" + rand.Text()
	s.oauth.consents[code] = given

	reply := target.Query()
	reply.Set("code", code)
	reply.Set("state", query.Get("state"))
	target.RawQuery = reply.Encode()
	w.Header().Set("Location", target.String())
	w.WriteHeader(http.StatusFound)
}

func (s *Server) serveToken(w http.ResponseWriter, r *http.Request) {
	form := readForm(w, r)
	if form.Get("client_id") != ClientID || form.Get("client_secret") != ClientSecret {
		oauthError(w, http.StatusUnauthorized, "invalid_client")
		return
	}
	reply := tokenReply{AccessToken: "access-" + rand.Text(), TokenType: "Bearer", ExpiresIn: 3599}
	var refreshToken string
	switch form.Get("grant_type") {
	case "refresh_token":
		s.oauth.refreshes++
		refreshToken = form.Get("refresh_token")
	case "authorization_code":
		if given, ok := s.oauth.redeem(form); ok {
			refreshToken = s.oauth.grant(given.scopes)
			if given.lasting {
				reply.RefreshToken = refreshToken
			}
		}
	}
	scopes, ok := s.oauth.grants[refreshToken]
	if !ok {
		oauthError(w, http.StatusBadRequest, "invalid_grant")
		return
	}
	for _, scope := range scopes {
		reply.Scope = strings.TrimSpace(reply.Scope + " " + string(scope))
	}
	s.oauth.accessTokens[reply.AccessToken] = refreshToken
	writeJSON(w, http.StatusOK, reply)
}

// redeem spends a code, even on a wrong guess at its verifier.
func (o *oauthState) redeem(form url.Values) (consent, bool) {
	given, ok := o.consents[form.Get("code")]
	delete(o.consents, form.Get("code"))
	proof := sha256.Sum256([]byte(form.Get("code_verifier")))
	return given, ok && given.redirectURI == form.Get("redirect_uri") && given.challenge == base64.RawURLEncoding.EncodeToString(proof[:])
}

// serveRevoke ends every grant, because Google revokes for the whole project.
func (s *Server) serveRevoke(w http.ResponseWriter, r *http.Request) {
	if _, ok := s.oauth.grants[readForm(w, r).Get("token")]; !ok {
		oauthError(w, http.StatusBadRequest, "invalid_token")
		return
	}
	clear(s.oauth.grants)
}

// readForm gives a malformed form as an empty one, which every caller refuses.
func readForm(w http.ResponseWriter, r *http.Request) url.Values {
	r.Body = http.MaxBytesReader(w, r.Body, 1<<20)
	if err := r.ParseForm(); err != nil {
		return nil
	}
	return r.Form
}

func oauthError(w http.ResponseWriter, status int, code string) {
	writeJSON(w, status, map[string]string{"error": code})
}
