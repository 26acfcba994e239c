// Package imap is a mail account on any server that speaks IMAP and SMTP.
//
// SMTP cannot be asked whether it has taken a mail. So a send connects, signs in and names every recipient before the claim, and writes the
// mail once after it. Nothing has left until the final dot, and from then on only the server's reply says what happened.
package imap

import (
	"cmp"
	"context"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/countersign/countersign/internal/format/email"
)

// Account is one mailbox. It is safe for concurrent use, and needs no closing: a connection that is not used ends by itself.
type Account struct {
	settings Settings
	options  Options
	pool     *pool
	indexes  *indexes
	previews *lru.Cache[*entry, *preview]
}

// New makes no request.
func New(settings Settings, options Options) *Account {
	settings.Username = cmp.Or(settings.Username, settings.Address)
	previews, _ := lru.New[*entry, *preview](keptPreviews) // It fails only for a size below 1.
	return &Account{settings: settings, options: options, pool: newPool(), indexes: &indexes{byName: map[string]*index{}}, previews: previews}
}

// Identify implements email.Account.
func (a *Account) Identify(ctx context.Context) (email.Identity, error) {
	err := a.with(ctx, func(s *session) error {
		_, err := s.examine(inbox)
		return err
	})
	return email.Identity{Address: a.settings.Address}, err
}
