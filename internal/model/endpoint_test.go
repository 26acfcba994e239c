package model_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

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
