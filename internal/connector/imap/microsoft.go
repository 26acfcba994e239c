package imap

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/connector/connection"
	"github.com/countersign/countersign/internal/format/email"
)

// Microsoft is an operator's app registration, a public client with no secret. What is empty is Microsoft's own.
type Microsoft struct {
	ClientID, Tenant, LoginURL string
	IMAP, SMTP                 Server
}

var microsoftScopes = []string{"https://outlook.office.com/IMAP.AccessAsUser.All", "https://outlook.office.com/SMTP.Send", "offline_access", "openid", "email", "profile"}

const (
	tokenTimeout = 30 * time.Second
	// renewAfter is the age at which the stored refresh token is replaced. Each lasts 90 days, and comes with every access token.
	renewAfter = domain.Day
)

// consent is the credential of a Microsoft mailbox.
type consent struct {
	RefreshToken string    `json:"refresh_token"`
	IssuedAt     time.Time `json:"issued_at"`
}

func (c consent) secret() string {
	encoded, _ := json.Marshal(c) //nolint:gosec,errchkjson // It is stored sealed, and cannot fail.
	return string(encoded)
}

// NewMicrosoftProvider returns the provider for Microsoft 365 and Outlook.com, whose IMAP and SMTP servers take an access token.
// Consent is given by the authorization code flow, because Microsoft's security defaults block the device flow.
func NewMicrosoftProvider(m Microsoft) connection.Provider {
	return connection.Provider{
		Name:         domain.ProviderMicrosoft,
		Setup:        "Register an app in Microsoft Entra, set microsoft.client_id in countersign.yaml, and restart the server. docs/guides/mailbox.md has the steps.",
		Unconfigured: m.ClientID == "",
		Note:         "Microsoft ends its consent after 90 days without use, or sooner if your organization's rules say so.",
		OAuth: &connection.OAuth{
			Issuer: "Microsoft",
			ConsentURL: func(redirectURI, state, verifier string) string {
				return m.oauth(redirectURI).AuthCodeURL(state, oauth2.S256ChallengeOption(verifier), oauth2.SetAuthURLParam("prompt", "select_account"))
			},
			Exchange: func(ctx context.Context, code, redirectURI, verifier string) (connection.Credential, error) {
				token, err := m.redeem(ctx, url.Values{"grant_type": {"authorization_code"}, "code": {code}, "redirect_uri": {redirectURI}, "code_verifier": {verifier}})
				return m.confirm(ctx, token, err)
			},
			Import: func(ctx context.Context, refreshToken string) (connection.Credential, error) {
				token, err := m.refresh(ctx, refreshToken)
				return m.confirm(ctx, token, err)
			},
		},
		Check: func(ctx context.Context, credential connection.Credential) error {
			_, err := m.account(credential.Account, m.tokens(credential)).try(ctx, false)
			return err
		},
		OpenMail: func(credential connection.Credential) (email.Account, error) {
			return m.account(credential.Account, m.tokens(credential)), nil
		},
	}
}

func (m Microsoft) oauth(redirectURI string) *oauth2.Config {
	base := strings.TrimRight(cmp.Or(m.LoginURL, "https://login.microsoftonline.com"), "/") + "/" + url.PathEscape(cmp.Or(m.Tenant, "common")) + "/oauth2/v2.0/"
	return &oauth2.Config{ClientID: m.ClientID, RedirectURL: redirectURI, Scopes: microsoftScopes, Endpoint: oauth2.Endpoint{AuthURL: base + "authorize", TokenURL: base + "token"}}
}

func (m Microsoft) account(address string, token func(context.Context) (string, error)) *Account {
	return New(Settings{Address: address, IMAP: cmp.Or(m.IMAP, microsoft.imap), SMTP: cmp.Or(m.SMTP, microsoft.smtp)}, Options{Token: token, serverFiles: true})
}

// confirm turns a new consent into a credential, once both servers have taken its access token.
func (m Microsoft) confirm(ctx context.Context, token *oauth2.Token, err error) (connection.Credential, error) {
	var address string
	if err == nil {
		address, err = addressIn(token)
	}
	if err == nil {
		var server string
		server, err = m.account(address, func(context.Context) (string, error) { return token.AccessToken, nil }).try(ctx, false)
		if domain.CodeOf(err) == domain.CodeConnectionNeeded {
			err = domain.Errorf(domain.CodeInvalid, "%v. An admin may have to allow %s for this mailbox; docs/guides/mailbox.md says where", err, strings.ToUpper(server))
		}
	}
	if code := domain.CodeOf(err); code == domain.CodeConnectionNeeded || code == domain.CodeRefused {
		err = domain.Errorf(domain.CodeInvalid, "%v", err)
	}
	if err != nil {
		return connection.Credential{}, err
	}
	return connection.Credential{Account: address, Secret: consent{token.RefreshToken, time.Now()}.secret()}, nil
}

