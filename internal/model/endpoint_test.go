package model_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/model"
	"github.com/countersign/countersign/internal/testing/fakemodel"
)

// Each API has its own name for the bound on a reply, so the name also shows which was spoken.
func TestAddressChoosesTheAPIAndTheNameOfTheOutputBound(t *testing.T) {
	t.Parallel()
	asChat := chat.with(func(s *model.Settings) { s.API = model.Chat })
	for _, tc := range []struct {
		format
		want string
	}{
		{chat.at("https://api.openai.com/v1"), "max_output_tokens"},
		{chat.at("https://eu.api.openai.com/v1/"), "max_output_tokens"},
		{chat.at("https://firm.openai.azure.com/openai/v1"), "max_output_tokens"},
		{chat.at("https://Firm.Services.AI.Azure.com/openai/v1"), "max_output_tokens"},
		{chat.at("https://firm.cognitiveservices.azure.com/openai/v1"), "max_output_tokens"},
		{chat.at("https://firm.cognitiveservices.azure.com/openai/deployments/mine"), "max_completion_tokens"},
		{chat.at("https://firm.services.ai.azure.com/models"), "max_completion_tokens"},
		{asChat.at("https://api.openai.com/v1"), "max_completion_tokens"},
		{chat.at("https://notapi.openai.com.example.org/v1"), "max_tokens"},
		{chat, "max_tokens"},
	} {
		assert.Equal(t, "9", field(t, tc.sends(t, model.Request{Messages: hello.Messages, MaxOutputTokens: 9}), tc.want), tc.settings)
	}
}

func TestEffortGoesInEachAPIsOwnField(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		format
		name, want string
	}{{chat, "reasoning_effort", `"low"`}, {responses, "reasoning", `{"effort":"low"}`}, {anthropic, "output_config", `{"effort":"low"}`}} {
		assert.Empty(t, field(t, tc.sends(t, hello), tc.name))
		assert.Equal(t, tc.want, field(t, tc.with(func(s *model.Settings) { s.Effort = "low" }).sends(t, hello), tc.name))
	}
}

func TestExtraHeadersAreSentAndNeverQuoted(t *testing.T) {
	t.Parallel()
	inEachFormat(t, func(t *testing.T, f format) {
		server := f.fake(t, fakemodel.Turns(fakemodel.Reply{Status: http.StatusForbidden, Text: "no workspace wrk_12345678 in eu"}))
		f.settings.Headers = map[string]string{"anthropic-workspace-id": "wrk_12345678", "X-Region": "eu"}
		_, err := f.open(server.URL, key).Complete(t.Context(), hello)
		require.ErrorContains(t, err, "no workspace [the header anthropic-workspace-id] in eu")
		assert.Equal(t, "wrk_12345678", server.Requests()[0].Header.Get("Anthropic-Workspace-Id"))
	})
}

func TestGatewayThatWantsResponsesNamesTheSetting(t *testing.T) {
	t.Parallel()
	_, err := chat.ask(t, http.StatusBadRequest, `{"error": {"message": "Function tools need /v1/responses."}}`)
	assert.ErrorContains(t, err, "api: responses")
}

