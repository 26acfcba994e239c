package config

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/countersign/countersign/domain"
)

const (
	signingPrefix = "whsec_"
	// minSigningBytes is the least that Standard Webhooks allows.
	minSigningBytes = 24
	makeSecret      = `make one with: echo "whsec_$(openssl rand -base64 32)"`
)

var webhookName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$`)

// Webhooks are the addresses that are told when something waits or ends.
type Webhooks []Webhook

// Webhook is one such address. URLEnv is for one that is itself a secret, as Slack's is.
type Webhook struct {
	// Name is up to 64 letters, digits, - and `_`. It is required.
	Name domain.WebhookName `yaml:"name"`
	// URL is the address. A `user:password@` in it is sent as basic authentication. Give this or url_env.
	URL string `yaml:"url"`
	// URLEnv holds the address, if that is itself a secret, as Slack's is.
	URLEnv Variable `yaml:"url_env"`
	// SecretEnv holds the signing secret: `whsec_` and at least [minSigningBytes] in base64. It is required.
	SecretEnv Variable `yaml:"secret_env"`
	// Format is `json`, `slack` or `ntfy`. Default: `json`.
	Format domain.WebhookFormat `yaml:"format"`
	// Events are the events to tell of, which are listed below. Default: all but `decided`.
	Events []domain.NoticeKind `yaml:"events"`
	// Tenants are the tenants of whose runs it tells, whoever owns them. Default: `[default]`.
	Tenants domain.TenantList `yaml:"tenants"`
}

func (w Webhooks) check() error {
	for i, hook := range w {
		field := fmt.Sprintf("webhooks[%d]", i)
		if slices.ContainsFunc(w[:i], func(earlier Webhook) bool { return earlier.Name == hook.Name }) {
			return domain.Invalidf(field+".name", "%q is the name of an earlier webhook", hook.Name)
		}
		if err := hook.check(field); err != nil {
			return err
		}
	}
	return nil
}

func (w *Webhook) fillDefaults() {
	w.URL, w.Format = strings.TrimSpace(w.URL), cmp.Or(normalize(w.Format), domain.WebhookJSON)
	for i, kind := range w.Events {
		w.Events[i] = normalize(kind)
	}
	if w.Events == nil {
		// A decision is news to a program, and not to the person who made it.
		w.Events = slices.DeleteFunc(slices.Clone(domain.NoticeKinds), func(kind domain.NoticeKind) bool { return kind == domain.NoticeDecided })
	}
}

func (w *Webhook) check(field string) error {
	unknown := slices.IndexFunc(w.Events, func(kind domain.NoticeKind) bool { return !slices.Contains(domain.NoticeKinds, kind) })
	switch {
	case !webhookName.MatchString(string(w.Name)):
		return domain.Invalidf(field+".name", "must be 1 to 64 letters, digits, - or _, and start with a letter or digit")
	case (w.URL == "") == (w.URLEnv == ""):
		return domain.Invalidf(field, "must have either url or url_env")
	case w.SecretEnv == "":
		return domain.Invalidf(field+".secret_env", "must name an environment variable that holds the signing secret; %s", makeSecret)
	case !slices.Contains(domain.WebhookFormats, w.Format):
		return domain.Invalidf(field+".format", "must be one of %v", domain.WebhookFormats)
	case len(w.Events) == 0:
		return domain.Invalidf(field+".events", "must not be empty; leave it out to be told of all that waits or ends")
	case unknown >= 0:
		return domain.Invalidf(fmt.Sprintf("%s.events[%d]", field, unknown), "must be one of %v", domain.NoticeKinds)
	}
	return domain.FirstError(CheckURL(field+".url", w.URL), w.Tenants.Check(field+".tenants"))
}

// Address returns where the webhook is posted.
func (w Webhook) Address() (string, error) {
	if w.URLEnv == "" {
		return w.URL, nil
	}
	field := fmt.Sprintf("url_env of webhook %q", w.Name)
	address, err := w.URLEnv.require(field)
	if err != nil {
		return "", err
	}
	return address, CheckURL(field, address)
}

// Key returns the key with which messages are signed.
func (w Webhook) Key() ([]byte, error) {
	field := fmt.Sprintf("secret_env of webhook %q", w.Name)
	secret, err := w.SecretEnv.require(field)
	if err != nil {
		return nil, fmt.Errorf("%w; %s", err, makeSecret)
	}
	encoded, prefixed := strings.CutPrefix(secret, signingPrefix)
	key, err := base64.StdEncoding.DecodeString(encoded)
	if !prefixed || err != nil || len(key) < minSigningBytes {
		return nil, domain.Invalidf(field, "its value must be %s and at least %d bytes in base64; %s", signingPrefix, minSigningBytes, makeSecret)
	}
	return key, nil
}

// Secrets returns the signing secrets, without their common prefix, and the addresses that are kept in the environment.
func (w Webhooks) Secrets() (secrets []string) {
	for _, hook := range w {
		secrets = append(secrets, strings.TrimPrefix(hook.SecretEnv.value(), signingPrefix), hook.URLEnv.value())
	}
	return slices.DeleteFunc(secrets, func(secret string) bool { return secret == "" })
}
