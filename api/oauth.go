package api

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/labstack/echo/v4"
	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/control"
)

// Anyone can reach these routes, so a body must be small and prompt.
const (
	// maxOAuthBytes is the size of a body that is sent to an OAuth route.
	maxOAuthBytes = 16 << 10
	oauthTimeout  = 10 * time.Second
)

const resourceMetadataPath = "/.well-known/oauth-protected-resource"

var grantTypes = []string{"authorization_code", "refresh_token"}

// oauth registers the routes by which an MCP client gets a token. The consent page, /oauth/authorize, is with the other pages.
func (a *api) oauth(router *echo.Echo) {
	if !a.control.OffersOAuth() {
		return
	}
	limited := func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			if err := admitStranger(c, a.control); err != nil {
				return err
			}
			return next(c)
		}
	}
	router.GET(resourceMetadataPath, a.describeResource, limited)
	router.GET(resourceMetadataPath+"/mcp", a.describeResource, limited)
	router.GET("/.well-known/oauth-authorization-server", a.describeIssuer, limited)
	router.POST("/oauth/register", a.registerApp, limited)
	router.POST("/oauth/token", a.exchangeAppSecret)
	router.POST("/oauth/revoke", a.disconnectApp)
}

// waitQuery returns the query of /mcp that a request has, if it is a good one. A client holds the resource to the very address that it was given.
func waitQuery(request *http.Request) string {
	query := request.URL.Query()
	if _, err := mcpWait(query, false); err != nil || !query.Has("wait") {
		return ""
	}
	return "?wait=" + url.QueryEscape(query.Get("wait"))
}

// pointToOAuth adds to the challenge of a 401 from /mcp the address at which a client learns how to get a token.
func (a *api) pointToOAuth(c echo.Context) {
	header := c.Response().Header()
	if header.Get(echo.HeaderWWWAuthenticate) == "" || !a.control.OffersOAuth() {
		return
	}
	challenge := `Bearer resource_metadata="` + a.control.PublicURL + resourceMetadataPath + "/mcp" + waitQuery(c.Request()) + `"`
	if c.Request().Header.Get(echo.HeaderAuthorization) != "" {
		challenge += `, error="invalid_token"`
	}
	header.Set(echo.HeaderWWWAuthenticate, challenge)
}

func (a *api) describeResource(c echo.Context) error {
	auth.ProtectedResourceMetadataHandler(&oauthex.ProtectedResourceMetadata{Resource: a.control.PublicURL + "/mcp" + waitQuery(c.Request()),
		AuthorizationServers: []string{a.control.PublicURL}, BearerMethodsSupported: []string{"header"}, ResourceName: "Countersign",
	}).ServeHTTP(c.Response(), c.Request())
	return nil
}

func (a *api) describeIssuer(c echo.Context) error {
	issuer, public := a.control.PublicURL, []string{"none"}
	return c.JSON(http.StatusOK, struct {
		oauthex.AuthServerMeta
		// Nothing is signed. The SDK would send an empty address, which some clients refuse.
		JWKSURI string `json:"jwks_uri,omitempty"`
	}{AuthServerMeta: oauthex.AuthServerMeta{
		Issuer: issuer, AuthorizationEndpoint: issuer + "/oauth/authorize", TokenEndpoint: issuer + "/oauth/token",
		RegistrationEndpoint: issuer + "/oauth/register", RevocationEndpoint: issuer + "/oauth/revoke",
		ResponseTypesSupported: []string{"code"}, ResponseModesSupported: []string{"query"}, GrantTypesSupported: grantTypes,
		TokenEndpointAuthMethodsSupported: public, RevocationEndpointAuthMethodsSupported: public, CodeChallengeMethodsSupported: []string{"S256"},
		ClientIDMetadataDocumentSupported: true, AuthorizationResponseIssParameterSupported: true,
	}})
}

