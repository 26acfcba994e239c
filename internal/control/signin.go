package control

import (
	"context"
	"crypto/subtle"
	"encoding/json"
	"net/url"
	"slices"
	"time"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/keys"
	"github.com/countersign/countersign/internal/oidc"
	"github.com/countersign/countersign/internal/store"
)

// SignInLink makes a link that signs one browser in as the caller.
func (c *Control) SignInLink(ctx context.Context, caller domain.Caller, key Key) (link domain.SignInLink, err error) {
	if err := caller.RequirePerson("sign a browser in"); err != nil {
		return link, err
	}
	// A person who has yet to enrol needs a link to reach the page on which they do, even if the rules require a passkey.
	ring, err := c.keyring(ctx, c.Store.Queries, caller.Person.ID)
	if err == nil && ring.Enrolled() {
		err = c.confirmChange(ctx, caller, "Make a link that signs one browser in", nil)
	}
	if err != nil {
		return link, err
	}
	err = c.Store.UpdateAs(ctx, caller, func(tx *store.Tx) error {
		issued, err := issueOnce(ctx, tx, caller, key, "sign-in link", struct{}{}, caller.Owner, func() (domain.IssuedToken, error) {
			token := derivedToken(caller.Token, domain.TokenLink, "sign-in link")
			token.RootID = caller.ID // So it ends with the sign-in that made it too.
			return tx.AddToken(ctx, token)
		})
		if domain.CodeOf(err) == domain.CodeNotFound {
			return domain.Errorf(domain.CodeWrongState, "the link that was made under this key has been used or has expired")
		}
		if link.ExpiresAt = issued.ExpiresAt; issued.Secret != "" {
			link.URL = c.PublicURL + "/login?token=" + issued.Secret
		}
		return err
	})
	return link, err
}

// SignIn exchanges an owner's API token, or a link, for a browser's own credential.
func (c *Control) SignIn(ctx context.Context, secret, browser string) (issued domain.IssuedToken, err error) {
	refused := domain.Errorf(domain.CodeUnauthenticated, "that token or link is unknown, used up or expired")
	caller, err := c.Store.Caller(ctx, secret)
	if domain.CodeOf(err) == domain.CodeNotFound || (err == nil && caller.Kind == domain.TokenSignIn) {
		return issued, refused
	}
	if err != nil {
		return issued, err
	}
	if err := caller.RequirePerson("sign in"); err != nil {
		return issued, err
	}
	if err := c.Admit(*caller, domain.LaneOrdinary); err != nil {
		return issued, err
	}
	err = c.Store.UpdateAs(ctx, *caller, func(tx *store.Tx) error {
		maker := &caller.Token
		if caller.Kind == domain.TokenLink {
			first, err := tx.SpendLink(ctx, caller.ID)
			if err != nil {
				return err
			}
			if !first {
				return refused
			}
			if maker, err = tx.Token(ctx, caller.Owner, caller.RootID); err != nil {
				return refused
			}
		}
		issued, err = tx.AddToken(ctx, derivedToken(*maker, domain.TokenSignIn, browser))
		return err
	})
	return issued, err
}

// SealSignIn returns a sign-in's secret in a form that is of no use without the browser's key.
func (c *Control) SealSignIn(secret, browserKey string) string {
	return c.Keys.Seal([]byte(secret), signInPurpose(browserKey))
}

// OpenSignIn undoes SealSignIn.
func (c *Control) OpenSignIn(sealed, browserKey string) (string, error) {
	secret, err := c.Keys.Open(sealed, signInPurpose(browserKey))
	if err != nil {
		return "", domain.Errorf(domain.CodeUnauthenticated, "not signed in")
	}
	return string(secret), nil
}

func signInPurpose(browserKey string) keys.Purpose {
	return keys.Purpose("sign-in of the browser " + browserKey)
}

// derivedToken returns a token that is made from another, and ends with the API token at its root.
// It has no root if it comes from a sign-in at the identity provider.
func derivedToken(of domain.Token, kind domain.TokenKind, name string) domain.Token {
	token := domain.Token{Owner: of.Owner, Role: of.Role, Kind: kind, Name: name, RootID: of.RootID, Issuer: of.Issuer}
	if of.Kind == domain.TokenAPI {
		token.RootID = of.ID
	}
	return token
}

// AttemptLife is how long a person has to sign in at the identity provider.
const AttemptLife = 10 * time.Minute

