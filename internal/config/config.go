// Package config reads countersign.yaml, in which an operator sets up models, tools, rules, limits, webhooks and sign-in.
// Load returns a Config that has been checked, or an error that names the line or the field at fault. The file holds no
// secret, only the name of the environment variable that does. Those variables are read later, by methods such as
// Model.Key, so a file can be checked without them. The package also parses the rules and profiles that people write as YAML.
package config

import (
	"cmp"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/goccy/go-yaml"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/policy"
	"github.com/countersign/countersign/internal/format/plaintext"
	"github.com/countersign/countersign/internal/format/webaddress"
)

// defaultRequestsPerMinute is how many requests a minute one token may make to one process, unless the config says otherwise.
const defaultRequestsPerMinute = 12_000

// maxFileBytes is the size of the config file.
const maxFileBytes = 1 << 20

// Config is the whole file, with one field for each section. Every section is optional, so the zero Config is the
// defaults. To add a section, add its field here and its check to Parse. The fields' comments, and the rest of this one,
// are docs/reference/config.md.
//
// The server reads `countersign.yaml` when it starts: the file that --config names, or else the one in the working folder, or else the one in
// the data folder. Every section is optional. An unknown key stops the start, and the error names its line.
//
// The file holds no secret. A key of the type variable names an environment variable that does. A duration is written as `90s`, `7d` or `2
// hours`, and dollars as a plain number.
//
// The file is UTF-8, or UTF-16 with a byte order mark. What YAML would misread is refused, with the form to use: `500,000` or `2.5` for a
// count, `yes` for `true`, a tab as indent, or a second document.
type Config struct {
	// Models are the models that the built-in agent can use, in the order in which it tries them. While this or --model names any, those that were
	// added in the browser are not used.
	Models []Model `yaml:"models"`
	// Gmail is your own OAuth client at Google, of the type Desktop app. People can then connect Gmail.
	Gmail Gmail `yaml:"gmail"`
	// Microsoft is your own app registration in Entra. People can then connect Microsoft 365 and Outlook.com.
	Microsoft Microsoft `yaml:"microsoft"`
	// Assurance is the rules that bind every tenant. A tenant's admins can add their own, in the same form, with `countersign policy set`. A start
	// with other rules voids every proposal that is not yet claimed.
	Assurance domain.Rules `yaml:"assurance"`
	// Limits are the bounds on each person's model use across all their runs, over two rolling spans. At a limit a run waits, and goes on by
	// itself.
	Limits policy.Limits `yaml:"limits"`
	// Mail is the settings of the mail tools, for every kind of account.
	Mail Mail `yaml:"mail"`
	// MCPServers are the MCP servers whose tools runs can use, each as `SERVER_TOOL`. A change to a tool's definition or handling, or to its
	// server's command, dir, env or url, voids the tool's grants and unclaimed proposals.
	MCPServers MCPServers `yaml:"mcp_servers"`
	// Tools are the functions that your own code carries out, once Countersign has checked and approved a call. A change to one voids its grants
	// and unclaimed proposals.
	Tools CallerTools `yaml:"tools"`
	// WebFetch is the settings of web_fetch, which also say where the browser may go.
	WebFetch WebFetch `yaml:"web_fetch"`
	// Code is the settings of code_run.
	Code Code `yaml:"code"`
	// Browser is the settings of browser_open and browser_act.
	Browser Browser `yaml:"browser"`
	// Webhooks are the addresses that get a signed message when something waits or ends. One that is not answered with a 2xx is tried again,
	// unless the answer was 400, 410, 413, 415 or 422.
	Webhooks Webhooks `yaml:"webhooks"`
	// OIDC is the OpenID Connect provider through which people sign in. Register a confidential web client there, with the scopes `openid` and
	// `email`, and the public URL followed by `/login/oidc/callback` as its redirect address.
	OIDC OIDC `yaml:"oidc"`
	// RateLimit is the bound on each token's requests to the API, /mcp and the pages together.
	RateLimit RateLimit `yaml:"rate_limit"`
}

// Variable is the name of an environment variable. Secrets stay out of the file.
type Variable string

// Gmail is the operator's own OAuth client. The addresses default to Google's.
type Gmail struct {
	// ClientID is the client's id. It is required.
	ClientID string `yaml:"client_id"`
	// ClientSecretEnv holds the client's secret. Default: [gmailSecret].
	ClientSecretEnv Variable `yaml:"client_secret_env"`
	// APIURL is the address of Gmail's API, for a proxy or a fake. Default: Google's.
	APIURL string `yaml:"api_url"`
	// AuthURL is the address of the consent page. Default: Google's.
	AuthURL string `yaml:"auth_url"`
	// TokenURL is the address that gives tokens. Default: Google's.
	TokenURL string `yaml:"token_url"`
	// RevokeURL is the address that revokes them. Default: Google's.
	RevokeURL string `yaml:"revoke_url"`
}

// Load reads and checks a file.
func Load(path string) (Config, error) {
	file, err := os.Open(filepath.Clean(path))
	if err != nil {
		return Config{}, err
	}
	defer func() { _ = file.Close() }()
	config, err := Parse(file)
	if err != nil {
		return Config{}, fmt.Errorf("%s: %w", path, err)
	}
	return config, nil
}

