package model

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/countersign/countersign/domain"
)

var (
	errStalled  = errors.New("the model went silent")
	errTooLarge = errors.New("the model's reply is too large")
	errNoEnd    = errors.New("the model's reply was cut short or is not in its provider's format; check its base_url")
)

// endpoint is what both providers know of their model.
type endpoint struct {
	model, key string
	patience   time.Duration
}

// call runs one exchange, and gives any error its code.
func (e endpoint) call(ctx context.Context, talk func(context.Context, *exchange) (Reply, error)) (Reply, error) {
	watched, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	x := &exchange{patience: e.patience, idle: time.AfterFunc(e.patience, func() { cancel(errStalled) })}
	defer x.idle.Stop()
	reply, err := talk(watched, x)
	switch {
	case err == nil:
		reply.Began = true
		return reply, nil
	case ctx.Err() != nil:
		err = fmt.Errorf("%w: %w", domain.Errorf(domain.CodeUnavailable, "the model call was interrupted"), ctx.Err())
	case watched.Err() != nil:
		err = domain.Errorf(domain.CodeUnavailable, "%v for %s", errStalled, e.patience)
	default:
		err = e.explain(err, x.began)
	}
	return Reply{Began: x.began}, err
}

func (e endpoint) explain(err error, began bool) error {
	if said, ok := errors.AsType[*complaint](err); ok {
		cause := said.coded(e.redact)
		cause.Message += e.advice(said.status)
		return cause
	}
	if network, ok := errors.AsType[*url.Error](err); ok {
		err = network.Err // The address may hold a secret.
	}
	switch {
	case errors.Is(err, errTooLarge):
		return domain.Errorf(domain.CodeRefused, "%v: the limit is %d MiB, in at most %d parts", errTooLarge, maxReplyBytes>>20, maxParts)
	case errors.Is(err, errNoEnd):
		return domain.Errorf(domain.CodeUnavailable, "%v", errNoEnd)
	case began:
		return domain.Errorf(domain.CodeUnavailable, "the model's reply could not be read: %s", e.redact(err.Error()))
	default:
		return domain.Errorf(domain.CodeUnavailable, "the model could not be reached: %s", e.redact(err.Error()))
	}
}

// advice is for the mistakes of a first start. Servers word these for their own clients, or not at all.
func (e endpoint) advice(status int) string {
	switch {
	case status == http.StatusUnauthorized && e.key == "":
		return " (no key was sent; set OPENAI_API_KEY or ANTHROPIC_API_KEY, or the model's api_key_env in the config, and restart the server)"
	case status == http.StatusUnauthorized:
		return " (correct the key, and restart the server)"
	case status == http.StatusNotFound:
		return " (check the model's name, and that its base URL has the whole path, such as /v1)"
	default:
		return ""
	}
}

// redact removes the key, which some servers quote when they refuse it.
func (e endpoint) redact(text string) string {
	if e.key != "" {
		text = strings.ReplaceAll(text, e.key, "[the API key]")
	}
	return domain.Storable(domain.Excerpt(text, 500))
}
