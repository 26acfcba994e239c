package oauth

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"net/url"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/connector/connection"
	"github.com/countersign/countersign/internal/format/webaddress"
)

// The ways in which a client proves itself at the token endpoint.
const (
	authNone  = "none"
	authBasic = "client_secret_basic"
	authPost  = "client_secret_post"
)

// Registration is what was agreed with the authorization server for one sign-in. It travels in OAuth's state, so its keys are short.
type Registration struct {
	Issuer   string `json:"i"`
	Resource string `json:"r"`
	ClientID string `json:"c"`
	// ClientSecret is one that the service made for this sign-in. The config's is never stored.
	ClientSecret string `json:"s,omitempty"`
	// Basic sends the secret in a header, and not in the form.
	Basic bool `json:"b,omitempty"`
	// Scopes are those that the person was asked for.
	Scopes []string `json:"p,omitempty"`
}

// Begin returns the address at which a person signs in. It discovers and registers afresh each time, so no client
// is ever shown to a service other than the one that issued it.
func (c *Client) Begin(ctx context.Context, challenge Challenge, attempt connection.Attempt) (domain.Consent, error) {
	service, err := c.Discover(ctx, challenge)
	if err != nil {
		return domain.Consent{}, err
	}
	agreed, err := c.register(ctx, service, attempt)
	if err != nil {
		return domain.Consent{}, err
	}
	agreed.Issuer, agreed.Resource, agreed.Scopes = service.Issuer, service.Resource.Resource, c.scopes(service, challenge, Read(attempt.Before))
	kept, err := json.Marshal(agreed) //nolint:gosec // It is sealed.
	if err != nil {
		return domain.Consent{}, err
	}
	page := oauth2.Config{ClientID: agreed.ClientID, RedirectURL: attempt.RedirectURI, Scopes: agreed.Scopes, Endpoint: oauth2.Endpoint{AuthURL: service.AuthorizationEndpoint}}
	return domain.Consent{Issuer: service.Host,
		URL: page.AuthCodeURL(attempt.State(kept), oauth2.S256ChallengeOption(attempt.Verifier), oauth2.SetAuthURLParam("resource", agreed.Resource))}, nil
}

// scopes keeps what the person was asked for before, so that signing in for more loses nothing.
func (c *Client) scopes(service Service, challenge Challenge, before SignIn) []string {
	scopes := c.settings.Scopes
	if len(scopes) == 0 {
		if scopes = challenge.Scopes; len(scopes) == 0 {
			scopes = service.Resource.ScopesSupported
		}
		if before.Issuer == service.Issuer && before.Resource == service.Resource.Resource {
			scopes = slices.Concat(scopes, before.Scopes, before.Wanted)
		}
	}
	if slices.Contains(service.ScopesSupported, "offline_access") {
		scopes = slices.Concat(scopes, []string{"offline_access"})
	}
	return slices.Compact(slices.Sorted(slices.Values(scopes)))
}

// register takes the config's client if it has one. It prefers registering to a metadata document, since the service may be
// unable to reach us for that.
func (c *Client) register(ctx context.Context, service Service, attempt connection.Attempt) (Registration, error) {
	offered := service.TokenEndpointAuthMethodsSupported
	basic := len(offered) == 0 || slices.Contains(offered, authBasic)
	switch {
	case c.settings.ClientID != "":
		return Registration{ClientID: c.settings.ClientID, Basic: basic}, nil
	case service.RegistrationEndpoint != "":
	case service.ClientIDMetadataDocumentSupported && attempt.MetadataURL != "":
		return Registration{ClientID: attempt.MetadataURL}, nil
	default:
		return Registration{}, c.cannot("%s lets no client register itself. Register Countersign there with the redirect address %s, and give the server oauth_client_id in countersign.yaml",
			service.Host, quote(attempt.RedirectURI))
	}
	wanted := &oauthex.ClientRegistrationMetadata{ClientName: "Countersign", RedirectURIs: []string{attempt.RedirectURI}, ApplicationType: "web",
		GrantTypes: []string{"authorization_code", "refresh_token"}, ResponseTypes: []string{"code"}, TokenEndpointAuthMethod: authNone}
	if back, err := url.Parse(attempt.RedirectURI); err == nil && webaddress.Loopback(back.Hostname()) {
		wanted.ApplicationType = "native"
	}
	if at := slices.IndexFunc(offered, func(method string) bool { return method == authBasic || method == authPost }); at >= 0 && !slices.Contains(offered, authNone) {
		wanted.TokenEndpointAuthMethod = offered[at]
	}
	given, err := oauthex.RegisterClient(ctx, service.RegistrationEndpoint, wanted, c.http)
	if refusal, is := errors.AsType[*oauthex.ClientRegistrationError](err); is {
		return Registration{}, c.cannot("%s would not register Countersign: %s", service.Host, quote(cmp.Or(refusal.ErrorDescription, refusal.ErrorCode)))
	}
	if err != nil { // The SDK's error may quote a secret.
		return Registration{}, domain.FirstError(c.unanswered(err), c.cannot("%s would not register Countersign. Register it there yourself, and give the server oauth_client_id in countersign.yaml", service.Host))
	}
	method := cmp.Or(given.TokenEndpointAuthMethod, wanted.TokenEndpointAuthMethod)
	if given.TokenEndpointAuthMethod == authNone {
		given.ClientSecret = ""
	}
	return Registration{ClientID: given.ClientID, ClientSecret: given.ClientSecret, Basic: method == authBasic || method == authNone && basic && len(offered) == 0}, nil
}

// Finish redeems the code with which the browser came back.
func (c *Client) Finish(ctx context.Context, answer connection.Answer) (connection.Credential, error) {
	const field = "redirected_to"
	signIn := SignIn{ID: rand.Text(), Account: rand.Text(), Server: c.server.String()}
	if lapsed := Read(answer.Lapsed); c.Fits(lapsed) {
		signIn.Account = lapsed.Account
	}
	if json.Unmarshal(answer.Kept, &signIn.Registration) != nil || !c.Fits(signIn) {
		return connection.Credential{}, domain.Invalidf(field, "answers a sign-in that was begun before the config changed; start again")
	}
	metadata, err := c.metadata(ctx, signIn.Issuer)
	if err != nil {
		return connection.Credential{}, err
	}
	// By RFC 9207, nothing in an answer from another service is used or shown.
	if query := answer.Query; (query.Has("iss") || metadata.AuthorizationResponseIssParameterSupported) && query.Get("iss") != signIn.Issuer {
		return connection.Credential{}, domain.Invalidf(field, "does not come from %s, where the sign-in began; start again", quote(signIn.Issuer))
	}
	if answer.Query.Has("error") {
		return connection.Credential{}, domain.Invalidf(field, "%s did not give consent: %s", quote(signIn.Issuer), quote(answer.Query.Get("error")))
	}
	signIn.TokenURL, signIn.RevokeURL = metadata.TokenEndpoint, metadata.RevocationEndpoint
	signIn, err = c.redeem(ctx, signIn, url.Values{"grant_type": {"authorization_code"}, "code": {answer.Query.Get("code")},
		"redirect_uri": {answer.RedirectURI}, "code_verifier": {answer.Verifier}})
	if domain.CodeOf(err) == domain.CodeConnectionNeeded {
		err = domain.Invalidf(field, "%v; start again", err)
	}
	return connection.Credential{Secret: signIn.Secret()}, err
}
