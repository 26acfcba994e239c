package model

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/anthropics/anthropic-sdk-go/v2"
	anthropicoption "github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/openai/openai-go/v3"
	openaioption "github.com/openai/openai-go/v3/option"
)

// Failures of a listing that say more than that the endpoint is away.
var (
	ErrKeyRefused = errors.New("the endpoint refuses the key")
	ErrNoList     = errors.New("the endpoint answers, but gives no list of its models")
)

// Lister is a provider that can try its endpoint and key without spending a token.
type Lister interface {
	Provider
	// Models returns the ids of the endpoint's models.
	Models(context.Context) ([]string, error)
}

// Models implements Lister.
func (o *OpenAI) Models(ctx context.Context) ([]string, error) {
	service := openai.NewModelService(o.service.Options...)
	return o.list(ctx, func(ctx context.Context, x *exchange) error {
		_, err := service.List(ctx, openaioption.WithHTTPClient(x))
		return err
	})
}

// Models implements Lister.
func (a *Anthropic) Models(ctx context.Context) ([]string, error) {
	service := anthropic.NewModelService(a.service.Options...)
	return a.list(ctx, func(ctx context.Context, x *exchange) error {
		_, err := service.List(ctx, anthropic.ModelListParams{Limit: anthropic.Int(1000)}, anthropicoption.WithHTTPClient(x))
		return err
	})
}

// list reads the document that the exchange kept, and not what the SDK made of the rest.
func (e endpoint) list(ctx context.Context, ask func(context.Context, *exchange) error) (ids []string, _ error) {
	var listing struct{ Data []struct{ ID string } }
	status := 0
	_, err := e.call(ctx, func(ctx context.Context, x *exchange) (Reply, error) {
		err := ask(ctx, x)
		if said, is := errors.AsType[*complaint](err); is {
			status = said.status
		}
		if x.began {
			_ = json.Unmarshal(x.whole, &listing) // Anything else is no list.
			return Reply{}, nil
		}
		return Reply{}, err
	})
	switch {
	case status == http.StatusUnauthorized:
		return nil, fmt.Errorf("%w: %w", ErrKeyRefused, err)
	// A key may be allowed to call models and not to list them.
	case status == http.StatusForbidden, status == http.StatusNotFound, status == http.StatusMethodNotAllowed:
		return nil, fmt.Errorf("%w: %w", ErrNoList, err)
	case err == nil && listing.Data == nil:
		return nil, ErrNoList
	}
	for _, listed := range listing.Data {
		ids = append(ids, listed.ID)
	}
	return ids, err
}
