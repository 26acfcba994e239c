package oauth

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/countersign/countersign/domain"
)

const (
	// CodeLife is how long an MCP client that was allowed by OAuth has to fetch its first tokens.
	CodeLife = 10 * time.Minute
	// AccessLife is how long such a client's access token lasts.
	AccessLife = time.Hour
	// IdleLife is how long such a client stays connected without a refresh.
	IdleLife = 90 * domain.Day
	// refreshGrace is how long a refresh token outlasts its use, for a client that lost the reply or refreshed twice at once. A later use revokes
	// the agent token.
	refreshGrace = time.Minute
	// maxSecrets bounds the access tokens, and the refresh tokens, that are good at one time.
	maxSecrets = 10
)

// ErrGrant refuses a code or a refresh token, without saying what was wrong with it.
var ErrGrant = Refuse("invalid_grant", "the code or refresh token is unknown, expired or revoked, or does not match this request; ask for consent again")

// ErrReplay refuses a code or a refresh token that has been used. Two parties may hold it, so the agent token must be revoked.
var ErrReplay = Refuse("invalid_grant", "this was used before, so the connection has been ended; ask for consent again")

// Session is what is kept of one consent, beside its agent token. It holds only hashes of secrets.
type Session struct {
	// Issuer is the public URL under which the consent was given. Its /mcp is the tokens' audience.
	Issuer    string        `json:"issuer"`
	ClientID  string        `json:"client_id"`
	Redirect  string        `json:"redirect_uri"`
	Challenge string        `json:"challenge"`
	Code      domain.Digest `json:"code"`
	// Family is the part that all its refresh tokens share, by which an old one is known. It is set once the code has been used.
	Family  domain.Digest `json:"family,omitempty"`
	Access  []secret      `json:"access,omitempty"`
	Refresh []secret      `json:"refresh,omitempty"`
}

type secret struct {
	Hash      domain.Digest `json:"hash"`
	ExpiresAt time.Time     `json:"expires_at"`
}

// Tokens is the reply of the token endpoint.
type Tokens struct {
	Access    string `json:"access_token"`
	Type      string `json:"token_type"`
	ExpiresIn int    `json:"expires_in"`
	Refresh   string `json:"refresh_token"`
}

// A secret begins as any token's does, so that the log's scrubber knows it. The id of its agent token follows.
var secretShape = regexp.MustCompile(`^cs_(?:code|agent|refresh)_[a-z0-9]{52}\.(tok_[a-z0-9]{26})(?:\.[a-z0-9]{26})?$`)

// TokenOf returns the agent token that a code, an access token or a refresh token claims to be of, or "".
func TokenOf(text string) domain.TokenID {
	if parts := secretShape.FindStringSubmatch(text); parts != nil {
		return domain.TokenID(parts[1])
	}
	return ""
}

func random() string { return strings.ToLower(rand.Text()) }

func newSecret(kind string, token domain.TokenID) string {
	return "cs_" + kind + "_" + random() + random() + "." + string(token)
}

func hashOf(text string) domain.Digest { return domain.DigestOf([]byte(text)) }

// familyOf cuts off the part of a refresh token that is its own.
func familyOf(refresh string) string { return refresh[:max(strings.LastIndex(refresh, "."), 0)] }

// Grant returns the session of a request that the owner has allowed, and the code for the app.
func (r Request) Grant(token domain.TokenID) (Session, string) {
	code := newSecret("code", token)
	return Session{Issuer: r.issuer, ClientID: r.ClientID, Redirect: r.Redirect.String(), Challenge: r.challenge, Code: hashOf(code)}, code
}

// Admits reports whether this is one of the session's access tokens, and still good.
func (s Session) Admits(access string, now time.Time) bool { return among(s.Access, access, now) }

// Issued reports whether the app was given this as a token: an access token that is still good, or any refresh token.
func (s Session) Issued(text string, now time.Time) bool {
	return s.Admits(text, now) || s.Family == hashOf(familyOf(text))
}

func among(secrets []secret, text string, now time.Time) bool {
	return slices.ContainsFunc(secrets, func(s secret) bool { return s.Hash == hashOf(text) && now.Before(s.ExpiresAt) })
}

// Presented returns the code or the refresh token in a request to the token endpoint.
func Presented(form url.Values) (string, error) {
	var name string
	switch form.Get("grant_type") {
	case "authorization_code":
		name = "code"
	case "refresh_token":
		name = "refresh_token"
	default:
		return "", Refuse("unsupported_grant_type", "grant_type must be authorization_code or refresh_token")
	}
	if form.Get(name) == "" || form.Get("client_id") == "" {
		return "", Refuse("invalid_request", "%s and client_id are required", name)
	}
	return form.Get(name), nil
}

// Exchange answers a request to the token endpoint, and returns the session as it then is.
func (s Session) Exchange(form url.Values, now time.Time) (Session, Tokens, error) {
	given, err := Presented(form)
	if err != nil {
		return s, Tokens{}, err
	}
	token := TokenOf(given)
	family := familyOf(given)
	if form.Get("grant_type") == "authorization_code" {
		family, err = newSecret("refresh", token), s.checkCode(given, form)
	} else {
		s.Refresh, err = s.spendRefresh(given, form, now)
	}
	if err != nil {
		return s, Tokens{}, err
	}
	tokens := Tokens{Access: newSecret("agent", token), Type: "Bearer", ExpiresIn: int(AccessLife.Seconds()), Refresh: family + "." + random()}
	s.Family = hashOf(family)
	s.Access = add(s.Access, secret{hashOf(tokens.Access), now.Add(AccessLife)}, now)
	s.Refresh = add(s.Refresh, secret{hashOf(tokens.Refresh), now.Add(IdleLife)}, now)
	return s, tokens, nil
}

func (s Session) checkCode(code string, form url.Values) error {
	verifier := form.Get("code_verifier")
	proof := sha256.Sum256([]byte(verifier))
	if redirect := parseRedirect(form.Get("redirect_uri")); form.Has("redirect_uri") && (redirect == nil || redirect.String() != s.Redirect) {
		return ErrGrant
	}
	switch {
	case hashOf(code) != s.Code, form.Get("client_id") != s.ClientID, len(verifier) < 43, base64.RawURLEncoding.EncodeToString(proof[:]) != s.Challenge:
		return ErrGrant
	case s.Family != "":
		return ErrReplay
	}
	return nil
}

// spendRefresh returns the refresh tokens as they are after the use of one. Using the newest ends all the others too, so that
// two holders of one token cannot each go on with a successor.
func (s Session) spendRefresh(given string, form url.Values, now time.Time) ([]secret, error) {
	if hashOf(familyOf(given)) != s.Family || form.Get("client_id") != s.ClientID {
		return nil, ErrGrant
	}
	if !among(s.Refresh, given, now) {
		return nil, ErrReplay
	}
	left, soon := slices.Clone(s.Refresh), now.Add(refreshGrace)
	if among(left, given, soon) { // It is not itself in its grace.
		for i := range left {
			if left[i].ExpiresAt.After(soon) {
				left[i].ExpiresAt = soon
			}
		}
	}
	return left, nil
}

func add(secrets []secret, fresh secret, now time.Time) []secret {
	secrets = append(slices.DeleteFunc(slices.Clone(secrets), func(s secret) bool { return !now.Before(s.ExpiresAt) }), fresh)
	return secrets[max(len(secrets)-maxSecrets, 0):]
}
