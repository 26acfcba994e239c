package oauth

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/connector/connection"
)

// renewalMargin is how long before its end a token is renewed, so that it does not run out between a listing and its call.
const renewalMargin = 2 * time.Minute

// SignIn is the secret of one person's connection.
type SignIn struct {
	Registration `json:"registration"`
	// ID stays the same through every refresh, and changes when the person signs in again.
	ID string `json:"id"`
	// Account stands in for the account's name, which MCP does not tell. It is new at each sign-in, except one that renews a lapsed one.
	Account string `json:"account,omitempty"`
	// Server is the only address to which the tokens may be sent.
	Server    string `json:"server"`
	TokenURL  string `json:"token_url"`
	RevokeURL string `json:"revoke_url,omitempty"`

	AccessToken  string `json:"access_token"`
	RefreshToken string `json:"refresh_token,omitempty"`
	// RenewAt and ExpiresAt are zero if the service does not say how long the access token lasts.
	RenewAt   time.Time `json:"renew_at,omitzero"`
	ExpiresAt time.Time `json:"expires_at,omitzero"`
	// RenewingUntil is set by the one process that is using the refresh token.
	RenewingUntil time.Time `json:"renewing_until,omitzero"`
	// Wanted are the further scopes that the server has asked for.
	Wanted []string `json:"wanted,omitempty"`
}

// Read returns the sign-in in a credential. One that cannot be read is zero, and fits no client.
func Read(credential connection.Credential) (signIn SignIn) {
	if json.Unmarshal([]byte(credential.Secret), &signIn) != nil {
		return SignIn{}
	}
	return signIn
}

// Secret returns the sign-in as a credential holds it.
func (s SignIn) Secret() string {
	encoded, _ := json.Marshal(s) //nolint:gosec,errchkjson // It is stored sealed, and cannot fail.
	return string(encoded)
}

// Due reports whether the access token can be renewed, and should be.
func (s SignIn) Due() bool { return s.RefreshToken != "" && passed(s.RenewAt) }

// Expired reports whether the access token is known to have run out.
func (s SignIn) Expired() bool { return passed(s.ExpiresAt) }

func passed(moment time.Time) bool { return !moment.IsZero() && time.Now().After(moment) }

// Fits reports whether a sign-in was made for the address and the service that the config has now.
func (c *Client) Fits(signIn SignIn) bool {
	return signIn.Server == c.server.String() && c.isServer(signIn.Resource) && c.trusts(signIn.Issuer)
}

// CanWiden reports whether signing in again would ask for any of these scopes for the first time.
func (c *Client) CanWiden(signIn SignIn, scopes []string) bool {
	return slices.ContainsFunc(scopes, func(scope string) bool {
		return !slices.Contains(signIn.Scopes, scope) && (len(c.settings.Scopes) == 0 || slices.Contains(c.settings.Scopes, scope))
	})
}

// Refresh uses the refresh token, once. Its error has CodeConnectionNeeded, or else CodeUnavailable.
func (c *Client) Refresh(ctx context.Context, signIn SignIn) (SignIn, error) {
	renewed, err := c.redeem(ctx, signIn, url.Values{"grant_type": {"refresh_token"}, "refresh_token": {signIn.RefreshToken}})
	if domain.CodeOf(err) == domain.CodeWrongState {
		err = domain.Errorf(domain.CodeConnectionNeeded, "%v", err)
	}
	return renewed, err
}

// redeem makes one request for tokens. Of the library's ways to do that, only this one can name the resource in a refresh.
func (c *Client) redeem(ctx context.Context, signIn SignIn, grant url.Values) (SignIn, error) {
	grant.Set("resource", signIn.Resource)
	request := clientcredentials.Config{ClientID: signIn.ClientID, ClientSecret: c.secretOf(signIn), TokenURL: signIn.TokenURL, EndpointParams: grant, AuthStyle: oauth2.AuthStyleInParams}
	if signIn.Basic && request.ClientSecret != "" {
		request.AuthStyle = oauth2.AuthStyleInHeader
	}
	token, err := request.Token(context.WithValue(ctx, oauth2.HTTPClient, c.http))
	if refusal, is := errors.AsType[*oauth2.RetrieveError](err); is && refusal.ErrorCode != "temporarily_unavailable" {
		// Only a standard code is quoted, since the rest could repeat what was sent.
		why := http.StatusText(refusal.Response.StatusCode)
		if slices.Contains([]string{"invalid_request", "invalid_client", "invalid_grant", "unauthorized_client", "unsupported_grant_type", "invalid_scope", "invalid_target"}, refusal.ErrorCode) {
			why = refusal.ErrorCode
		}
		return signIn, domain.Errorf(domain.CodeConnectionNeeded, "the sign-in to the MCP server %s was not accepted (%s)", c.settings.Name, why)
	}
	if err != nil {
		return signIn, domain.FirstError(c.unanswered(err), c.unavailable("it gave no token"))
	}
	signIn.AccessToken, signIn.RefreshToken = token.AccessToken, cmp.Or(token.RefreshToken, signIn.RefreshToken)
	if signIn.ExpiresAt, signIn.RenewAt = token.Expiry, token.Expiry; !token.Expiry.IsZero() {
		signIn.RenewAt = token.Expiry.Add(-min(renewalMargin, time.Until(token.Expiry)/2))
	}
	return signIn, nil
}

func (c *Client) secretOf(signIn SignIn) string {
	if signIn.ClientID == c.settings.ClientID {
		return c.secret
	}
	return signIn.ClientSecret
}

// Revoke ends a sign-in at a service that offers that, by RFC 7009.
func (c *Client) Revoke(ctx context.Context, credential connection.Credential) error {
	signIn := Read(credential)
	if signIn.RevokeURL == "" {
		return nil
	}
	if !c.Fits(signIn) {
		return c.cannot("the config has changed since")
	}
	form, secret := url.Values{"token": {cmp.Or(signIn.RefreshToken, signIn.AccessToken)}, "client_id": {signIn.ClientID}}, c.secretOf(signIn)
	if secret != "" && !signIn.Basic {
		form.Set("client_secret", secret)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, signIn.RevokeURL, strings.NewReader(form.Encode()))
	if err != nil {
		return c.cannot("its address for revoking cannot be read")
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	if secret != "" && signIn.Basic {
		request.SetBasicAuth(url.QueryEscape(signIn.ClientID), url.QueryEscape(secret))
	}
	response, err := c.http.Do(request)
	if err != nil {
		return c.unanswered(err)
	}
	_ = response.Body.Close() // Its status says all that is needed.
	if response.StatusCode >= http.StatusMultipleChoices {
		return c.cannot("it would not revoke the token")
	}
	return nil
}
