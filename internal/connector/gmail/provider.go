package gmail

import (
	"context"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/connector/connection"
	"github.com/countersign/countersign/internal/format/email"
)

// Name is the provider's name in routes, commands and targets.
const Name domain.Provider = "gmail"

// NewProvider returns Gmail as a provider. With no ClientID it is listed, but nobody can connect.
func NewProvider(config Config) connection.Provider {
	return connection.Provider{
		Name: Name,
		Setup: "Create a Desktop OAuth client at Google, set gmail.client_id and gmail.client_secret_env in countersign.yaml, " +
			"and restart the server. docs/gmail.md has the steps.",
		Unconfigured: config.ClientID == "",
		Secrets:      []string{config.ClientSecret},
		Note:         "While your OAuth app's status is Testing, Google ends its consent after 7 days. docs/gmail.md says how to avoid that.",
		OAuth:        &connection.OAuth{Issuer: "Google", ConsentURL: config.ConsentURL, Exchange: config.Exchange, Import: config.Import},
		Check: func(ctx context.Context, credential connection.Credential) error {
			_, err := NewAccount(config, credential.Secret).Identify(ctx)
			return err
		},
		Revoke: func(ctx context.Context, credential connection.Credential) error {
			return config.Revoke(ctx, credential.Secret)
		},
		OpenMail: func(credential connection.Credential) (email.Account, error) {
			return NewAccount(config, credential.Secret), nil
		},
	}
}