// registerApp registers every client as a public one, whatever it asks for, and says so in the reply.
func (a *api) registerApp(c echo.Context) error {
	body, err := readOAuthBody(c)
	if err != nil {
		return refuseApp(c, err)
	}
	var asked struct {
		Name      string   `json:"client_name"`
		Redirects []string `json:"redirect_uris"`
	}
	if json.Unmarshal(body, &asked) != nil {
		return refuseApp(c, &control.OAuthError{Code: "invalid_client_metadata", Description: "the body must be a JSON object, with a list in redirect_uris"})
	}
	id, client, err := a.control.RegisterApp(asked.Name, asked.Redirects)
	if err != nil {
		return refuseApp(c, err)
	}
	return c.JSON(http.StatusCreated, &oauthex.ClientRegistrationResponse{ClientID: id, ClientRegistrationMetadata: oauthex.ClientRegistrationMetadata{
		ClientName: client.Name, RedirectURIs: client.Redirects, TokenEndpointAuthMethod: "none", GrantTypes: grantTypes, ResponseTypes: []string{"code"}}})
}

func (a *api) exchangeAppSecret(c echo.Context) error {
	form, err := readOAuthForm(c)
	if err != nil {
		return a.refuseStranger(c, err)
	}
	tokens, err := a.control.ExchangeAppSecret(c.Request().Context(), form)
	if err != nil {
		return a.refuseStranger(c, err)
	}
	return c.JSON(http.StatusOK, tokens)
}

// disconnectApp also answers 200 to a token that it does not know, as RFC 7009 asks.
func (a *api) disconnectApp(c echo.Context) error {
	form, err := readOAuthForm(c)
	if err == nil && form.Get("token") == "" {
		err = &control.OAuthError{Code: "invalid_request", Description: "token is required"}
	}
	if err != nil {
		return a.refuseStranger(c, err)
	}
	known, err := a.control.DisconnectApp(c.Request().Context(), form.Get("token"))
	if err == nil && !known {
		err = admitStranger(c, a.control)
	}
	if err != nil {
		return err
	}
	return c.NoContent(http.StatusOK)
}

// refuseStranger counts only the requests that fail, so that a stranger behind the same proxy cannot keep an app from refreshing.
func (a *api) refuseStranger(c echo.Context, cause error) error {
	if control.RetryAfter(cause) > 0 {
		return sayWhenToRetry(c, cause)
	}
	if err := admitStranger(c, a.control); err != nil {
		return err
	}
	return refuseApp(c, cause)
}

// refuseApp words a refusal as OAuth does, and leaves any other error to be written as the API's are.
func refuseApp(c echo.Context, err error) error {
	if refusal, is := errors.AsType[*control.OAuthError](err); is {
		return c.JSON(http.StatusBadRequest, refusal)
	}
	return err
}

func readOAuthBody(c echo.Context) ([]byte, error) {
	if err := http.NewResponseController(c.Response()).SetReadDeadline(time.Now().Add(oauthTimeout)); err != nil {
		return nil, err
	}
	body, err := io.ReadAll(http.MaxBytesReader(c.Response(), c.Request().Body, maxOAuthBytes))
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return nil, domain.Errorf(domain.CodeTooLarge, "body: is over the limit of %d bytes", maxOAuthBytes)
	}
	if err != nil {
		return nil, &control.OAuthError{Code: "invalid_request", Description: "the body is cut short"}
	}
	return body, http.NewResponseController(c.Response()).SetReadDeadline(time.Time{})
}

// readOAuthForm also takes the client's id from a Basic header, where some libraries put it even when there is no secret.
func readOAuthForm(c echo.Context) (url.Values, error) {
	body, err := readOAuthBody(c)
	if err != nil {
		return nil, err
	}
	form, err := url.ParseQuery(string(body))
	if user, _, basic := c.Request().BasicAuth(); err == nil && basic && !form.Has("client_id") {
		user, err = url.QueryUnescape(user)
		form.Set("client_id", user)
	}
	if err != nil {
		return nil, &control.OAuthError{Code: "invalid_request", Description: "the body must be application/x-www-form-urlencoded"}
	}
	return form, nil
}
