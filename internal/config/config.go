// Package config reads countersign.yaml.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/token"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/countersign/countersign/domain"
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
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(source, unicode.BOMOverride(encoding.UTF8Validator)), maxFileBytes+1))
	if err != nil {
		return Config{}, fmt.Errorf("save the file as UTF-8: %w", err)
	}
	if len(text) > maxFileBytes {
		return Config{}, fmt.Errorf("the file is over the limit of %d bytes", maxFileBytes)
	}
	var config Config
	if err := decode(string(text), &config); err != nil {
		if located, ok := errors.AsType[yaml.Error](err); ok {
			message := located.GetMessage()
			if strings.Contains(message, "could not find alias") {
				message += "; put a value that starts with * in quotes"
			}
			return Config{}, fmt.Errorf("line %d: %s", located.GetToken().Position.Line, message)
		}
		return Config{}, err
	}
	return config, cmp.Or(config.checkModels(), config.Gmail.check(), config.Limits.Check(),
		config.MCPServers.check(), config.Tools.check(), config.WebFetch.check(), config.Webhooks.check(), config.OIDC.check(), config.RateLimit.check())
}

func decode(text string, config *Config) error {
	// The parser counts a comment that ends in CRLF as two lines.
	text = strings.ReplaceAll(text, "\r\n", "\n")
	if err := cmp.Or(checkOneDocument(text), checkKeys(text)); err != nil {
		return err
	}
	return yaml.UnmarshalWithOptions([]byte(text), config, yaml.Strict())
}

// checkOneDocument refuses a second document, whose rules the decoder would drop without a word.
func checkOneDocument(text string) error {
	documents := 0
	for _, word := range lexer.Tokenize(text) {
		switch {
		case word.Type == token.CommentType:
		case word.Type == token.DocumentHeaderType || word.Type == token.DocumentEndType:
			documents++
		case documents > 1:
			return fmt.Errorf("line %d: the file holds more than one YAML document; remove the --- between them", word.Position.Line)
		default:
			documents = 1
		}
	}
	return nil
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
