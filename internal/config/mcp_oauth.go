package config

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/format/webaddress"
)

// MCPSignIn says that each person signs in to a hosted MCP server with their own account, and where that may lead.
type MCPSignIn struct {
	// OAuth has each person sign in with their own account, in place of token_env.
	OAuth bool `yaml:"oauth"`
	// Issuer is the authorization server. Changing it or `url` has everyone sign in again. Default: the scheme, host and port of `url`.
	Issuer string `yaml:"oauth_issuer"`
	// MoreHosts are the hosts of that server's endpoints, where they differ from its own.
	MoreHosts []string `yaml:"oauth_hosts"`
	// ClientID is a client that you registered, or the address of a client metadata document. Its redirect addresses are the public URL followed
	// by `/connections/NAME`, and http://127.0.0.1/ at any port. Default: Countersign registers itself.
	ClientID string `yaml:"oauth_client_id"`
	// ClientSecretEnv holds that client's secret.
	ClientSecretEnv Variable `yaml:"oauth_client_secret_env"`
	// Scopes are the only scopes to ask for. Default: those that the server names.
	Scopes []string `yaml:"oauth_scopes"`
}

// Hosts returns MoreHosts, parsed.
func (s MCPSignIn) Hosts() ([]webaddress.HostPattern, error) {
	return parseEach("oauth_hosts", s.MoreHosts, webaddress.ParseHostPattern)
}

// ClientSecret returns the secret that goes with ClientID, or "" if there is none.
func (s MCPServer) ClientSecret() (string, error) {
	if s.ClientSecretEnv == "" {
		return "", nil
	}
	return s.ClientSecretEnv.require(fmt.Sprintf("oauth_client_secret_env of MCP server %q", s.Name))
}

// scopeToken is as RFC 6749 has it.
var scopeToken = regexp.MustCompile(`^[!#-\[\]-~]+$`)

func (s MCPServer) checkSignIn(field string) error {
	if !s.OAuth {
		if s.Issuer != "" || s.ClientID != "" || s.ClientSecretEnv != "" || len(s.MoreHosts)+len(s.Scopes) > 0 {
			return domain.Invalidf(field+".oauth", "must be true, since the server has other keys that begin with oauth_")
		}
		return nil
	}
	authorizes := s.TokenEnv != ""
	for name := range s.HeadersFrom {
		authorizes = authorizes || strings.EqualFold(name, "Authorization")
	}
	switch {
	case s.URL == "":
		return domain.Invalidf(field+".oauth", "goes with url; a command takes env_from")
	case authorizes:
		return domain.Invalidf(field+".oauth", "gives each person a token of their own, so it does not go with token_env or an Authorization header")
	case domain.Provider(strings.ToLower(s.Name)).BuiltIn():
		return domain.Invalidf(field+".name", "countersign connect %s is for mail; give the server another name", s.Name)
	case s.ClientSecretEnv != "" && s.ClientID == "":
		return domain.Invalidf(field+".oauth_client_id", "is required with oauth_client_secret_env")
	case slices.ContainsFunc(s.Scopes, func(scope string) bool { return !scopeToken.MatchString(scope) }):
		return domain.Invalidf(field+".oauth_scopes", "must list one scope in each item, as in [read, write]")
	}
	_, hostsErr := parseEach(field+".oauth_hosts", s.MoreHosts, webaddress.ParseHostPattern)
	return domain.FirstError(checkEncrypted(field+".url", s.URL), checkEncrypted(field+".oauth_issuer", s.Issuer), hostsErr)
}

func checkEncrypted(field, text string) error {
	if text == "" {
		return nil
	}
	address, err := webaddress.Parse(field, text)
	if err == nil && address.Scheme != "https" && !webaddress.Loopback(address.Hostname()) {
		return domain.Invalidf(field, "must start with https://, since people's tokens are sent there")
	}
	return err
}
