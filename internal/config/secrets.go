package config

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/countersign/countersign/domain"
)

// gmailSecret is used when the file names no variable.
const gmailSecret Variable = "GMAIL_CLIENT_SECRET" //nolint:gosec // A variable's name.

// vendor is a provider's own service, and the variables that its SDK's users already have set.
type vendor struct {
	name, address string
	key, baseURL  Variable
}

var vendors = map[Provider]vendor{
	OpenAI:    {"OpenAI", "https://api.openai.com/", "OPENAI_API_KEY", "OPENAI_BASE_URL"},
	Anthropic: {"Anthropic", "https://api.anthropic.com/", "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL"},
}

func (v Variable) value() string { return strings.TrimSpace(os.Getenv(string(v))) }

// require returns the variable's value, or an error if it is not set. The error quotes the variable only if it is in
// capitals, since people paste the secret itself where its name belongs.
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

// resolve reads the variables under one key of an entry in the file.
func resolve(key, entry string, variables map[string]Variable) (values map[string]string, err error) {
	values = map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		if values[name], err = variables[name].require(fmt.Sprintf("%s.%s of %s", key, name, entry)); err != nil {
			return nil, err
		}
	}
	return values, nil
}

var headerName = regexp.MustCompile(`^[A-Za-z0-9_-]+$`)

func checkHeaders(field string, headers map[string]Variable) error {
	for name, variable := range headers {
		if !headerName.MatchString(name) || variable == "" {
			return domain.Invalidf(field+".headers_from", "must name a header and then a variable, as in {X-Api-Key: NOTES_KEY}")
		}
	}
	return nil
}

// tooShort keeps a value such as "1" or "eu" from counting as a secret wherever it turns up.
func tooShort(value string) bool { return len(value) < 8 }

func headerSecrets(headers map[string]Variable) (secrets []string) {
	for _, variable := range headers {
		// A credential is as secret without the "Bearer" or "Basic" before it.
		_, credential, _ := strings.Cut(variable.value(), " ")
		secrets = append(secrets, variable.value(), credential)
	}
	return slices.DeleteFunc(secrets, tooShort)
}

// Key returns the model's API key. A model at a base_url other than its vendor's gets none unless it names a
// variable, so a vendor's key never goes anywhere else by default. It may do without one, as local servers do.
func (m Model) Key() (string, error) {
	own := vendors[cmp.Or(m.Provider, OpenAI)]
	if !own.serves(m.BaseURL) {
		return m.APIKeyEnv.value(), nil
	}
	variable := cmp.Or(m.APIKeyEnv, own.key)
	if variable == own.key && !own.serves(own.baseURL.value()) && (m.BaseURL == "" || m.APIKeyEnv == "") {
		return "", domain.Invalidf(fmt.Sprintf("base_url of model %q", m.Name),
			"must be given, with api_key_env: otherwise %s would go to %s, and %s says that the key is for another endpoint", own.key, own.name, own.baseURL)
	}
	return variable.require(fmt.Sprintf("api_key_env of model %q", m.Name))
}

// Headers returns what goes with every request to the model, beside its key.
func (m Model) Headers() (map[string]string, error) {
	return resolve("headers_from", fmt.Sprintf("model %q", m.Name), m.HeadersFrom)
}

// Secrets returns the model's key and its headers' values, as far as they can be read.
func (m Model) Secrets() []string {
	key, _ := m.Key()
	return append(headerSecrets(m.HeadersFrom), key)
}

// serves reports whether a base URL is the vendor's own, as an empty one is.
func (v vendor) serves(baseURL string) bool {
	return baseURL == "" || strings.HasPrefix(baseURL+"/", v.address)
}

// Secret returns the OAuth client's secret, or "" if Gmail is not set up.
func (g Gmail) Secret() (string, error) {
	if g.ClientID == "" {
		return "", nil
	}
	return cmp.Or(g.ClientSecretEnv, gmailSecret).require("gmail.client_secret_env")
}
