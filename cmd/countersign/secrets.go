package main

import (
	"net/url"
	"os"
	"slices"

	"github.com/countersign/countersign/internal/keys"
)

// secrets gathers all that this process holds. One that cannot be read has already stopped the start.
func (p *process) secrets() keys.Secrets {
	secrets := slices.Concat(p.keys.Secrets, p.settings.Webhooks.Secrets(), p.settings.MCPServers.Secrets(), temporalSecrets())
	signIn, _ := p.settings.OIDC.Secret()
	secrets = append(secrets, signIn, p.watching.MetricsToken, os.Getenv("PGPASSWORD"))
	for _, provider := range p.connections.Providers {
		secrets = append(secrets, provider.Secrets...)
	}
	for _, model := range p.settings.Models {
		secrets = append(secrets, model.Secrets()...)
	}
	if database, err := url.Parse(p.databaseURL); err == nil {
		password, _ := database.User.Password()
		secrets = append(secrets, password)
	}
	return secrets
}
