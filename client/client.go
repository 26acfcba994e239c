// Package client is the Go client of Countersign's HTTP API. Its requests and replies are the types of package domain.
//
// A refusal by the server is a *domain.Problem; CodeOf returns its stable code.
// A request that is over its token's rate limit waits and is sent again, for up to five minutes.
package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/countersign/countersign/domain"
)

// Client calls one server with one token. It is safe for concurrent use.
type Client struct {
	// HTTP makes the requests. The default follows no redirect, so the token goes only to the server given.
	HTTP *http.Client

	server, token, key string
}

// transport uses the environment's proxy only for https, where the proxy cannot read the token.
var transport = &http.Transport{ForceAttemptHTTP2: true, IdleConnTimeout: time.Minute, Proxy: func(request *http.Request) (*url.URL, error) {
	if request.URL.Scheme != "https" {
		return nil, nil //nolint:nilnil // That is how a transport is told to go direct.
	}
	return http.ProxyFromEnvironment(request)
}}

// New returns a client of the server at an address such as http://127.0.0.1:7420.
func New(server, token string) *Client {
	return &Client{server: strings.TrimSuffix(server, "/"), token: token, HTTP: &http.Client{
		Transport:     transport,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// Once returns a client for one request that creates something. Repeating that request
// with the same key returns what the first one made.
func (c *Client) Once(key string) *Client {
	once := *c
	once.key = key
	return &once
}

// CodeOf returns the code with which the server refused a request, or "" for any other error.
func CodeOf(err error) domain.Code {
	if problem, ok := errors.AsType[*domain.Problem](err); ok {
		return problem.Code
	}
	return ""
}

func (c *Client) open(ctx context.Context, method, path string, body []byte, header http.Header) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.server+"/v1"+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	maps.Copy(request.Header, header)
	request.Header.Set("Authorization", "Bearer "+c.token)
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	if c.key != "" {
		request.Header.Set("Idempotency-Key", c.key)
	}
	response, err := patiently(request, c.HTTP.Do)
	if err != nil || response.StatusCode < http.StatusMultipleChoices {
		return response, err
	}
	defer func() { _ = response.Body.Close() }()
	var problem domain.Problem
	if json.NewDecoder(io.LimitReader(response.Body, 1<<20)).Decode(&problem) != nil || problem.Code == "" {
		return nil, foreignAnswer{c.server, response.StatusCode}
	}
	return nil, &problem
}

func (c *Client) read(ctx context.Context, method, path string, body []byte) ([]byte, error) {
	response, err := c.open(ctx, method, path, body, nil)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	return io.ReadAll(response.Body)
}

func exchange[Out any](ctx context.Context, c *Client, method, path string, body []byte) (out Out, err error) {
	reply, err := c.read(ctx, method, path, body)
	if err != nil {
		return out, err
	}
	err = json.Unmarshal(reply, &out)
	return out, err
}

func get[Out any](ctx context.Context, c *Client, path string) (Out, error) {
	return exchange[Out](ctx, c, http.MethodGet, path, nil)
}

func send[Out, In any](ctx context.Context, c *Client, method, path string, in In) (out Out, err error) {
	body, err := json.Marshal(in)
	if err != nil {
		return out, err
	}
	return exchange[Out](ctx, c, method, path, body)
}

func post[Out, In any](ctx context.Context, c *Client, path string, in In) (Out, error) {
	return send[Out](ctx, c, http.MethodPost, path, in)
}

// at returns the path of one record.
func at[ID ~string](collection string, id ID) string {
	return "/" + collection + "/" + url.PathEscape(string(id))
}
