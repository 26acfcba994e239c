package model

import (
	"context"
	"errors"
	"strings"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
)

// Thinking is how an Anthropic model is asked to think. Empty leaves it to the model.
type Thinking string

const (
	// Adaptive lets the model decide when and how much to think.
	Adaptive Thinking = "adaptive"
	// Extended sets half of the output aside for thinking, for models that have no adaptive mode.
	Extended Thinking = "extended"
)

// Anthropic speaks the Messages API.
type Anthropic struct {
	endpoint
	service  anthropic.MessageService
	thinking Thinking
}

// NewAnthropic returns a provider. An empty base URL means Anthropic's own.
// It avoids anthropic.NewClient, which takes credentials, headers and an address from the environment.
func NewAnthropic(baseURL, model, key string, thinking Thinking) *Anthropic {
	options := []option.RequestOption{option.WithEnvironmentProduction(), option.WithMaxRetries(0), option.WithoutOpenTelemetry()}
	if baseURL != "" {
		// The SDK adds /v1 itself, but people write it out of habit.
		options = append(options, option.WithBaseURL(strings.TrimSuffix(strings.TrimRight(baseURL, "/"), "/v1")))
	}
	if key != "" {
		options = append(options, option.WithAPIKey(key))
	}
	if key != "" && baseURL != "" && !strings.HasPrefix(baseURL+"/", "https://api.anthropic.com/") {
		// The SDK sends the key as a bearer token, and many compatible servers read only the older header.
		options = append(options, option.WithHeader("X-Api-Key", key))
	}
	return &Anthropic{endpoint{model, key, idleTimeout}, anthropic.NewMessageService(options...), thinking}
}

// Complete asks for one turn.
func (a *Anthropic) Complete(ctx context.Context, request Request) (Reply, error) {
	return a.call(ctx, func(ctx context.Context, x *exchange) (Reply, error) {
		stream := a.service.NewStreaming(ctx, a.params(request), option.WithHTTPClient(x))
		defer func() { _ = stream.Close() }()
		reply := anthropicReply{draft: draft{onText: request.OnText}, open: map[int64]*openBlock{}}
		for stream.Next() && stream.Current().Type != "message_stop" {
			if err := reply.add(stream.Current()); err != nil {
				return Reply{}, err
			}
		}
		if event, ok := errors.AsType[*anthropic.Error](stream.Err()); ok {
			return Reply{}, &complaint{body: []byte(event.RawJSON())}
		}
		if err := stream.Err(); err != nil {
			return Reply{}, err
		}
		if x.whole != nil {
			if err := reply.addWhole(x.whole); err != nil {
				return Reply{}, err
			}
		}
		return reply.finish()
	})
}