// Parse reads and checks a config. An unknown key is an error that names its line.
func Parse(source io.Reader) (Config, error) {
	content, err := io.ReadAll(io.LimitReader(source, maxFileBytes+1))
	if err != nil {
		return Config{}, err
	}
	if len(content) > maxFileBytes {
		return Config{}, fmt.Errorf("the file is over the limit of %d bytes", maxFileBytes)
	}
	text, err := plaintext.Decode(content)
	if err != nil {
		return Config{}, err
	}
	config, err := decode[Config](text)
	if err != nil {
		return Config{}, err
	}
	for i := range config.Models {
		config.Models[i].fillDefaults()
	}
	for i := range config.Webhooks {
		config.Webhooks[i].fillDefaults()
	}
	return config, domain.FirstError(config.checkModels(), config.Gmail.check(), config.Microsoft.check(), config.Limits.Check(),
		config.MCPServers.check(), config.Tools.check(), config.WebFetch.check(), config.Code.check(), config.Webhooks.check(), config.OIDC.check(), config.RateLimit.check())
}

func (g Gmail) check() error {
	if g != (Gmail{}) && g.ClientID == "" {
		return domain.Invalidf("gmail.client_id", "must not be empty")
	}
	return domain.FirstError(CheckURL("gmail.api_url", g.APIURL), CheckURL("gmail.auth_url", g.AuthURL),
		CheckURL("gmail.token_url", g.TokenURL), CheckURL("gmail.revoke_url", g.RevokeURL))
}

// CheckURL refuses an address that is given and is not HTTP.
func CheckURL(field, address string) error {
	parsed, err := url.Parse(address)
	if address != "" && (err != nil || parsed.Host == "" || (parsed.Scheme != "http" && parsed.Scheme != "https")) {
		return domain.Invalidf(field, "must be an address that starts with http:// or https://")
	}
	return nil
}

// Mail holds the settings of the mail tools, for every kind of account.
type Mail struct {
	// Label turns mail_label on. Gmail is then asked for a wider scope, so connect it again.
	Label bool `yaml:"label"`
}

// RateLimit bounds each token's requests to one process.
type RateLimit struct {
	// RequestsPerMinute is the limit in each process. A token can spend a minute's worth at once. Default: [defaultRequestsPerMinute].
	RequestsPerMinute *int `yaml:"requests_per_minute"`
}

// PerMinute returns the limit.
func (r RateLimit) PerMinute() int {
	if r.RequestsPerMinute == nil {
		return defaultRequestsPerMinute
	}
	return *r.RequestsPerMinute
}

func (r RateLimit) check() error {
	if r.PerMinute() < 1 || r.PerMinute() > domain.MaxRequestsPerMinute {
		return domain.Invalidf("rate_limit.requests_per_minute", "must be from 1 to %d", domain.MaxRequestsPerMinute)
	}
	return nil
}

// maxRulesBytes is the size of a tenant's rules, as YAML.
const maxRulesBytes = 64 << 10

// rulesText is a config that has only the section which a tenant's admins write too.
type rulesText struct {
	Assurance domain.Rules `yaml:"assurance"`
}

// ParseRules reads an assurance section that was typed into a form or saved in a file. An error names the given field.
func ParseRules(field, text string) (domain.Rules, error) {
	if len(text) > maxRulesBytes {
		return domain.Rules{}, domain.TooLarge(field, len(text), maxRulesBytes)
	}
	parsed, err := decode[rulesText](text)
	if err != nil {
		return domain.Rules{}, domain.Invalidf(field, "%v", err)
	}
	return parsed.Assurance, nil
}

// FormatRules writes what ParseRules reads.
func FormatRules(rules domain.Rules) (string, error) {
	text, err := domain.Canonical(map[string]domain.Rules{"assurance": rules})
	if err == nil {
		text, err = yaml.JSONToYAML(text)
	}
	return strings.Replace(string(text), "assurance: {}\n", "assurance:\n", 1), err
}

// oidcSecret is used when the file names no variable.
const oidcSecret Variable = "OIDC_CLIENT_SECRET" //nolint:gosec // A variable's name.

// OIDC is the identity provider through which people sign in.
type OIDC struct {
	// Issuer is the provider, exactly as it spells that, with any final slash. It is required, and is HTTPS unless it is on loopback.
	Issuer domain.Issuer `yaml:"issuer"`
	// ClientID is the client's id. It is required.
	ClientID string `yaml:"client_id"`
	// ClientSecretEnv holds the client's secret. Give it to workers too, so that they strike it out of tool results. Default: [oidcSecret].
	ClientSecretEnv Variable `yaml:"client_secret_env"`
	// AssumeEmailVerified accepts an address when the provider sends no email_verified. Set it only if users cannot choose their address there.
	AssumeEmailVerified bool `yaml:"assume_email_verified"`
	// TrustUnverifiedEmail accepts an address that the provider calls unverified, as Authentik calls them all. Set it only if admins alone can
	// change an address there.
	TrustUnverifiedEmail bool `yaml:"trust_unverified_email"`
}

func (o OIDC) check() error {
	if o == (OIDC{}) {
		return nil
	}
	// The provider's keys are fetched from there, so whoever could change them on the way could be anyone.
	issuer, err := url.Parse(string(o.Issuer))
	if err != nil || issuer.Host == "" || issuer.User != nil || issuer.RawQuery+issuer.Fragment != "" ||
		issuer.Scheme != "https" && (issuer.Scheme != "http" || !webaddress.Loopback(issuer.Hostname())) {
		return domain.Invalidf("oidc.issuer", "must be a plain address that starts with https://, or with http:// if it is on this machine")
	}
	return domain.Require("oidc.client_id", o.ClientID, domain.CheckLine)
}

// Secret returns the client's secret, or "" if there is no provider.
func (o OIDC) Secret() (string, error) {
	if o.Issuer == "" {
		return "", nil
	}
	return cmp.Or(o.ClientSecretEnv, oidcSecret).require("oidc.client_secret_env")
}
