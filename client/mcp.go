package client

import (
	"cmp"
	"net/http"
)

// MCP returns the address of the server's MCP endpoint, and an HTTP client that sends the token, for an MCP SDK to use.
func (c *Client) MCP() (string, *http.Client) {
	authorized := *c.HTTP
	authorized.Transport = withToken{c.token, cmp.Or(c.HTTP.Transport, http.DefaultTransport)}
	authorized.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return c.server + "/mcp", &authorized
}

type withToken struct {
	token string
	next  http.RoundTripper
}

func (t withToken) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set("Authorization", "Bearer "+t.token)
	return patiently(request, t.next.RoundTrip)
}
