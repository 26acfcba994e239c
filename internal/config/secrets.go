package config

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/countersign/countersign/domain"
)

// The variables that serve when the file names none.
const (
	openAIKey     Variable = "OPENAI_API_KEY"
	openAIBaseURL Variable = "OPENAI_BASE_URL"
	gmailSecret   Variable = "GMAIL_CLIENT_SECRET" //nolint:gosec // A variable's name.
)

func (v Variable) value() string { return strings.TrimSpace(os.Getenv(string(v))) }

// require never quotes what is not plainly a name, since people paste the secret itself here.
func (v Variable) require(field string) (string, error) {
	switch {
	case v.value() != "":
		return v.value(), nil
	case string(v) == strings.ToUpper(string(v)):
		return "", domain.Invalidf(field, "the environment variable %s is not set", v)
	default:
		return "", domain.Invalidf(field, "must name an environment variable that is set, and not hold the secret itself")
	}
}

// Prefer makes a model the default, by its name or else by its model. One that the file does not list is
// taken to be at OPENAI_BASE_URL, or at OpenAI itself, with the key in OPENAI_API_KEY.
func (c *Config) Prefer(name string) error {
	if name == "" {
		return nil
	}
	model := Model{Name: name, Provider: OpenAI, Model: name, BaseURL: openAIBaseURL.value(), ContextTokens: DefaultContextTokens}
	if openAIKey.value() != "" {
		model.APIKeyEnv = openAIKey
	}
	i := slices.IndexFunc(c.Models, func(listed Model) bool { return listed.Name == name })
	if i < 0 {
		i = slices.IndexFunc(c.Models, func(listed Model) bool { return listed.Model == name })
	}
	if i >= 0 {
		model = c.Models[i]
		c.Models = slices.Delete(c.Models, i, i+1)
	}
	c.Models = slices.Insert(c.Models, 0, model)
	return CheckURL(string(openAIBaseURL), model.BaseURL)
}

// Key returns the model's API key. A model at its own base_url gets none unless it names a variable,
// so OpenAI's key never goes anywhere else by default. It may do without one, as local servers do.
func (m Model) Key() (string, error) {
	if m.BaseURL != "" {
		return m.APIKeyEnv.value(), nil
	}
	variable := cmp.Or(m.APIKeyEnv, openAIKey)
	if base := openAIBaseURL.value(); variable == openAIKey && base != "" && !strings.HasPrefix(base, "https://api.openai.com/") {
		return "", domain.Invalidf(fmt.Sprintf("base_url of model %q", m.Name),
			"must be given: without it %s would go to OpenAI, and %s says that the key is for another endpoint", openAIKey, openAIBaseURL)
	}
	return variable.require(fmt.Sprintf("api_key_env of model %q", m.Name))
}

// Secret returns the OAuth client's secret, or "" if Gmail is not set up.
func (g Gmail) Secret() (string, error) {
	if g.ClientID == "" {
		return "", nil
	}
	return cmp.Or(g.ClientSecretEnv, gmailSecret).require("gmail.client_secret_env")
}
