// Package oidc asks an OpenID Connect provider who someone is, by the code flow with PKCE.
package oidc

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"net/http"
	"sync/atomic"
	"time"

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
		return domain.Identity{}, distrust("it did not accept the code", refusal.Response.Status+" "+domain.Excerpt(refusal.ErrorCode, 30))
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

func distrust(reason, cause string) error {
	slog.Warn("a sign-in through the identity provider was refused", "reason", reason, "cause", domain.Excerpt(cause, 300))
	return domain.Errorf(domain.CodeUnauthenticated, "the identity provider's answer was refused: %s", reason)
}
