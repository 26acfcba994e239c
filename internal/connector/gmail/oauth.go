package gmail

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/oauth2"
	api "google.golang.org/api/gmail/v1"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/connector/connection"
)

// ConsentURL is the page on which a person connects their account.
// It forces the consent screen, because Google gives a refresh token only after showing it.
func (c Config) ConsentURL(redirectURI, state, verifier string) string {
	return c.oauth(redirectURI).AuthCodeURL(state, oauth2.AccessTypeOffline, oauth2.ApprovalForce, oauth2.S256ChallengeOption(verifier))
}

// Exchange redeems the code from a consent page. A bad code or a missing scope is CodeInvalid.
func (c Config) Exchange(ctx context.Context, code, redirectURI, verifier string) (connection.Credential, error) {
	ctx, cancel := oauthContext(ctx)
	defer cancel()
	token, err := c.oauth(redirectURI).Exchange(ctx, code, oauth2.VerifierOption(verifier))
	if err != nil {
		return connection.Credential{}, asInvalid(tokenError(err))
	}
	if token.RefreshToken == "" {
		return connection.Credential{}, domain.Errorf(domain.CodeInvalid, "Google gave no refresh token; connect again")
	}
	return c.confirm(ctx, token)
}

// Import checks a refresh token from consent given elsewhere. A bad token or a missing scope is CodeInvalid.
func (c Config) Import(ctx context.Context, refreshToken string) (connection.Credential, error) {
	ctx, cancel := oauthContext(ctx)
	defer cancel()
	token, err := c.refresh(ctx, refreshToken)
	if err != nil {
		return connection.Credential{}, asInvalid(err)
	}
	return c.confirm(ctx, token)
}

func (c Config) confirm(ctx context.Context, token *oauth2.Token) (connection.Credential, error) {
	if err := checkScopes(token); err != nil {
		return connection.Credential{}, asInvalid(err)
	}
	users, err := c.users(ctx, singleUseTransport(), token)
	if err != nil {
		return connection.Credential{}, err
	}
	profile, err := getProfile(ctx, users)
	if err != nil {
		return connection.Credential{}, asInvalid(readError(err, token))
	}
	return connection.Credential{Account: profile.EmailAddress, Secret: token.RefreshToken}, nil
}

// Revoke ends the consent for the client's whole project, newer tokens included,
// so do not call it on a reconnect. A token that is already dead is no error.
func (c Config) Revoke(ctx context.Context, refreshToken string) error {
	ctx, cancel := context.WithTimeout(ctx, oauthTimeout)
	defer cancel()
	endpoint := cmp.Or(c.RevokeURL, "https://oauth2.googleapis.com/revoke")
	form := url.Values{"token": {refreshToken}}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, endpoint, strings.NewReader(form.Encode()))
	if err != nil {
		return domain.Errorf(domain.CodeUnavailable, "the configured revocation URL is not a URL")
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := newClient(singleUseTransport()).Do(request)
	if err != nil {
		return domain.Errorf(domain.CodeUnavailable, "cannot reach Google to revoke the token: %s", whyNoReply(err))
	}
	defer func() { _ = response.Body.Close() }()

	var reply struct {
		Error string `json:"error"`
	}
	_ = json.NewDecoder(io.LimitReader(response.Body, 1<<16)).Decode(&reply) // Only a failure has a body.
	if response.StatusCode == http.StatusOK || reply.Error == "invalid_token" {
		return nil
	}
	return domain.Errorf(domain.CodeUnavailable, "Google did not revoke the token: HTTP %d", response.StatusCode)
}

// checkScopes is needed because a person can untick a scope and the exchange still succeeds.
func checkScopes(token *oauth2.Token) error {
	if mayModify(token) {
		return nil
	}
	missing := slices.DeleteFunc([]string{api.GmailSendScope, api.GmailReadonlyScope}, func(scope string) bool {
		return slices.Contains(scopesOf(token), scope)
	})
	if len(missing) > 0 {
		return domain.Errorf(domain.CodeConnectionNeeded, "the consent lacks %s; connect again and tick every box", strings.Join(missing, " and "))
	}
	return nil
}

