package config_test

import (
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/config"
)

const oneModel = "models:\n  - model: qwen3\n    base_url: http://models.example.org/v1\n"

func parse(text string) (config.Config, error) { return config.Parse(strings.NewReader(text)) }

func TestFileIsReadHoweverItWasSaved(t *testing.T) {
	t.Parallel()
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(oneModel)
	require.NoError(t, err)
	want := []config.Model{{Name: "qwen3", Provider: config.OpenAI, BaseURL: "http://models.example.org/v1", Model: "qwen3",
		Classification: domain.Internal}}
	for _, text := range []string{oneModel, "\xef\xbb\xbf" + oneModel, strings.ReplaceAll(oneModel, "\n", "\r\n"), wide, "# Mine\n---\n" + oneModel, oneModel + "---\n"} {
		settings, err := parse(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, settings.Models, text)
	}
}

func TestFileThatSaysNothingIsTheDefaults(t *testing.T) {
	t.Parallel()
	for _, text := range []string{"", "\n", "\xef\xbb\xbf", "# Nothing yet.\n", "---\n", "models:\ngmail:\nassurance:\n"} {
		settings, err := parse(text)
		require.NoError(t, err, text)
		assert.Zero(t, settings, text)
	}
}

func TestRulesAreRead(t *testing.T) {
	t.Parallel()
	settings, err := parse("assurance:\n  allowed_domains: ['*.example.org']\n  max_recipients: 3\n  rules:\n    - {name: short, tools: [mail_send], require: 'true'}\n")
	require.NoError(t, err)
	assert.Equal(t, domain.Rules{AllowedDomains: []string{"*.example.org"}, MaxRecipients: 3,
		Custom: []domain.Rule{{Name: "short", Tools: []domain.ToolName{domain.ToolMailSend}, Require: "true"}}}, settings.Assurance)
}

func TestLimitsAreRead(t *testing.T) {
	t.Parallel()
	settings, err := parse("limits:\n  window: 5h\n")
	require.NoError(t, err)
	assert.Equal(t, domain.Duration(5*time.Hour), settings.Limits.Window)
}

func TestMistakeNamesItsLineOrField(t *testing.T) {
	t.Parallel()
	const limit = "assurance:\n  max_recipients: 1\n"
	for _, tc := range []struct{ text, want string }{
		{oneModel + "    colour: x\n", `line 4: unknown field "colour"`},
		{strings.ReplaceAll("# One\n# Two\n"+oneModel+"\ngmial: {}\n", "\n", "\r\n"), `line 7: unknown field "gmial"`},
		{"assurance:\n  rules:\n    - name: a\n      requires: b\n", `line 4: unknown field "requires"`},
		{oneModel + oneModel, "line 4: "},
		{"models: qwen3\n", "line 1: "},
		{"- models\n", "line 1: "},
		{"assurance:\n  max_recipients: many\n", "line 2: "},
		{"assurance:\n  allowed_domains: example.org\n", "line 2: "},
		{"assurance:\n  allowed_domains:\n    - *.example.org\n", "line 3: "},
		{"models:\n\t- model: a\n", "line 2: "},
		{oneModel + "---\n" + limit, "more than one YAML document"},
		{oneModel + "---\n---\n" + limit, "more than one YAML document"},
		{oneModel + "---\n# Nothing.\n---\n" + limit, "more than one YAML document"},
		{"---\n---\n" + limit, "line 3: the file holds more than one"},
		{"# caf\xe9\n", "line 1 is not UTF-8 text; save it as UTF-8"},
		{strings.Repeat("#", 1<<20+1), "over the limit"},
		{"models:\n  -\n", "models[0].model"},
		{oneModel + "  - model: qwen3\n", "models[1].name"},
		{oneModel + "    provider: other\n", "models[0].provider"},
		{oneModel + "    context_tokens: 128\n", "models[0].context_tokens"},
		{oneModel + "    max_output_tokens: -1\n", "models[0].max_output_tokens"},
		{oneModel + "    context_tokens: 128000\n    max_output_tokens: 128000\n", "models[0].max_output_tokens"},
		{oneModel + "    classification: secret\n", "models[0].classification"},
		{oneModel + "    capabilities: [' ']\n", "models[0].capabilities[0]"},
		{oneModel + "    price: {input: 1}\n", "models[0].price.output"},
		{oneModel + "    price: {input: -1, output: 1}\n", "models[0].price.input"},
		{oneModel + "    price: {input: 1, output: 1, cache_write: .nan}\n", "models[0].price.cache_write"},
		{oneModel + "    api: completions\n", "models[0].api"},
		{oneModel + "    provider: anthropic\n    api: chat\n", "models[0].api"},
		{oneModel + "    reasoning_effort: very high\n", "models[0].reasoning_effort"},
		{oneModel + "    headers_from: {X Team: TEAM}\n", "models[0].headers_from"},
		{oneModel + "    thinking: adaptive\n", "models[0].thinking"},
		{oneModel + "    provider: anthropic\n    thinking: hard\n", "models[0].thinking"},
		{oneModel + "    provider: anthropic\n    thinking: extended\n    max_output_tokens: 1024\n", "models[0].max_output_tokens"},
		{"limits:\n  window: soon\n", "is not a duration"},
		{"models: [{model: a, base_url: 'localhost:11434'}]", "models[0].base_url"},
		{"gmail: {client_secret_env: SECRET}", "gmail.client_id"},
	} {
		_, err := parse(tc.text)
		assert.ErrorContains(t, err, tc.want, domain.Excerpt(tc.text, 200))
	}
}

