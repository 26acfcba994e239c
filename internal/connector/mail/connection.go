package mail

import (
	"context"
	"encoding/json"
	"net/url"
	"strings"
	"time"

	"golang.org/x/oauth2"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/connector/gmail"
	"github.com/countersign/countersign/internal/keys"
)

const consentTimeout = 30 * time.Minute

// pendingConsent travels through Google, encrypted, as OAuth's state. So any API process can finish what another began.
type pendingConsent struct {
	Verifier    string    `json:"v"`
	RedirectURI string    `json:"r"`
	ExpiresAt   time.Time `json:"e"`
}

func consentPurpose(owner domain.Owner) keys.Purpose {
	return keys.Purpose("gmail consent of " + owner.PersonID)
}

// Connection returns the state of the owner's link to Gmail.
func (a *Accounts) Connection(ctx context.Context, owner domain.Owner) (domain.Connection, error) {
	stored, err := a.Store.Connection(ctx, owner)
	stored.Configured = a.Gmail.ClientID != ""
	return stored.Connection, err
}

func (a *Accounts) requireConfigured() error {
	if a.Gmail.ClientID == "" {
		return domain.Errorf(domain.CodeWrongState, "the server has no Google OAuth client: set gmail.client_id and gmail.client_secret_env in countersign.yaml and restart it")
	}
	return nil
}

// BeginConsent returns the address at which the owner gives consent.
func (a *Accounts) BeginConsent(owner domain.Owner, request domain.ConsentRequest) (domain.Consent, error) {
	if err := a.requireConfigured(); err != nil {
		return domain.Consent{}, err
	}
	if address, err := url.Parse(request.RedirectURI); err != nil || address.Host == "" || len(request.RedirectURI) > domain.MaxLineBytes {
		return domain.Consent{}, domain.Invalidf("redirect_uri", "must be an address such as http://127.0.0.1:53682/")
	}
	pending := pendingConsent{oauth2.GenerateVerifier(), request.RedirectURI, time.Now().Add(consentTimeout).Truncate(time.Second)}
	plain, err := json.Marshal(pending)
	if err != nil {
		return domain.Consent{}, err
	}
	state := a.Keys.Seal(plain, consentPurpose(owner))
	google := a.Gmail
	google.Modify = a.Labelling
	return domain.Consent{URL: google.ConsentURL(pending.RedirectURI, state, pending.Verifier)}, nil
}

// Connect checks consent with Google and stores it. Older consent is not revoked, since that would end the new too.
func (a *Accounts) Connect(ctx context.Context, caller domain.Caller, request domain.ConnectRequest) error {
	if err := a.requireConfigured(); err != nil {
		return err
	}
	var grant gmail.Grant
	var err error
	switch {
	case (request.RefreshToken == "") == (request.RedirectedTo == ""):
		err = domain.Invalidf("refresh_token", "give either refresh_token or redirected_to")
	case request.RefreshToken != "":
		grant, err = a.Gmail.Import(ctx, strings.TrimSpace(request.RefreshToken))
	default:
		grant, err = a.finishConsent(ctx, caller.Owner, request.RedirectedTo)
	}
	if err != nil {
		return err
	}
	return a.Store.Connect(ctx, caller, grant.Address, a.Keys.Seal([]byte(grant.RefreshToken), keys.TokenOf(caller.Owner)))
}

func (a *Accounts) finishConsent(ctx context.Context, owner domain.Owner, redirectedTo string) (gmail.Grant, error) {
	const field = "redirected_to"
	_, rawQuery, _ := strings.Cut(strings.TrimSpace(redirectedTo), "?")
	rawQuery, _, _ = strings.Cut(rawQuery, "#")
	query, err := url.ParseQuery(rawQuery)
	switch {
	case query.Has("error"):
		return gmail.Grant{}, domain.Invalidf(field, "Google did not give consent: %s", domain.Excerpt(query.Get("error"), 100))
	case err != nil || !query.Has("code"):
		return gmail.Grant{}, domain.Invalidf(field, "has no code; paste the whole address from the browser's address bar")
	}
	var pending pendingConsent
	plain, err := a.Keys.Open(query.Get("state"), consentPurpose(owner))
	if err != nil || json.Unmarshal(plain, &pending) != nil || time.Now().After(pending.ExpiresAt) {
		return gmail.Grant{}, domain.Invalidf(field, "is not the answer to a consent begun here in the last 30 minutes; start again")
	}
	return a.Gmail.Exchange(ctx, query.Get("code"), pending.RedirectURI, pending.Verifier)
}

// Disconnect forgets the owner's consent and then asks Google to revoke it.
func (a *Accounts) Disconnect(ctx context.Context, caller domain.Caller) error {
	stored, err := a.Store.Connection(ctx, caller.Owner)
	if err != nil || stored.Sealed == "" {
		return err
	}
	if err := a.Store.Disconnect(ctx, caller); err != nil {
		return err
	}
	token, err := a.Keys.Open(stored.Sealed, keys.TokenOf(caller.Owner))
	if err == nil {
		err = a.requireConfigured()
	}
	if err == nil {
		err = a.Gmail.Revoke(ctx, string(token))
	}
	if err != nil && stored.Status == domain.ConnectionConnected {
		return domain.Errorf(domain.CodeUnavailable, "Gmail is disconnected here, but the consent could not be revoked; remove it in your Google Account, under third-party access")
	}
	return nil
}
