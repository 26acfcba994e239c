// Package webhook words, signs and posts the messages that tell the owner what waits or has ended.
package webhook

import (
	"bytes"
	"cmp"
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
		address, parseErr := url.Parse(text)
		signer, signerErr := standardwebhooks.NewWebhookRaw(key)
		if err := cmp.Or(addressErr, keyErr, parseErr, signerErr); err != nil {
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

// Post tries once to deliver a bulletin. A fault quotes neither the address nor the reply, whose body is never read.
func (e Endpoints) Post(ctx context.Context, name domain.WebhookName, bulletin runstate.WebhookBatch) *domain.Error {
	hook, known := e[name]
	if !known {
		return domain.Errorf(domain.CodeUnavailable, "a process was started with a config that lacks this webhook")
	}
	request, err := hook.request(ctx, bulletin)
	if err != nil {
		return domain.Errorf(domain.CodeRefused, "no request can be made to the address")
	}
	response, err := client.Do(request)
	if err != nil {
		return domain.Errorf(domain.CodeUnavailable, "%s", unreachable(err))
	}
	_ = response.Body.Close()
	return judge(response.StatusCode)
}

func (e endpoint) request(ctx context.Context, bulletin runstate.WebhookBatch) (*http.Request, error) {
	body, header, renderErr := render(e.Format, bulletin)
	now := time.Now()
	signature, signErr := e.signer.Sign(string(bulletin.ID), now, body)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, e.address.String(), bytes.NewReader(body))
	if err := cmp.Or(renderErr, signErr, err); err != nil {
		return nil, err
	}
	header.Set("User-Agent", "Countersign")
	header.Set(standardwebhooks.HeaderWebhookID, string(bulletin.ID))
	header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	header.Set(standardwebhooks.HeaderWebhookSignature, signature)
	request.Header = header
	return request, nil
}

// judge gives up only on what no repair would mend. A 401 or a 404 may be a receiver that is being set up.
func judge(status int) *domain.Error {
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
