package usertest

import (
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/testing/storetest"
)

// transport is not the default one, whose connections every httptest server closes when another test ends.
var transport = &http.Transport{}

// Header holds a request's headers, of which Host is one.
type Header = map[string]string

// Reply is what the server answered, with no redirect followed.
type Reply struct {
	Status  int
	Header  http.Header
	Cookies []*http.Cookie
	Body    string
	// Problem is set if the reply is one of the API's refusals.
	Problem domain.Problem
}

// Cookie returns the header with which a browser sends back the cookies that the reply set.
func (r Reply) Cookie() Header {
	var pairs []string
	for _, cookie := range r.Cookies {
		if cookie.Value != "" {
			pairs = append(pairs, cookie.Name+"="+cookie.Value)
		}
	}
	return Header{"Cookie": strings.Join(pairs, "; ")}
}

// Send makes a request with exactly these headers, and so without the user's token. The route is a method and a path.
func (u *User) Send(route, body string, header Header) Reply {
	u.T.Helper()
	method, path, _ := strings.Cut(route, " ")
	request := storetest.Must(http.NewRequestWithContext(u.T.Context(), method, u.URL+path, strings.NewReader(body)))(u.T)
	for name, value := range header {
		request.Header.Set(name, value)
	}
	request.Host = header["Host"]
	response, err := transport.RoundTrip(request)
	require.NoError(u.T, err)
	defer func() { _ = response.Body.Close() }()
	content := storetest.Must(io.ReadAll(response.Body))(u.T)
	reply := Reply{Status: response.StatusCode, Header: response.Header, Cookies: response.Cookies(), Body: string(content)}
	if response.Header.Get("Content-Type") == "application/problem+json" && method != http.MethodHead {
		require.NoError(u.T, json.Unmarshal(content, &reply.Problem))
	}
	return reply
}

// Raw makes a request of the API that the Go client would not, with a token unless that is empty.
func (u *User) Raw(token, route, body string) Reply {
	u.T.Helper()
	if token == "" {
		return u.Send(route, body, nil)
	}
	return u.Send(route, body, Header{"Authorization": "Bearer " + token})
}

// Visit opens a page or sends a form, as a browser does that runs no script.
func (u *User) Visit(route string, form url.Values, header Header) Reply {
	u.T.Helper()
	all := Header{"Content-Type": "application/x-www-form-urlencoded"}
	maps.Copy(all, header)
	return u.Send(route, form.Encode(), all)
}

// SignIn sends a token, or the secret of a sign-in link, to the sign-in form.
func (u *User) SignIn(secret string) Reply {
	u.T.Helper()
	return u.Visit("POST /login", url.Values{"token": {secret}}, nil)
}

// Session signs in, and returns the header that the browser then sends.
func (u *User) Session(secret string) Header {
	u.T.Helper()
	reply := u.SignIn(secret)
	require.Len(u.T, reply.Cookies, 1)
	return reply.Cookie()
}

// Operation is a route as the OpenAPI document has it.
type Operation struct {
	ID         string `json:"operationId"`
	Parameters []struct{ Name string }
	Responses  map[string]struct {
		Content map[string]struct {
			Schema struct {
				Ref string `json:"$ref"`
			}
		}
	}
}

// Operations reads every route from the OpenAPI document. A key is a method and a path.
func (u *User) Operations() map[string]Operation {
	u.T.Helper()
	var document struct {
		Paths map[string]map[string]Operation
	}
	require.NoError(u.T, json.Unmarshal([]byte(u.Raw("", "GET /openapi.json", "").Body), &document))
	require.NotEmpty(u.T, document.Paths)
	operations := map[string]Operation{}
	for path, methods := range document.Paths {
		for method, operation := range methods {
			operations[strings.ToUpper(method)+" "+path] = operation
		}
	}
	return operations
}
