// Package config reads countersign.yaml.
package config

import (
	"cmp"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/format/plaintext"
)

const maxFileBytes = 1 << 20

// Config is the whole file. Every part is optional.
type Config struct {
	Models     []Model       `yaml:"models"`
	Gmail      Gmail         `yaml:"gmail"`
	Assurance  domain.Rules  `yaml:"assurance"`
	Limits     domain.Limits `yaml:"limits"`
	Mail       Mail          `yaml:"mail"`
	MCPServers MCPServers    `yaml:"mcp_servers"`
	Tools      CallerTools   `yaml:"tools"`
	WebFetch   WebFetch      `yaml:"web_fetch"`
	Webhooks   Webhooks      `yaml:"webhooks"`
	OIDC       OIDC          `yaml:"oidc"`
	RateLimit  RateLimit     `yaml:"rate_limit"`
}

// Variable is the name of an environment variable. Secrets stay out of the file.
type Variable string

// Gmail is the operator's own OAuth client. The addresses default to Google's.
type Gmail struct {
	ClientID        string   `yaml:"client_id"`
	ClientSecretEnv Variable `yaml:"client_secret_env"`
	APIURL          string   `yaml:"api_url"`
	AuthURL         string   `yaml:"auth_url"`
	TokenURL        string   `yaml:"token_url"`
	RevokeURL       string   `yaml:"revoke_url"`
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
	return config, cmp.Or(config.checkModels(), config.Gmail.check(), config.Limits.Check(),
		config.MCPServers.check(), config.Tools.check(), config.WebFetch.check(), config.Webhooks.check(), config.OIDC.check(), config.RateLimit.check())
}

func (g Gmail) check() error {
	if g != (Gmail{}) && g.ClientID == "" {
		return domain.Invalidf("gmail.client_id", "must not be empty")
	}
	return cmp.Or(CheckURL("gmail.api_url", g.APIURL), CheckURL("gmail.auth_url", g.AuthURL),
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
