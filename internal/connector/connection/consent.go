package connection

import (
	"context"
	"encoding/json"
	"net/url"
	"strings"
	"time"

	"golang.org/x/oauth2"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/keys"
)

const consentTimeout = 30 * time.Minute

// pendingConsent travels through the consent page, sealed, as OAuth's state.
type pendingConsent struct {
	Verifier    string          `json:"v"`
	RedirectURI string          `json:"r"`
	ExpiresAt   time.Time       `json:"e"`
	Kept        json.RawMessage `json:"k,omitempty"`
}

func consentPurpose(owner domain.Owner, provider domain.Provider) keys.Purpose {
	return keys.Purpose(string(provider) + " consent of " + string(owner.PersonID))
}

// BeginConsent returns the address at which the owner gives consent to a provider that uses OAuth. The public URL is this server's.
func (m *Manager) BeginConsent(ctx context.Context, owner domain.Owner, name domain.Provider, request domain.ConsentRequest, publicURL string) (domain.Consent, error) {
	provider, err := m.configured(name)
	if err != nil {
		return domain.Consent{}, err
	}
	if provider.OAuth == nil {
		return domain.Consent{}, domain.Errorf(domain.CodeWrongState, "%s has no consent page; connect it with its fields", name.Title())
	}
	if address, err := url.Parse(request.RedirectURI); err != nil || address.Host == "" || len(request.RedirectURI) > domain.MaxLineBytes {
		return domain.Consent{}, domain.Invalidf("redirect_uri", "must be an address such as http://127.0.0.1:53682/")
	}
	attempt := Attempt{RedirectURI: request.RedirectURI, Verifier: oauth2.GenerateVerifier()}
	attempt.State = func(kept json.RawMessage) string {
		plain, _ := json.Marshal(pendingConsent{attempt.Verifier, attempt.RedirectURI, time.Now().Add(consentTimeout).Truncate(time.Second), kept}) //nolint:errchkjson // If it fails, the answer is refused.
		return m.Keys.Seal(plain, consentPurpose(owner, name))
	}
	if provider.OAuth.Begin == nil {
		return domain.Consent{URL: provider.OAuth.ConsentURL(attempt.RedirectURI, attempt.State(nil), attempt.Verifier), Issuer: provider.OAuth.Issuer}, nil
	}
	stored, err := m.Stored(ctx, owner, name)
	if err != nil {
		return domain.Consent{}, err
	}
	if attempt.Before = m.Credential(stored); strings.HasPrefix(publicURL, "https://") {
		attempt.MetadataURL = publicURL + domain.ClientMetadataPath(name)
	}
	return provider.OAuth.Begin(ctx, attempt)
}

func (m *Manager) acceptConsent(ctx context.Context, owner domain.Owner, provider Provider, raw json.RawMessage) (Credential, error) {
	request, err := Decode[domain.ConnectRequest](raw)
	switch {
	case err != nil:
		return Credential{}, err
	case (request.RefreshToken == "") == (request.RedirectedTo == ""):
		return Credential{}, domain.Invalidf("refresh_token", "give either refresh_token or redirected_to")
	case request.RefreshToken != "" && provider.OAuth.Import == nil:
		return Credential{}, domain.Invalidf("refresh_token", "cannot be used for %s; begin a consent, and give redirected_to", provider.Name.Title())
	case request.RefreshToken != "":
		return provider.OAuth.Import(ctx, strings.TrimSpace(request.RefreshToken))
	default:
		return m.finishConsent(ctx, owner, provider, request.RedirectedTo)
	}
}

func (m *Manager) finishConsent(ctx context.Context, owner domain.Owner, provider Provider, redirectedTo string) (Credential, error) {
	const field = "redirected_to"
	_, rawQuery, _ := strings.Cut(strings.TrimSpace(redirectedTo), "?")
	rawQuery, _, _ = strings.Cut(rawQuery, "#")
	query, err := url.ParseQuery(rawQuery)
	switch {
	case query.Has("error") && provider.OAuth.Finish == nil:
		return Credential{}, domain.Invalidf(field, "%s did not give consent: %s", provider.OAuth.Issuer, domain.Excerpt(query.Get("error"), 100))
	case err != nil || !query.Has("code") && !query.Has("error"):
		return Credential{}, domain.Invalidf(field, "has no code; paste the whole address from the browser's address bar")
	}
	var pending pendingConsent
	plain, err := m.Keys.Open(query.Get("state"), consentPurpose(owner, provider.Name))
	if err != nil || json.Unmarshal(plain, &pending) != nil || time.Now().After(pending.ExpiresAt) {
		return Credential{}, domain.Invalidf(field, "is not the answer to a consent begun here in the last 30 minutes; start again")
	}
	if provider.OAuth.Finish == nil {
		return provider.OAuth.Exchange(ctx, query.Get("code"), pending.RedirectURI, pending.Verifier)
	}
	stored, err := m.Stored(ctx, owner, provider.Name)
	if err != nil {
		return Credential{}, err
	}
	answer := Answer{RedirectURI: pending.RedirectURI, Verifier: pending.Verifier, Kept: pending.Kept, Query: query}
	if stored.Status == domain.ConnectionBroken {
		answer.Lapsed = m.Credential(stored)
	}
	return provider.OAuth.Finish(ctx, answer)
}
