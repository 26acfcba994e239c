// Package oidc asks an OpenID Connect provider who someone is, by the authorization code flow with PKCE. Begin returns the
// address to send a browser to, and Redeem turns the code that it brings back into a verified identity.
package oidc

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"
	"unicode"

	openid "github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/config"
)

// client follows no redirect, so that the secret goes only where the provider's own document says.
var client = &http.Client{Timeout: 10 * time.Second, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// Provider is the configured provider. It is first contacted when someone signs in, so its being down stops nothing else.
type Provider struct {
	config.OIDC
	secret, redirect string
	discovered       atomic.Pointer[openid.Provider]
}

// New returns the provider, which sends browsers back to redirect, or nil if none is configured.
func New(settings config.OIDC, redirect string) (*Provider, error) {
	secret, err := settings.Secret()
	if secret == "" {
		return nil, err
	}
	return &Provider{OIDC: settings, secret: secret, redirect: redirect}, nil
}

// Challenge ties the provider's answer to one attempt. It must be kept from everyone until the answer comes.
type Challenge struct{ State, Nonce, Verifier string }

// Begin returns the address at which a browser signs in.
func (p *Provider) Begin(ctx context.Context) (address string, challenge Challenge, err error) {
	provider, err := p.discover(ctx)
	if err != nil {
		return "", challenge, err
	}
	challenge = Challenge{rand.Text(), rand.Text(), oauth2.GenerateVerifier()}
	return p.oauth(provider).AuthCodeURL(challenge.State, openid.Nonce(challenge.Nonce), oauth2.S256ChallengeOption(challenge.Verifier)), challenge, nil
}

// Redeem exchanges the code that a browser brought back for its user's identity.
func (p *Provider) Redeem(ctx context.Context, code string, challenge Challenge) (domain.Identity, error) {
	provider, err := p.discover(ctx)
	if err != nil {
		return domain.Identity{}, err
	}
	ctx = openid.ClientContext(ctx, client)
	tokens, err := p.oauth(provider).Exchange(ctx, code, oauth2.VerifierOption(challenge.Verifier))
	// The reply's own words could repeat the code or the secret, so only its status and error code are logged.
	if refusal, refused := errors.AsType[*oauth2.RetrieveError](err); refused && refusal.Response.StatusCode < http.StatusInternalServerError {
		return domain.Identity{}, refuse("it did not accept the code", refusal.Response.Status+" "+domain.Excerpt(refusal.ErrorCode, 30))
	} else if refused {
		return domain.Identity{}, unavailable(refusal.Response.Status)
	} else if err != nil {
		return domain.Identity{}, unavailable(err.Error())
	}
	return p.identify(ctx, provider, tokens, challenge.Nonce)
}

func (p *Provider) discover(ctx context.Context) (*openid.Provider, error) {
	if known := p.discovered.Load(); known != nil {
		return known, nil
	}
	provider, err := openid.NewProvider(openid.ClientContext(ctx, client), string(p.Issuer))
	if err != nil {
		return nil, unavailable(err.Error())
	}
	p.discovered.Store(provider)
	return provider, nil
}

func (p *Provider) oauth(provider *openid.Provider) *oauth2.Config {
	return &oauth2.Config{ClientID: p.ClientID, ClientSecret: p.secret, Endpoint: provider.Endpoint(), RedirectURL: p.redirect,
		Scopes: []string{openid.ScopeOpenID, openid.ScopeEmail}}
}

func unavailable(cause string) error {
	slog.Warn("the identity provider failed", "cause", domain.Excerpt(cause, 300))
	return domain.Errorf(domain.CodeUnavailable, "the identity provider did not answer as it should, and the server's log has the cause; try again, or sign in with a token")
}

func refuse(reason, cause string) error {
	slog.Warn("a sign-in through the identity provider was refused", "reason", reason, "cause", domain.Excerpt(cause, 300))
	return domain.Errorf(domain.CodeUnauthenticated, "the identity provider's answer was refused: %s", reason)
}

// claims are those that the library leaves to us.
type claims struct {
	Party string `json:"azp"`
	Email string `json:"email"`
	// Verified is a boolean, which some providers put in quotes.
	Verified *json.RawMessage `json:"email_verified"`
	// DomainVerified is what Entra sends in its place: the address is in a domain that its tenant has proved to own.
	DomainVerified *json.RawMessage `json:"xms_edov"`
}

func (p *Provider) identify(ctx context.Context, provider *openid.Provider, tokens *oauth2.Token, nonce string) (none domain.Identity, err error) {
	raw, _ := tokens.Extra("id_token").(string) // An empty one fails below.
	token, err := provider.Verifier(&openid.Config{ClientID: p.ClientID}).Verify(ctx, raw)
	if _, expired := errors.AsType[*openid.TokenExpiredError](err); expired {
		return none, refuse("it has expired", err.Error())
	} else if err != nil {
		return none, refuse("its signature, issuer or audience is wrong", err.Error())
	}
	var said claims
	switch err := token.Claims(&said); {
	case err != nil || domain.Require("sub", token.Subject, domain.CheckLine) != nil:
		return none, refuse("it does not say who you are", "sub or email is malformed")
	case token.Nonce != nonce:
		return none, refuse("it is for another sign-in", "nonce")
	case said.Party != p.ClientID && (said.Party != "" || len(token.Audience) > 1):
		return none, refuse("it is for another application", "azp")
	}
	if said.Email != "" {
		said.Verified = cmp.Or(said.Verified, said.DomainVerified)
	}
	if (said.Email == "" || said.Verified == nil) && provider.UserInfoEndpoint() != "" {
		if said, err = askUserInfo(ctx, provider, tokens, token.Subject, said); err != nil {
			return none, err
		}
	}
	return domain.Identity{Issuer: p.Issuer, Subject: token.Subject, Email: p.trustedEmail(said)}, nil
}

// askUserInfo reads the userinfo endpoint, for providers that keep the address out of the ID token. An address and
// the claim that it is verified always come from the same source.
func askUserInfo(ctx context.Context, provider *openid.Provider, tokens *oauth2.Token, subject string, said claims) (claims, error) {
	info, err := provider.UserInfo(ctx, oauth2.StaticTokenSource(tokens))
	if err != nil {
		return said, unavailable("its userinfo endpoint did not answer")
	}
	var more claims
	if info.Subject != subject || info.Claims(&more) != nil {
		return said, refuse("it names two different people", "userinfo")
	}
	if more.Email == "" {
		return said, nil
	}
	return more, nil
}

// trustedEmail returns the address in the claims, or "" if it cannot be trusted.
func (p *Provider) trustedEmail(said claims) string {
	verified := p.AssumeEmailVerified
	if said.Verified != nil {
		verified = slices.Contains([]string{"true", "1"}, strings.ToLower(strings.Trim(string(*said.Verified), `"`)))
	}
	// A few letters outside ASCII, such as the Kelvin sign, turn into someone else's address in lower case.
	disguised := strings.ContainsFunc(said.Email, func(r rune) bool { return r > unicode.MaxASCII && unicode.ToLower(r) <= unicode.MaxASCII })
	if !verified && !p.TrustUnverifiedEmail || disguised || domain.CheckLine("email", said.Email) != nil {
		return ""
	}
	return domain.NormalName(said.Email)
}