func TestRulesComeBackFromTextAsTheyWere(t *testing.T) {
	for _, rules := range []domain.Rules{{}, {
		AllowedDomains: []string{"*.example.org"}, MaxRecipients: 3,
		Custom:           []domain.Rule{{Name: "no", Require: "!(a: \"b\" < 1) &&\n  c # d", Message: "null"}},
		ProhibitedMemory: []domain.Prohibition{{Name: "007", Pattern: `[0-9]{4}\s*\\`}},
		Approvals:        []domain.ApprovalRule{{Tools: []domain.ToolName{"mail_send"}, Approvers: domain.Approvers{People: []string{"o'neil", "true"}, Count: 2}}},
	}} {
		text, err := config.FormatRules(rules)
		require.NoError(t, err)
		again, err := config.ParseRules("rules", text)
		require.NoError(t, err, text)
		assert.Equal(t, rules, again, text)
	}
	_, err := config.ParseRules("rules", strings.Repeat("#", 1<<20))
	assert.Equal(t, domain.CodeTooLarge, domain.CodeOf(err))
}

// FuzzParse holds that a file means the same as Windows saves it, and that an unknown key after it is never passed over.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		"models:\n  - {model: qwen3, base_url: 'http://models.example/v1', price: {input: 1, output: 2}} # local\n",
		"mcp_servers:\n  - name: files\n    command: [x, 1.10]\n    timeout: 5s\n    tools: {read: {class: read_only}}\n",
		"---\nassurance:\n  rules:\n    - name: a\n      require: |\n        true\n",
		"tools:\n  - {name: pay, description: Pays., schema: {type: object}}\n",
		"web_fetch: {allowed_hosts: &a ['*.example.org'], allowed_networks: [192.0.2.0/24]}\n",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		read, err := config.Parse(strings.NewReader(text))
		if err != nil || !utf8.ValidString(text) || strings.ContainsAny(text, "\r\ufeff") {
			return
		}
		windows, err := config.Parse(strings.NewReader("\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")))
		require.NoError(t, err)
		require.Equal(t, read, windows)
		_, err = config.Parse(strings.NewReader(text + "\nassurence: {max_recipients: 1}\n"))
		require.Error(t, err)
	})
}

func TestSignInSettingsNameTheFieldAtFault(t *testing.T) {
	for text, field := range map[string]string{
		"oidc: {issuer: 'https://id.example.org/realms/a', client_id: app}": "",
		"oidc: {issuer: 'http://127.0.0.1:5556', client_id: app}":           "",
		"oidc: {issuer: 'http://id.example.org', client_id: app}":           "oidc.issuer",
		"oidc: {issuer: id.example.org, client_id: app}":                    "oidc.issuer",
		"oidc: {issuer: 'https://a:b@id.example.org', client_id: app}":      "oidc.issuer",
		"oidc: {client_id: app}":                                            "oidc.issuer",
		"oidc: {issuer: 'https://id.example.org'}":                          "oidc.client_id",
		"rate_limit: {requests_per_minute: 1}":                              "",
		"rate_limit: {requests_per_minute: 0}":                              "rate_limit.requests_per_minute",
		"rate_limit: {requests_per_minute: 100000001}":                      "rate_limit.requests_per_minute",
	} {
		if _, err := config.Parse(strings.NewReader(text)); field == "" {
			assert.NoError(t, err, text)
		} else if assert.Error(t, err, text) {
			assert.Equal(t, field, domain.AsError(err).Field, text)
		}
	}
}

func TestTheProvidersSecretMustBeSet(t *testing.T) {
	settings := config.OIDC{Issuer: "https://id.example.org"}
	t.Setenv("OIDC_CLIENT_SECRET", "")
	_, err := settings.Secret()
	require.ErrorContains(t, err, "oidc.client_secret_env: the environment variable OIDC_CLIENT_SECRET is not set")
}
