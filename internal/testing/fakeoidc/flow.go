package fakeoidc

import (
	"crypto/rand"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"golang.org/x/oauth2"
)

const keyID = "only"

func ask(w http.ResponseWriter, _ *http.Request) {
	_, _ = io.WriteString(w, `<!DOCTYPE html><title>Provider</title><main><form method="post"><button>Continue</button></form></main>`)
}

func (s *Server) authorize(w http.ResponseWriter, r *http.Request) {
	asked := r.URL.Query()
	if asked.Get("client_id") != ClientID || asked.Get("response_type") != "code" || asked.Get("code_challenge_method") != "S256" ||
		!slices.Contains(strings.Fields(asked.Get("scope")), "openid") {
		reply(w, http.StatusBadRequest, Claims{"error": "invalid_request"})
		return
	}
	code := rand.Text()
	s.codes[code] = grant{s.user, asked}
	w.Header().Set("Location", asked.Get("redirect_uri")+"?"+url.Values{"code": {code}, "state": {asked.Get("state")}}.Encode())
	w.WriteHeader(http.StatusSeeOther)
}

func (s *Server) token(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, 1<<20)
	if id, secret, _ := r.BasicAuth(); id != ClientID || secret != ClientSecret {
		reply(w, http.StatusUnauthorized, Claims{"error": "invalid_client"})
		return
	}
	given, known := s.codes[r.PostFormValue("code")]
	delete(s.codes, r.PostFormValue("code"))
	if !known || r.PostFormValue("redirect_uri") != given.asked.Get("redirect_uri") ||
		oauth2.S256ChallengeFromVerifier(r.PostFormValue("code_verifier")) != given.asked.Get("code_challenge") {
		reply(w, http.StatusBadRequest, Claims{"error": "invalid_grant"})
		return
	}
	signed, err := s.sign(given)
	if err != nil {
		reply(w, http.StatusInternalServerError, Claims{"error": err.Error()})
		return
	}
	access := rand.Text()
	s.access[access] = given.user
	reply(w, http.StatusOK, Claims{"access_token": access, "token_type": "Bearer", "expires_in": 3600, "id_token": signed})
}

func (s *Server) sign(given grant) (string, error) {
	claims := Claims{"iss": s.URL, "aud": ClientID, "nonce": given.asked.Get("nonce"), "iat": time.Now().Unix(), "exp": time.Now().Add(time.Hour).Unix()}
	maps.Copy(claims, given.user.Claims)
	maps.DeleteFunc(claims, func(_ string, value any) bool { return value == nil })
	key := jose.JSONWebKey{Key: s.key, KeyID: keyID}
	if given.user.Forged {
		key.Key = s.forger
	}
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.ES256, Key: key}, nil)
	if err != nil {
		return "", err
	}
	return jwt.Signed(signer).Claims(map[string]any(claims)).Serialize()
}

func (s *Server) userInfo(w http.ResponseWriter, r *http.Request) {
	user, known := s.access[strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")]
	if !known {
		reply(w, http.StatusUnauthorized, Claims{"error": "invalid_token"})
		return
	}
	info := Claims{"sub": user.Claims["sub"]}
	maps.Copy(info, user.Info)
	reply(w, http.StatusOK, info)
}
