package config

import (
	"cmp"
	"net/url"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/format/webaddress"
)

// oidcSecret serves when the file names no variable.
const oidcSecret Variable = "OIDC_CLIENT_SECRET" //nolint:gosec // A variable's name.

// OIDC is the identity provider through which people sign in.
type OIDC struct {
	Issuer          domain.Issuer `yaml:"issuer"`
	ClientID        string        `yaml:"client_id"`
	ClientSecretEnv Variable      `yaml:"client_secret_env"`
	// AssumeEmailVerified is for a provider that sends no email_verified, and whose users cannot choose their address.
	AssumeEmailVerified bool `yaml:"assume_email_verified"`
	// TrustUnverifiedEmail is for one that calls every address unverified, as Authentik does, although only its admins set them.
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

// RateLimit bounds each token's requests to one process.
type RateLimit struct {
	RequestsPerMinute *int `yaml:"requests_per_minute"`
}

// PerMinute returns the limit.
func (r RateLimit) PerMinute() int {
	if r.RequestsPerMinute == nil {
		return domain.DefaultRequestsPerMinute
	}
	return *r.RequestsPerMinute
}

func (r RateLimit) check() error {
	if r.PerMinute() < 1 || r.PerMinute() > domain.MaxRequestsPerMinute {
		return domain.Invalidf("rate_limit.requests_per_minute", "must be from 1 to %d", domain.MaxRequestsPerMinute)
	}
	return nil
}
