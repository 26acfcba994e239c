// Package connection keeps people's accounts at outside services. A connection has a provider, a status and a sealed credential.
//
// A Provider knows one service: how to check what a person gives it, and how to use the credential that results. The Manager does the
// rest in the same way for all of them. It seals and stores the credential, and marks the connection as needing renewal when the service
// refuses it, which puts it in its owner's inbox and holds the steps that need it. The routes, the pages, the commands, the doctor and
// key rotation work from the list of providers, so a new one is a package that returns a Provider, and a line in cmd/countersign.
package connection

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/format/email"
	"github.com/countersign/countersign/internal/keys"
	"github.com/countersign/countersign/internal/store"
)

// Provider is a service to which a person can connect an account. It has either OAuth, or Fields and Connect.
//
// Its errors are *domain.Error values that hold no secret. A credential that is bad from the start is CodeInvalid,
// and one that has stopped working is CodeConnectionNeeded.
type Provider struct {
	Name domain.Provider
	// For says which tenants have it. Nil is all of them.
	For func(domain.TenantName) bool
	// Setup tells an operator what to put in the config, if the provider needs anything there. Unconfigured is set until they have.
	Setup        string
	Unconfigured bool
	// Secrets are the provider's own, such as its OAuth client's. They are struck out of results and logs.
	Secrets []string
	// Note tells a person how long a connection lasts. It is optional.
	Note string

	OAuth *OAuth
	// Fields are what the pages and the commands ask for. The API passes on any JSON object, so a request may say more.
	Fields []domain.ConnectionField
	// Connect tries a request against the service, and returns the credential to keep.
	Connect func(context.Context, Request) (Credential, error)
	// Describe says where a credential's account is reached, without its secret. It is optional.
	Describe func(Credential) string

	// Check proves that the service still accepts a credential, and changes nothing. It returns ErrUntried if it cannot do both.
	Check func(context.Context, Credential) error
	// Revoke ends a credential at the service. It is optional.
	Revoke func(context.Context, Credential) error
	// Ready says what last kept a connected account from being used, or returns nil. It makes no request, and is optional.
	Ready func(context.Context, domain.Owner) error
	// Changed is called in the process through which a person has connected or disconnected, before they are answered. It is optional.
	Changed func(context.Context, domain.Owner)
	// OpenMail returns the mailbox that a credential opens, without making a request. Only a mail provider has it.
	OpenMail func(Credential) (email.Account, error)
}

// ErrUntried says that a credential could be tried only by renewing it.
var ErrUntried = errors.New("its token is due for renewal, which the server does at the next use")

// Request is a person's request to connect an account by its fields.
type Request struct {
	Caller domain.Caller
	// Body is read with Decode.
	Body json.RawMessage
	// Before is the credential that this one will replace, or zero. With it a renewal need not say everything again.
	Before Credential
}

// OAuth is how a person gives consent in a browser: the authorization code flow, with PKCE.
type OAuth struct {
	// Issuer says whose page asks for the consent, such as Google.
	Issuer     string
	ConsentURL func(redirectURI, state, verifier string) string
	// Exchange redeems the code with which the browser came back.
	Exchange func(ctx context.Context, code, redirectURI, verifier string) (Credential, error)
	// Import checks a refresh token from a consent that was given elsewhere.
	Import func(ctx context.Context, refreshToken string) (Credential, error)

	// Begin and Finish take the place of all the above for a service that must first be asked where and how to sign in.
	Begin  func(context.Context, Attempt) (domain.Consent, error)
	Finish func(context.Context, Answer) (Credential, error)
}

// Attempt is a consent that is being begun.
type Attempt struct {
	RedirectURI, Verifier string
	// MetadataURL is where this server describes itself as an OAuth client. It is empty if no service could read that.
	MetadataURL string
	// Before is the credential that will be replaced, or zero.
	Before Credential
	// State returns OAuth's state, with some JSON sealed in it that comes back in the Answer.
	State func(kept json.RawMessage) string
}

// Answer is what the browser brought back to a consent that the same person began. Its query has a code or an error.
type Answer struct {
	RedirectURI, Verifier string
	Kept                  json.RawMessage
	Query                 url.Values
	// Lapsed is the credential that the service has stopped accepting, if the consent renews one. Otherwise it is zero.
	Lapsed Credential
}

// Credential opens one account.
type Credential struct {
	// Account is shown to its owner. For mail it is the address, as the mailbox's Identify gives it. It is empty if the service does not say.
	Account string
	// Secret is stored sealed, and only its provider reads it. It can be a token, or JSON with a password and its servers.
	Secret string
	// Replace stores a newer secret for the same account, for a service that renews its tokens as they are used. It may be nil.
	Replace func(ctx context.Context, secret string) error
}

// Decode reads a request to connect, and refuses a field that it does not know.
func Decode[Body any](raw json.RawMessage) (Body, error) {
	var request Body
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&request); err != nil {
		return request, domain.Invalidf("body", "%s", domain.Excerpt(err.Error(), 200))
	}
	return request, nil
}

// describe joins what is stored of a connection to what its provider says of itself.
func (p Provider) describe(stored store.Connection, sealer *keys.Keys) domain.Connection {
	described := domain.Connection{Provider: p.Name, Status: stored.Status, Account: stored.Account, ConnectedAt: stored.ConnectedAt,
		Mail: p.OpenMail != nil, Configured: !p.Unconfigured, Setup: p.Setup, Fields: p.Fields, Note: p.Note}
	if p.Describe != nil && stored.Sealed != "" {
		if credential, err := unseal(stored, sealer); err == nil {
			described.Servers = p.Describe(credential)
		}
	}
	return described
}

// Open returns the credential of a connection to this provider, or else says what keeps the connection from being used.
func (p Provider) Open(stored store.Connection, sealer *keys.Keys) (Credential, error) {
	switch {
	case p.Unconfigured:
		return Credential{}, domain.Errorf(domain.CodeRefused, "%s is connected, but the server's config has no %s section", stored.Account, p.Name)
	case stored.Status != domain.ConnectionConnected:
		return Credential{}, &domain.Error{Code: domain.CodeConnectionNeeded, Provider: p.Name,
			Message: fmt.Sprintf("%s needs to be connected again: run countersign connect %s", p.Name.Title(), p.Name)}
	}
	return unseal(stored, sealer)
}

func unseal(stored store.Connection, sealer *keys.Keys) (Credential, error) {
	secret, err := sealer.Open(stored.Sealed, keys.CredentialOf(stored.Owner, stored.Provider))
	if err != nil {
		return Credential{}, domain.Errorf(domain.CodeRefused, "the stored %[1]s credential was encrypted with another secret.key: restore that file, or connect %[1]s again", stored.Provider.Title())
	}
	return Credential{Account: stored.Account, Secret: string(secret)}, nil
}
