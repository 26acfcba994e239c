// Package gmail is the mail provider for Gmail, over its API. NewProvider returns all that the rest of the server sees of it:
// the OAuth steps that connect an account, and the Account that then reads, labels and sends.
//
// Gmail's send has no idempotency key, so an Account posts a mail once at most. If the answer is lost, FindSent looks for the mail
// by a header of ours. Reading is held to part of Gmail's quota, so that a send always has room.
//
// The package is tested against a fake built from Google's documents and from field reports, not against Gmail.
package gmail

import (
	"cmp"
	"context"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/oauth2"
	api "google.golang.org/api/gmail/v1"
	"google.golang.org/api/option"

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
			"and restart the server. docs/guides/mailbox.md has the steps.",
		Unconfigured: config.ClientID == "",
		Secrets:      []string{config.ClientSecret},
		Note:         "While your OAuth app's status is Testing, Google ends its consent after 7 days. docs/guides/mailbox.md says how to avoid that.",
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

// me is the API's name for the account that a token belongs to.
const me = "me"

// These bound a whole call. A caller's earlier deadline wins.
const (
	oauthTimeout = 30 * time.Second
	readTimeout  = time.Minute
	sendTimeout  = 2 * time.Minute
	dialTimeout  = 10 * time.Second
)

// Config is an operator's OAuth client. An empty URL means Google's.
type Config struct {
	ClientID, ClientSecret string
	// APIURL is the base before "gmail/v1/", with or without a trailing slash.
	APIURL                       string
	AuthURL, TokenURL, RevokeURL string
	// Modify asks for consent to change labels too.
	Modify bool
}

func (c Config) oauth(redirectURI string) *oauth2.Config {
	// The narrow scopes are always asked for, so that mail still works for someone who unticks the wide one.
	scopes := []string{api.GmailSendScope, api.GmailReadonlyScope, api.GmailComposeScope}
	if c.Modify {
		scopes = append(scopes, api.GmailModifyScope)
	}
	return &oauth2.Config{
		ClientID:     c.ClientID,
		ClientSecret: c.ClientSecret,
		RedirectURL:  redirectURI,
		Scopes:       scopes,
		Endpoint: oauth2.Endpoint{
			AuthURL:  cmp.Or(c.AuthURL, "https://accounts.google.com/o/oauth2/v2/auth"),
			TokenURL: cmp.Or(c.TokenURL, "https://oauth2.googleapis.com/token"),
			// Left to guess the style, the library posts a failed request twice.
			AuthStyle: oauth2.AuthStyleInParams,
		},
	}
}

// users returns the API as one access token sees it.
// Without a client of its own, Google's library would look for ambient credentials.
func (c Config) users(ctx context.Context, transport http.RoundTripper, token *oauth2.Token) (*api.UsersService, error) {
	base := strings.TrimRight(cmp.Or(c.APIURL, "https://gmail.googleapis.com"), "/") + "/"
	if _, err := url.Parse(base); err != nil {
		return nil, domain.Errorf(domain.CodeRefused, "the configured Gmail API URL is not a URL")
	}
	service, err := api.NewService(ctx,
		option.WithEndpoint(base),
		option.WithHTTPClient(newClient(&oauth2.Transport{Source: oauth2.StaticTokenSource(token), Base: transport})),
		// An environment variable would otherwise turn on a log of whole mails.
		option.WithLogger(slog.New(slog.DiscardHandler)),
	)
	if err != nil {
		return nil, domain.Errorf(domain.CodeRefused, "cannot set up the Gmail client: %v", err)
	}
	return service.Users, nil
}

// newClient follows no redirect: one could repeat a send, or carry a secret to another host.
func newClient(transport http.RoundTripper) *http.Client {
	return &http.Client{
		Transport:     transport,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// newTransport speaks HTTP/1 only, because it has its own dialer.
func newTransport() *http.Transport {
	return &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: dialTimeout}).DialContext,
		TLSHandshakeTimeout: dialTimeout,
		IdleConnTimeout:     30 * time.Second,
		MaxIdleConnsPerHost: summaryWorkers,
	}
}

// singleUseTransport gives each request a connection of its own.
func singleUseTransport() *http.Transport {
	transport := newTransport()
	transport.DisableKeepAlives = true
	return transport
}
