package config_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/internal/config"
)

// These tests set the environment, so they cannot run in parallel.

func TestKeyGoesOnlyToTheEndpointThatItIsFor(t *testing.T) {
	const listed, ambient = "http://models.example.org/v1", "http://gateway.example.net/v1"
	for name, tc := range map[string]struct{ file, prefer, environmentURL, wantURL, wantKey string }{
		"no file":                       {"", "gpt", "", "", "ambient"},
		"no file, another endpoint":     {"", "gpt", ambient, ambient, "ambient"},
		"listed at OpenAI":              {"models: [{model: gpt}]", "", "https://api.openai.com/v1", "", "ambient"},
		"listed elsewhere":              {oneModel, "", ambient, listed, ""},
		"listed with its own key":       {oneModel + "    api_key_env: OWN_KEY\n", "", "", listed, "own"},
		"listed with its key unset":     {oneModel + "    api_key_env: UNSET_KEY\n", "", "", listed, ""},
		"no file, Claude":               {"", "claude-x", ambient, "", "anthropic"},
		"listed at Anthropic":           {"models: [{model: c, provider: anthropic}]", "", "", "", "anthropic"},
		"Anthropic's address spelt out": {"models: [{model: c, provider: anthropic, base_url: 'https://api.anthropic.com'}]", "", "", "https://api.anthropic.com", "anthropic"},
		"an address like Anthropic's":   {"models: [{model: c, provider: anthropic, base_url: 'https://api.anthropic.com.example.org'}]", "", "", "https://api.anthropic.com.example.org", ""},
		"preferred by name":             {oneModel + "  - {name: big, model: gpt}\n", "big", "", "", "ambient"},
		"preferred by model, not named": {oneModel + "    name: main\n", "qwen3", "", listed, ""},
	} {
		t.Setenv("OPENAI_API_KEY", "ambient\n")
		t.Setenv("ANTHROPIC_API_KEY", "anthropic")
		t.Setenv("ANTHROPIC_BASE_URL", "")
		t.Setenv("OWN_KEY", "own")
		t.Setenv("UNSET_KEY", "")
		t.Setenv("OPENAI_BASE_URL", tc.environmentURL)
		settings, err := parse(tc.file)
		require.NoError(t, errors.Join(err, settings.Prefer(tc.prefer)), name)
		key, err := settings.Models[0].Key()
		require.NoError(t, err, name)
		assert.Equal(t, []string{tc.wantURL, tc.wantKey}, []string{settings.Models[0].BaseURL, key}, name)
	}
}

func TestKeyOfAnotherEndpointIsNotSentToOpenAI(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", "for the gateway")
	t.Setenv("OPENAI_BASE_URL", "http://gateway.example.net/v1")
	_, err := config.Model{Name: "main"}.Key()
	assert.ErrorContains(t, err, `base_url of model "main": must be given`)
}

func TestClaudeGoesThroughAGatewayOnlyWhenNothingElseIsSetUp(t *testing.T) {
	t.Setenv("ANTHROPIC_API_KEY", "")
	t.Setenv("ANTHROPIC_BASE_URL", "")
	for gateway, want := range map[string]config.Provider{"": config.Anthropic, "http://gateway.example.net/v1": config.OpenAI} {
		t.Setenv("OPENAI_BASE_URL", gateway)
		var settings config.Config
		require.NoError(t, settings.Prefer("claude-x"))
		assert.Equal(t, want, settings.Models[0].Provider)
	}
}

func TestMissingSecretIsNamedAndAPastedOneIsNotQuoted(t *testing.T) {
	t.Setenv("GMAIL_CLIENT_SECRET", " ")
	_, err := config.Gmail{ClientID: "client"}.Secret()
	require.ErrorContains(t, err, "GMAIL_CLIENT_SECRET is not set")
	_, err = config.Gmail{ClientID: "client", ClientSecretEnv: "pasted-value"}.Secret()
	require.Error(t, err)
	assert.NotContains(t, err.Error(), "pasted-value")
}