// attemptPurpose keeps a sealed Attempt from being opened as anything else.
const attemptPurpose keys.Purpose = "sign-in attempt"

// Attempt is a sign-in under way, sealed. Only the browser holds it, so any process can take the provider's answer.
type Attempt string

// Destination is where a person who signs in wants to go.
type Destination struct {
	// Tenant is needed only by someone who is in several.
	Tenant domain.TenantName
	Path   string
}

type attempt struct {
	oidc.Challenge
	Destination
	ExpiresAt time.Time
}

// Arrival is the end of an attempt: a sign-in, or else the tenants among which the person must choose.
type Arrival struct {
	Destination
	SignIn  domain.IssuedToken
	Choices []domain.Tenant
}

// Issuer names the identity provider, or is empty if there is none.
func (c *Control) Issuer() domain.Issuer {
	if c.Provider == nil {
		return ""
	}
	return c.Provider.Issuer
}

// BeginSignIn returns the provider's page, and what the browser must bring back with the answer.
func (c *Control) BeginSignIn(ctx context.Context, to Destination) (address string, sealed Attempt, err error) {
	if c.Provider == nil {
		return "", "", domain.NotFound("identity provider")
	}
	address, challenge, err := c.Provider.Begin(ctx)
	if err != nil {
		return "", "", err
	}
	now, err := c.Store.Now(ctx)
	if err != nil {
		return "", "", err
	}
	plain, err := json.Marshal(attempt{challenge, to, now.Add(AttemptLife)})
	return address, Attempt(c.Keys.Seal(plain, attemptPurpose)), err
}

// FinishSignIn takes the provider's answer. It lets in only a person whom an admin has added.
func (c *Control) FinishSignIn(ctx context.Context, sealed Attempt, answer url.Values, browser string) (arrival Arrival, err error) {
	begun, err := c.openAttempt(ctx, sealed, answer.Get("state"))
	if arrival.Destination = begun.Destination; err != nil {
		return arrival, err
	}
	if answer.Has("error") {
		return arrival, domain.Errorf(domain.CodeUnauthenticated, "the identity provider did not sign you in: %s", domain.Excerpt(answer.Get("error"), 60))
	}
	identity, err := c.Provider.Redeem(ctx, answer.Get("code"), begun.Challenge)
	if err != nil {
		return arrival, err
	}
	tenants, err := c.Store.TenantsOf(ctx, identity)
	switch tenants = slices.DeleteFunc(tenants, func(t domain.Tenant) bool { return begun.Tenant != "" && t.Name != begun.Tenant }); {
	case err != nil:
	case len(tenants) == 0:
		err = unknownPerson(identity)
	case len(tenants) > 1:
		arrival.Choices = tenants
	default:
		err = c.Store.Update(ctx, func(tx *store.Tx) error {
			person, err := tx.Identify(ctx, tenants[0].ID, identity)
			if err == nil {
				arrival.SignIn, err = tx.AddToken(ctx, domain.Token{Owner: person.Owner(), Role: domain.TokenPersonal, Kind: domain.TokenSignIn, Name: browser, Issuer: identity.Issuer})
			}
			return err
		})
	}
	return arrival, err
}

func (c *Control) openAttempt(ctx context.Context, sealed Attempt, state string) (begun attempt, err error) {
	now, err := c.Store.Now(ctx)
	if err != nil {
		return begun, err
	}
	plain, err := c.Keys.Open(string(sealed), attemptPurpose)
	if err != nil || c.Provider == nil || json.Unmarshal(plain, &begun) != nil ||
		subtle.ConstantTimeCompare([]byte(state), []byte(begun.State)) != 1 || now.After(begun.ExpiresAt) {
		return begun, domain.Errorf(domain.CodeUnauthenticated, "that sign-in was not begun in this browser, or took too long; begin again")
	}
	return begun, nil
}

// unknownPerson is the error for someone who is in no tenant. It does not reveal whether the address is unknown, taken or removed.
func unknownPerson(identity domain.Identity) error {
	if identity.Email == "" {
		return domain.Errorf(domain.CodeForbidden, "the identity provider did not give a verified address for you, and a first sign-in needs one. "+
			"Verify it there. With Authentik or Entra, an admin must first set the provider up as docs/operate/server.md says")
	}
	return domain.Errorf(domain.CodeForbidden, "nobody here signs in with this account; ask an admin to add %s", identity.Email)
}
