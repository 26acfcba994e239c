package mcp

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/connector/connection"
	"github.com/countersign/countersign/internal/connector/mcp/oauth"
	"github.com/countersign/countersign/internal/keys"
	"github.com/countersign/countersign/internal/store"
)

const (
	// renewalLease outlasts a request for tokens. After it, the process that took it counts as gone.
	renewalLease = 2 * oauth.Timeout
	renewalPoll  = 50 * time.Millisecond
	// keptSecrets is how many of a person's latest tokens are struck out of what the server says.
	keptSecrets = 12
)

// account gives the tokens of one person's sign-in. It reads their connection for each request, so a disconnection holds at once in
// every process. Its errors are *domain.Error values that a step can wait on.
type account struct {
	*Hosted
	owner domain.Owner

	// renewing is held while a new refresh token could be lost.
	renewing sync.Mutex
	mutex    sync.Mutex
	used     keys.Secrets
	// latest is the Account of the sign-in that was last read.
	latest atomic.Value
}

// held is a sign-in with the connection that it was read from.
type held struct {
	oauth.SignIn
	stored store.Connection
}

// read returns the sign-in, or says what keeps it from being used.
func (a *account) read(ctx context.Context) (held, error) {
	stored, err := a.connections.Stored(ctx, a.owner, a.name())
	if err != nil {
		return held{}, a.unreadable()
	}
	if stored.Status == domain.ConnectionNone {
		return held{}, domain.Errorf(domain.CodeRefused, "you have not signed in to the MCP server %[1]s: do so in Settings, or run countersign connect %[1]s", a.name())
	}
	credential, err := a.Provider.Open(stored, a.connections.Keys)
	if err != nil {
		return held{}, err
	}
	now := held{oauth.Read(credential), stored}
	if !a.client.Fits(now.SignIn) {
		return held{}, a.end(ctx, now, "has another url or oauth_issuer than when you signed in")
	}
	a.remember(now.AccessToken, now.RefreshToken)
	a.latest.Store(now.Account)
	return now, nil
}

// identity changes whenever the person may have turned to another account. It is empty for a server that has no sign-in.
func (a *account) identity() string {
	if a == nil {
		return ""
	}
	latest, _ := a.latest.Load().(string)
	return latest
}

func (a *account) unreadable() error {
	return domain.Unavailablef("the MCP server "+a.settings.Name, "the sign-in to the MCP server %s cannot be read or stored now", a.name())
}

// token returns the sign-in with an access token that should work. It is not the refused one, if that is given.
//
// A service may end the whole sign-in when a refresh token is used twice. So a process first marks the stored credential as its
// own to renew, which only one can do, and the others wait for the result.
func (a *account) token(ctx context.Context, refused string) (held, error) {
	for {
		now, err := a.read(ctx)
		spent := now.AccessToken == refused || now.Expired()
		switch {
		case err != nil || !spent && !now.Due():
			return now, err
		case now.RefreshToken == "":
			return now, a.end(ctx, now, "no longer accepts your sign-in")
		case time.Now().After(now.RenewingUntil):
			if renewed, mine, err := a.renew(context.WithoutCancel(ctx), now); mine {
				if domain.CodeOf(err) == domain.CodeUnavailable && !spent {
					return now, nil
				}
				return renewed, err
			}
		case !spent:
			return now, nil
		}
		select {
		case <-time.After(renewalPoll):
		case <-ctx.Done():
			return now, a.unreadable()
		}
	}
}

// renew refreshes the tokens. It reports false if another has changed the credential since it was read.
func (a *account) renew(ctx context.Context, now held) (_ held, mine bool, _ error) {
	a.renewing.Lock()
	defer a.renewing.Unlock()
	now.RenewingUntil = time.Now().Add(renewalLease)
	switch _, replaced, err := a.connections.Replace(ctx, now.stored, now.Secret()); {
	case err != nil:
		return now, true, a.unreadable()
	case !replaced:
		return now, false, nil
	}
	renewed, refusal := a.client.Refresh(ctx, now.SignIn)
	a.remember(renewed.AccessToken, renewed.RefreshToken)
	now, kept, err := a.update(ctx, now.ID, func(signIn *oauth.SignIn) {
		// The mark stays on a refused token, so that nobody tries it again before the connection is marked too.
		if renewed.Wanted = signIn.Wanted; domain.CodeOf(refusal) != domain.CodeConnectionNeeded {
			renewed.RenewingUntil = time.Time{}
		}
		*signIn = renewed
	})
	if err != nil || !kept {
		return now, err != nil, err
	}
	return now, true, a.report(ctx, now, refusal)
}

// update changes the stored sign-in. It reports false if the person has disconnected, or signed in again.
func (a *account) update(ctx context.Context, id string, change func(*oauth.SignIn)) (now held, kept bool, _ error) {
	for !kept {
		stored, err := a.connections.Stored(ctx, a.owner, a.name())
		if err != nil {
			return now, false, a.unreadable()
		}
		if now.SignIn = oauth.Read(a.connections.Credential(stored)); now.ID != id {
			return now, false, nil
		}
		change(&now.SignIn)
		if now.stored, kept, err = a.connections.Replace(ctx, stored, now.Secret()); err != nil {
			return now, false, a.unreadable()
		}
	}
	return now, true, nil
}

// widen has the person sign in again for more scopes. It returns nil if that would ask for nothing new.
func (a *account) widen(ctx context.Context, used held, scopes []string) error {
	if !a.client.CanWiden(used.SignIn, scopes) {
		return nil
	}
	now, kept, err := a.update(ctx, used.ID, func(signIn *oauth.SignIn) { signIn.Wanted = scopes })
	if err != nil || !kept {
		return domain.FirstError(err, a.unreadable())
	}
	return a.end(ctx, now, "asks for more access than you have given it")
}

// end puts the connection in its owner's inbox, and returns the error that makes a step wait for it.
func (a *account) end(ctx context.Context, used held, why string) error {
	return a.report(ctx, used, domain.Errorf(domain.CodeConnectionNeeded, "the MCP server %[1]s %[2]s: run countersign connect %[1]s", a.name(), why))
}

func (a *account) report(ctx context.Context, used held, err error) error {
	if coded, is := errors.AsType[*domain.Error](a.connections.Report(ctx, used.stored, err)); is {
		return coded
	}
	return err
}

func (a *account) remember(secrets ...string) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	for _, secret := range secrets {
		if secret != "" && !slices.Contains(a.used, secret) {
			a.used = slices.Concat(a.used[max(0, len(a.used)-keptSecrets+1):], []string{secret})
		}
	}
}

// secrets returns the person's latest tokens. A server that has no sign-in has a nil account, and none.
func (a *account) secrets() keys.Secrets {
	if a == nil {
		return nil
	}
	a.mutex.Lock()
	defer a.mutex.Unlock()
	return a.used
}

// describe words a sign-in for its owner.
func describe(credential connection.Credential) string {
	signIn := oauth.Read(credential)
	text := "Your sign-in is with " + signIn.Issuer
	if len(signIn.Wanted) > 0 {
		text += ", and the server asks for more access: " + strings.Join(signIn.Wanted, ", ")
	}
	return domain.CleanText(domain.Excerpt(text, maxErrorLength))
}