// mayModify reports a scope that covers reading, sending and labelling. A reply that states none grants what was asked for.
func mayModify(token *oauth2.Token) bool {
	granted := scopesOf(token)
	return len(granted) == 0 || slices.Contains(granted, api.MailGoogleComScope) || slices.Contains(granted, api.GmailModifyScope)
}

func scopesOf(token *oauth2.Token) []string {
	stated, _ := token.Extra("scope").(string)
	return strings.Fields(stated)
}

// asInvalid blames the input for credentials that were bad from the start.
func asInvalid(err error) error {
	if domain.CodeOf(err) == domain.CodeConnectionNeeded {
		return domain.Errorf(domain.CodeInvalid, "%v", err)
	}
	return err
}

type accessToken struct {
	*oauth2.Token
	issued time.Time
	// rejected is set by a 401, and makes the next call refresh.
	rejected atomic.Bool
}

// tokenCache stands in for oauth2's token source, which keeps the context that
// it was made with and cannot be told that a token has stopped working.
type tokenCache struct {
	config       Config
	refreshToken string

	// slot holds the token, or nil. Taking it out is a lock whose wait can be cancelled.
	slot chan *accessToken
}

func newTokenCache(config Config, refreshToken string) *tokenCache {
	cache := &tokenCache{config: config, refreshToken: refreshToken, slot: make(chan *accessToken, 1)}
	cache.slot <- nil
	return cache
}

func (c *tokenCache) get(ctx context.Context) (*accessToken, error) {
	var token *accessToken
	select {
	case token = <-c.slot:
		defer func() { c.slot <- token }()
	case <-ctx.Done():
		return nil, tokenError(ctx.Err())
	}
	if token != nil && token.Valid() && !token.rejected.Load() {
		return token, nil
	}
	ctx, cancel := oauthContext(ctx)
	defer cancel()
	fresh, err := c.config.refresh(ctx, c.refreshToken)
	if err != nil {
		return nil, err
	}
	if err := checkScopes(fresh); err != nil {
		return nil, err
	}
	token = &accessToken{Token: fresh, issued: time.Now()}
	return token, nil
}

// oauthContext bounds a call to the token endpoint, and gives the oauth2 library our client.
func oauthContext(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithValue(ctx, oauth2.HTTPClient, newClient(singleUseTransport())), oauthTimeout)
}

// refresh needs a context from oauthContext.
func (c Config) refresh(ctx context.Context, refreshToken string) (*oauth2.Token, error) {
	if refreshToken == "" {
		return nil, domain.Errorf(domain.CodeConnectionNeeded, "the refresh token is empty")
	}
	token, err := c.oauth("").TokenSource(ctx, &oauth2.Token{RefreshToken: refreshToken}).Token()
	if err != nil {
		return nil, tokenError(err)
	}
	return token, nil
}

// tokenError never quotes the endpoint's reply, which may repeat the request's secrets.
func tokenError(err error) error {
	reply, ok := errors.AsType[*oauth2.RetrieveError](err)
	if !ok {
		return unavailable("cannot get a Gmail access token: %s", whyNoReply(err))
	}
	switch status := reply.Response.StatusCode; {
	case reply.ErrorCode == "invalid_grant":
		return domain.Errorf(domain.CodeConnectionNeeded, "Google says that the consent is wrong, expired or revoked (invalid_grant); connect Gmail again")
	case slices.Contains([]string{"invalid_client", "unauthorized_client", "deleted_client"}, reply.ErrorCode):
		return domain.Errorf(domain.CodeConnectionNeeded, "Google does not accept the OAuth client (%s); check its id and secret", reply.ErrorCode)
	case status == http.StatusBadRequest || status == http.StatusUnauthorized:
		return domain.Errorf(domain.CodeConnectionNeeded, "Google refused an access token with HTTP %d; connect Gmail again", status)
	case status == http.StatusTooManyRequests:
		return rateLimited(retryTime(reply.Response.Header, ""), "Google is limiting requests for access tokens")
	case isOutage(status):
		return unavailable("cannot get a Gmail access token: HTTP %d", status)
	default:
		return domain.Errorf(domain.CodeBadReply, "cannot get a Gmail access token: HTTP %d", status)
	}
}
