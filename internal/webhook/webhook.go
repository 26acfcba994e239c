// Package webhook writes, signs and posts the messages that tell the owner what is waiting or has ended. Open reads the
// configured webhooks, and Endpoints.Post makes one attempt to deliver a batch of notices. The caller decides what to
// send and when to try again.
package webhook

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/runstate"
	"github.com/countersign/countersign/internal/config"
)

const (
	// postTimeout is how long a receiver has to answer with a 2xx.
	postTimeout    = 10 * time.Second
	maxHeaderBytes = 64 << 10
)

// Endpoints are the configured webhooks, with their addresses and keys.
type Endpoints map[domain.WebhookName]endpoint

type endpoint struct {
	config.Webhook
	address *url.URL
	signer  *standardwebhooks.Webhook
}

// client follows no redirect, so a message goes only where the owner said.
var client = &http.Client{
	Timeout:       postTimeout,
	Transport:     &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true, MaxResponseHeaderBytes: maxHeaderBytes},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// Open reads the webhooks' addresses and secrets from the environment.
func Open(configured config.Webhooks) (Endpoints, error) {
	endpoints := Endpoints{}
	for _, hook := range configured {
		text, addressErr := hook.Address()
		key, keyErr := hook.Key()
		if err := domain.FirstError(addressErr, keyErr); err != nil {
			return nil, err
		}
		address, parseErr := url.Parse(text)
		signer, signerErr := standardwebhooks.NewWebhookRaw(key)
		if err := domain.FirstError(parseErr, signerErr); err != nil {
			return nil, err
		}
		endpoints[hook.Name] = endpoint{hook, address, signer}
	}
	return endpoints, nil
}

// Describe returns what may be stored and shown of each webhook.
func (e Endpoints) Describe(publicURL string) (described []domain.Webhook) {
	for name, hook := range e {
		described = append(described, domain.Webhook{Name: name, Format: hook.Format, Host: hook.address.Host, Events: hook.Events, Tenants: hook.Tenants, PublicURL: publicURL})
	}
	return described
}

// Post tries once to deliver a batch. A fault quotes neither the address nor the reply, whose body is never read.
func (e Endpoints) Post(ctx context.Context, name domain.WebhookName, batch runstate.WebhookBatch) *domain.Error {
	hook, known := e[name]
	if !known {
		return domain.Errorf(domain.CodeUnavailable, "a process was started with a config that lacks this webhook")
	}
	request, err := hook.request(ctx, batch)
	if err != nil {
		return domain.Errorf(domain.CodeRefused, "no request can be made to the address")
	}
	response, err := client.Do(request)
	if err != nil {
		return domain.Errorf(domain.CodeUnavailable, "%s", unreachable(err))
	}
	_ = response.Body.Close()
	return statusError(response.StatusCode)
}

func (e endpoint) request(ctx context.Context, batch runstate.WebhookBatch) (*http.Request, error) {
	body, header, err := render(e.Format, batch)
	if err != nil {
		return nil, err
	}
	now := time.Now()
	signature, err := e.signer.Sign(string(batch.ID), now, body)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, e.address.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	header.Set("User-Agent", "Countersign")
	header.Set(standardwebhooks.HeaderWebhookID, string(batch.ID))
	header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	header.Set(standardwebhooks.HeaderWebhookSignature, signature)
	request.Header = header
	return request, nil
}

// statusError returns the error for a status, or nil for success. It gives up only on a status that no repair at the
// receiver would change. A 401 or a 404 may come from a receiver that is being set up.
func statusError(status int) *domain.Error {
	code, hint := domain.CodeUnavailable, ""
	switch status {
	case http.StatusBadRequest, http.StatusGone, http.StatusRequestEntityTooLarge, http.StatusUnsupportedMediaType, http.StatusUnprocessableEntity:
		code = domain.CodeRefused
	}
	switch status / 100 {
	case 2:
		return nil
	case 3:
		hint = ", and redirects are not followed"
	}
	return domain.Errorf(code, "the receiver answered %d%s", status, hint)
}

func unreachable(err error) string {
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return "the host's name was not found"
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return "the receiver's certificate is not trusted"
	}
	if failure, ok := errors.AsType[net.Error](err); ok && failure.Timeout() {
		return "the receiver did not answer within " + postTimeout.String()
	}
	return "the connection was refused or broken"
}
