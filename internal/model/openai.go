package model

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"math"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/shared"

	"github.com/countersign/countersign/domain"
)

// OpenAI speaks Chat Completions, and so also serves Ollama, vLLM and llama.cpp.
type OpenAI struct {
	service    openai.ChatCompletionService
	model, key string
}

// NewOpenAI returns a provider. An empty base URL means OpenAI's own.
// It avoids openai.NewClient, which would send OPENAI_API_KEY to whatever endpoint is configured.
func NewOpenAI(baseURL, model, key string) *OpenAI {
	options := []option.RequestOption{option.WithEnvironmentProduction(), option.WithMaxRetries(0), option.WithHTTPClient(&http.Client{
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	})}
	if baseURL != "" {
		options = append(options, option.WithBaseURL(baseURL))
	}
	if key != "" {
		options = append(options, option.WithAPIKey(key))
	}
	return &OpenAI{openai.NewChatCompletionService(options...), model, key}
}

// Complete asks for one turn.
func (o *OpenAI) Complete(ctx context.Context, request Request) (Reply, error) {
	params := openai.ChatCompletionNewParams{Model: o.model}
	for _, message := range request.Messages {
		params.Messages = append(params.Messages, openAIMessage(message))
	}
	for _, function := range request.Functions {
		definition := shared.FunctionDefinitionParam{Name: string(function.Name), Description: openai.String(function.Description)}
		if err := json.Unmarshal(function.Schema, &definition.Parameters); err != nil {
			return Reply{}, err
		}
		params.Tools = append(params.Tools, openai.ChatCompletionFunctionTool(definition))
	}
	var response *http.Response
	completion, err := o.service.New(ctx, params, option.WithResponseInto(&response))
	if err != nil {
		return Reply{}, o.explain(err, response)
	}
	if completion == nil || len(completion.Choices) == 0 {
		return Reply{}, o.explainEmpty(completion)
	}
	choice, usage := completion.Choices[0], completion.Usage
	reply := Reply{
		Text:   cmp.Or(choice.Message.Content, choice.Message.Refusal),
		Tokens: int(min(max(usage.TotalTokens, usage.PromptTokens+usage.CompletionTokens, 0), math.MaxInt32)),
		CutOff: choice.FinishReason == "length" || choice.FinishReason == "content_filter",
	}
	for _, call := range choice.Message.ToolCalls {
		reply.Calls = append(reply.Calls, Call{call.Function.Name, call.Function.Arguments})
	}
	return reply, nil
}

func openAIMessage(message Message) openai.ChatCompletionMessageParamUnion {
	switch message.Role {
	case System:
		return openai.SystemMessage(message.Text)
	case User:
		return openai.UserMessage(message.Text)
	case Tool:
		return openai.ToolMessage(message.Text, string(message.CallID))
	default:
		var assistant openai.ChatCompletionAssistantMessageParam
		if message.Text != "" || len(message.Calls) == 0 {
			assistant.Content.OfString = openai.String(message.Text)
		}
		for _, call := range message.Calls {
			assistant.ToolCalls = append(assistant.ToolCalls, openai.ChatCompletionMessageToolCallUnionParam{
				OfFunction: &openai.ChatCompletionMessageFunctionToolCallParam{
					ID:       string(call.ID),
					Function: openai.ChatCompletionMessageFunctionToolCallFunctionParam{Name: string(call.Tool), Arguments: string(call.Arguments)},
				},
			})
		}
		return openai.ChatCompletionMessageParamUnion{OfAssistant: &assistant}
	}
}

// explain goes by the HTTP status, since compatible servers word their errors in shapes that the SDK cannot parse.
func (o *OpenAI) explain(err error, response *http.Response) error {
	if response == nil {
		if network, ok := errors.AsType[*url.Error](err); ok {
			err = network.Err // The address may hold a secret.
		}
		return domain.Errorf(domain.CodeUnavailable, "the model could not be reached: %s", o.redact(err.Error()))
	}
	status, said := response.StatusCode, o.redact(errorText(response.Body))
	code := domain.CodeRefused
	switch {
	case status < http.StatusMultipleChoices:
		return domain.Errorf(domain.CodeUnavailable, "the model's reply was cut short or is not a chat completion; check its base_url")
	case status == http.StatusTooManyRequests && !outOfCredit(err):
		code = domain.CodeRateLimited
	case status == http.StatusRequestTimeout, status == http.StatusConflict, status >= http.StatusInternalServerError:
		code = domain.CodeUnavailable
	}
	cause := domain.Errorf(code, "the model answered %d %s: %s", status, http.StatusText(status), said)
	if seconds, err := strconv.Atoi(response.Header.Get("Retry-After")); err == nil && code == domain.CodeRateLimited {
		cause.RetryAt = time.Now().Add(time.Duration(min(seconds, 86400)) * time.Second).UTC()
	}
	return cause
}

func outOfCredit(err error) bool {
	refusal, ok := errors.AsType[*openai.Error](err)
	return ok && (refusal.Code == "insufficient_quota" || refusal.Type == "insufficient_quota")
}

// explainEmpty passes on the error that some gateways send with status 200.
func (o *OpenAI) explainEmpty(completion *openai.ChatCompletion) error {
	said := "null"
	if completion != nil {
		said = errorText(strings.NewReader(completion.RawJSON()))
	}
	return domain.Errorf(domain.CodeUnavailable, "the model's reply held no turn: %s", o.redact(said))
}

// errorText reads OpenAI's shape of error, or Ollama's, or else returns the body as it is.
func errorText(source io.Reader) string {
	body, _ := io.ReadAll(io.LimitReader(source, 1<<16)) // The SDK has buffered it.
	var nested struct{ Error struct{ Message string } }
	var flat struct{ Error string }
	_, _ = json.Unmarshal(body, &nested), json.Unmarshal(body, &flat) // One fits at most.
	return cmp.Or(nested.Error.Message, flat.Error, strings.TrimSpace(string(body)))
}

// redact removes the key, which some servers quote when they refuse it.
func (o *OpenAI) redact(text string) string {
	if o.key != "" {
		text = strings.ReplaceAll(text, o.key, "[the API key]")
	}
	return domain.Storable(domain.Excerpt(text, 500))
}
