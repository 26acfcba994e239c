package gmail

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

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
		return domain.Errorf(domain.CodeUnavailable, "cannot reach Google to revoke the token: %s", describe(err))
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