func TestErrorIsCodedAndKeepsItsWordsButNotTheKey(t *testing.T) {
	t.Parallel()
	inStream := func(body string) string {
		return "event: error\ndata: " + `{"type": "error", "error": ` + body + "}\n\n"
	}
	inEachFormat(t, func(t *testing.T, f format) {
		for _, tc := range []struct {
			status int
			body   string
			code   domain.Code
			ending string
		}{
			{400, `{"error": {"message": "too long", "code": 400}}`, domain.CodeRefused, "400 Bad Request: too long"},
			{401, `{"error": {"message": "bad key ` + key + `"}}`, domain.CodeRefused, "bad key [the API key] (correct the key, and restart the server)"},
			{402, `{"type": "error", "error": {"type": "billing_error", "message": "pay"}}`, domain.CodeRefused, "pay"},
			{404, `{"error": "model 'qwen3' not found"}`, domain.CodeRefused, ": model 'qwen3' not found (check the model's name, and that its base URL has the whole path, such as /v1)"},
			{307, ``, domain.CodeRefused, "Temporary Redirect: "},
			{408, `{}`, domain.CodeUnavailable, "{}"},
			{429, `{"error": "busy"}`, domain.CodeRateLimited, "busy"},
			{429, `{"error": {"message": "no credit", "code": "insufficient_quota"}}`, domain.CodeRefused, "no credit"},
			{429, `{"error": {"message": "spent", "details": {"error_code": "enforced_spend_limit_reached"}}}`, domain.CodeRefused, "spent"},
			{500, "a\x00b\xff", domain.CodeUnavailable, "a\uFFFDb\uFFFD"},
			{502, strings.Repeat("a", 495) + key, domain.CodeUnavailable, "a[the …"},
			{529, `{"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}`, domain.CodeUnavailable, "Overloaded"},
			{500, `{"error": {"message": "Failed to parse tool call arguments"}}`, domain.CodeBadReply, "arguments"},
			{200, ``, domain.CodeUnavailable, "cut short"},
			{200, `<html>`, domain.CodeBadReply, "check its base_url"},
			{200, `null`, domain.CodeBadReply, "check its base_url"},
			{200, `{"content": [{"type": "text", "text": "Hi`, domain.CodeUnavailable, ""},
			{200, "event: message_start\ndata: {\"type\n\n", domain.CodeUnavailable, ""},
			{200, `{"error": {"message": "upstream is down"}}`, domain.CodeUnavailable, "upstream is down"},
			{200, inStream(`{"type": "overloaded_error", "message": "busy ` + key + `"}`), domain.CodeUnavailable, "busy [the API key]"},
			{200, inStream(`{"type": "rate_limit_error", "message": "slow"}`), domain.CodeRateLimited, "slow"},
			{200, inStream(`{"code": 400, "message": "too long"}`), domain.CodeRefused, "too long"},
		} {
			reply, err := f.ask(t, tc.status, tc.body)
			require.Error(t, err, tc)
			cause := domain.AsError(err)
			assert.Equal(t, tc.code, cause.Code, tc)
			assert.True(t, strings.HasSuffix(cause.Message, tc.ending), cause.Message)
			assert.Equal(t, tc.code == domain.CodeRateLimited && tc.status != http.StatusOK, cause.RetryAt.After(time.Now()), tc)
			assert.Equal(t, tc.status == http.StatusOK && !strings.Contains(tc.body, `"error"`), reply.Began, "an error before any reply costs nothing: %v", tc)
		}
	})
}

func TestRefusalSaysThatNoKeyWasSent(t *testing.T) {
	t.Parallel()
	url, _ := canned(t, http.StatusUnauthorized, nil, `{"error": "Incorrect API key"}`)
	_, err := chat.open(url, "").Complete(t.Context(), hello)
	assert.ErrorContains(t, err, "no key was sent")
}

func TestRetryAfterIsReadInEachSpelling(t *testing.T) {
	t.Parallel()
	for want, header := range map[time.Duration]http.Header{
		10 * time.Minute: {"Retry-After": {"600.0"}},
		20 * time.Minute: {"Retry-After-Ms": {"1200000"}, "Retry-After": {"1"}},
		time.Hour:        {"Retry-After": {time.Now().Add(time.Hour).UTC().Format(http.TimeFormat)}},
		24 * time.Hour:   {"Retry-After": {"99999999"}},
	} {
		url, _ := canned(t, http.StatusTooManyRequests, header, "")
		_, err := chat.open(url, key).Complete(t.Context(), hello)
		assert.WithinDuration(t, time.Now().Add(want), domain.AsError(err).RetryAt, time.Minute)
	}
}
