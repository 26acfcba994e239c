package model

import (
	"context"
	"net/url"
	"strings"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
)

// OpenAI speaks Chat Completions, and so also serves Ollama, vLLM and llama.cpp.
type OpenAI struct {
	endpoint
	service openai.ChatCompletionService
	// official is set at OpenAI and Azure, whose reasoning models refuse max_tokens. Many other servers know nothing else.
	official bool
}

// NewOpenAI returns a provider. An empty base URL means OpenAI's own.
// It avoids openai.NewClient, which would send OPENAI_API_KEY to whatever endpoint is configured.
func NewOpenAI(baseURL, model, key string) *OpenAI {
	options := []option.RequestOption{option.WithEnvironmentProduction(), option.WithMaxRetries(0)}
	if baseURL != "" {
		options = append(options, option.WithBaseURL(baseURL))
	}
	if key != "" {
		options = append(options, option.WithAPIKey(key))
	}
	return &OpenAI{endpoint{model, key, idleTimeout}, openai.NewChatCompletionService(options...), isOfficial(baseURL)}
}

func isOfficial(baseURL string) bool {
	address, err := url.Parse(baseURL)
	if err != nil {
		return false
	}
	host := "." + strings.ToLower(address.Hostname())
	return baseURL == "" || strings.HasSuffix(host, ".api.openai.com") || strings.HasSuffix(host, ".openai.azure.com")
}

// Complete asks for one turn.
func (o *OpenAI) Complete(ctx context.Context, request Request) (Reply, error) {
	params, err := o.params(request)
	if err != nil {
		return Reply{}, err
	}
	return o.call(ctx, func(ctx context.Context, x *exchange) (Reply, error) {
		// Without events mode the SDK takes "error": null for an error.
		stream := o.service.NewStreaming(ctx, params, option.WithHTTPClient(x)).WithEventsMode()
		defer func() { _ = stream.Close() }()
		reply := openAIReply{draft: draft{onText: request.OnText}}
		for stream.Next() {
			if err := reply.add([]byte(stream.Current().RawJSON()), false); err != nil {
				return Reply{}, err
			}
		}
		if err := stream.Err(); err != nil {
			return Reply{}, err
		}
		if x.whole != nil {
			if err := reply.add(x.whole, true); err != nil {
				return Reply{}, err
			}
		}
		return reply.finish()
	})
}