// addressIn reads the ID token without checking its signature. It came straight from Microsoft, and the servers then prove the address.
func addressIn(token *oauth2.Token) (string, error) {
	var claims struct {
		Email string `json:"email"`
		Name  string `json:"preferred_username"`
	}
	id, _ := token.Extra("id_token").(string)
	if parts := strings.Split(id, "."); len(parts) == 3 {
		payload, _ := base64.RawURLEncoding.DecodeString(parts[1])
		_ = json.Unmarshal(payload, &claims) // What cannot be read names nobody.
	}
	address, err := domain.ParseAddress("address", cmp.Or(claims.Email, claims.Name))
	if err != nil || token.RefreshToken == "" {
		return "", domain.Errorf(domain.CodeInvalid, "Microsoft gave no mail address or no refresh token; connect again, and allow all that it lists")
	}
	return address.Address, nil
}

// tokens returns a function that keeps an access token until it expires, and stores a newer refresh token once a day.
func (m Microsoft) tokens(credential connection.Credential) func(context.Context) (string, error) {
	var mutex sync.Mutex
	var token *oauth2.Token
	var stored consent
	_ = json.Unmarshal([]byte(credential.Secret), &stored) // Microsoft refuses an empty token, which asks for a new consent.
	return func(ctx context.Context) (string, error) {
		mutex.Lock()
		defer mutex.Unlock()
		if token.Valid() {
			return token.AccessToken, nil
		}
		var err error
		if token, err = m.refresh(ctx, stored.RefreshToken); err != nil {
			return "", err
		}
		if token.RefreshToken != "" && credential.Replace != nil && time.Since(stored.IssuedAt) > renewAfter {
			if err := credential.Replace(ctx, consent{token.RefreshToken, time.Now()}.secret()); err != nil {
				slog.WarnContext(ctx, "cannot store Microsoft's newer refresh token; the older one still works", "cause", err)
			}
		}
		return token.AccessToken, nil
	}
}

func (m Microsoft) refresh(ctx context.Context, refreshToken string) (*oauth2.Token, error) {
	return m.redeem(ctx, url.Values{"grant_type": {"refresh_token"}, "refresh_token": {refreshToken}})
}

// redeem makes one request for tokens. Of the library's ways to do that, only this one names the scopes, which Microsoft wants each time.
func (m Microsoft) redeem(ctx context.Context, grant url.Values) (*oauth2.Token, error) {
	client := &http.Client{Timeout: tokenTimeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	request := clientcredentials.Config{ClientID: m.ClientID, TokenURL: m.oauth("").Endpoint.TokenURL, Scopes: microsoftScopes, EndpointParams: grant, AuthStyle: oauth2.AuthStyleInParams}
	token, err := request.Token(context.WithValue(ctx, oauth2.HTTPClient, client))
	if err != nil {
		return nil, tokenError(err)
	}
	return token, nil
}

var microsoftCode = regexp.MustCompile(`AADSTS\d{1,10}`)

// tokenError quotes only the code of Microsoft's reply, which is what its help pages go by.
func tokenError(err error) error {
	service := domain.ProviderMicrosoft.Title()
	reply, answered := errors.AsType[*oauth2.RetrieveError](err)
	if !answered {
		return domain.Unavailablef(service, "cannot reach Microsoft for an access token")
	}
	status, why := reply.Response.StatusCode, cmp.Or(microsoftCode.FindString(reply.ErrorDescription), reply.Response.Status)
	switch {
	case status != http.StatusBadRequest && status != http.StatusUnauthorized, reply.ErrorCode == "temporarily_unavailable":
		return domain.Unavailablef(service, "Microsoft gives no access token now (%s)", why)
	case reply.ErrorCode == "invalid_grant", reply.ErrorCode == "interaction_required":
		return domain.Errorf(domain.CodeConnectionNeeded, "Microsoft says that the consent is wrong, expired or revoked (%s); connect again", why)
	default:
		return domain.Errorf(domain.CodeConnectionNeeded, "Microsoft does not accept the app (%s); check its registration, microsoft.client_id and microsoft.tenant", why)
	}
}
