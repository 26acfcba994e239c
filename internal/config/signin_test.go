package config_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/config"
)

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
