// Package mail provides the mail tools, on Gmail once it has been connected and on the local mailbox until then.
package mail

import (
	"context"
	"errors"
	"sync"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/connector/gmail"
	"github.com/countersign/countersign/internal/connector/mailbox"
	"github.com/countersign/countersign/internal/format/email"
	"github.com/countersign/countersign/internal/keys"
	"github.com/countersign/countersign/internal/store"
)

// Accounts finds an owner's mail account.
type Accounts struct {
	Store *store.Store
	Keys  *keys.Keys
	Local *mailbox.Rack
	// Gmail has no ClientID if the server is not set up for it.
	Gmail gmail.Config
	// Labelling turns mail_label on.
	Labelling bool

	mutex sync.Mutex
	// open keeps each owner's access token and quota from one call to the next.
	open map[domain.Owner]account
}

// account is a mail account with its name.
type account struct {
	email.Account
	target domain.Target
	owner  domain.Owner
	sealed string
}

// current returns the account that new calls use. It never falls back from Gmail to the local mailbox.
func (a *Accounts) current(ctx context.Context, owner domain.Owner) (account, error) {
	connection, err := a.Store.Connection(ctx, owner)
	configured := a.Gmail.ClientID != ""
	switch {
	case err != nil:
		return account{}, err
	case connection.Status == domain.ConnectionNone, connection.Status == domain.ConnectionEnded && !configured:
		return a.local(owner)
	case !configured:
		return account{}, domain.Errorf(domain.CodeRefused, "%s is connected, but the server's config has no gmail section", connection.Account)
	case connection.Status != domain.ConnectionConnected:
		return account{}, domain.Errorf(domain.CodeConnectionNeeded, "Gmail needs the owner's consent again: run countersign connect gmail")
	default:
		return a.openGmail(owner, connection)
	}
}

func (a *Accounts) local(owner domain.Owner) (account, error) {
	own, err := a.Local.Of(owner)
	return account{Account: own, target: domain.LocalTarget}, err
}

func (a *Accounts) openGmail(owner domain.Owner, connection store.Connection) (account, error) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if known, found := a.open[owner]; found && known.sealed == connection.Sealed {
		return known, nil
	}
	token, err := a.Keys.Open(connection.Sealed, keys.TokenOf(owner))
	if err != nil {
		return account{}, domain.Errorf(domain.CodeRefused, "the stored Gmail consent was encrypted with another secret.key: restore that file, or connect Gmail again")
	}
	if a.open == nil {
		a.open = map[domain.Owner]account{}
	}
	a.open[owner] = account{gmail.NewAccount(a.Gmail, string(token)), domain.GmailTarget(connection.Account), owner, connection.Sealed}
	return a.open[owner], nil
}

// named returns the account that a proposal names, and no other.
func (a *Accounts) named(ctx context.Context, owner domain.Owner, target domain.Target) (account, error) {
	if target == domain.LocalTarget {
		return a.local(owner)
	}
	current, err := a.current(ctx, owner)
	if err == nil && current.target != target {
		return account{}, otherAccount(target, current.target)
	}
	return current, err
}

func otherAccount(proposed, now domain.Target) error {
	return domain.Errorf(domain.CodeWorldChanged, "it was proposed for %s, and the account is now %s", proposed, now)
}

// noted returns err, having first marked the connection as broken if that is what err says.
func (a *Accounts) noted(ctx context.Context, used account, err error) error {
	if domain.CodeOf(err) != domain.CodeConnectionNeeded {
		return err
	}
	return errors.Join(err, a.Store.BreakConnection(context.WithoutCancel(ctx), used.owner, used.sealed))
}

func (a *Accounts) ready(ctx context.Context, owner domain.Owner) error {
	_, err := a.current(ctx, owner)
	return err
}

func (a *Accounts) target(ctx context.Context, owner domain.Owner) (domain.Target, error) {
	used, err := a.current(ctx, owner)
	return used.target, err
}
