package store

import (
	"context"

	"github.com/countersign/countersign/domain"
)

// Connection is an owner's link to Gmail with its refresh token, encrypted.
type Connection struct {
	domain.Connection
	Sealed string
}

var connections = table[Connection]{name: "connections", noun: "connection", columns: func(c *Connection) []column {
	return []column{fixed("account", &c.Account), fixed("status", &c.Status), fixed("sealed_secret", &c.Sealed), fixed("connected_at", asTime(&c.ConnectedAt))}
}}

// Connection returns the owner's link to Gmail. Its status says if there has never been one.
func (q Queries) Connection(ctx context.Context, owner domain.Owner) (Connection, error) {
	found, err := connections.list(ctx, q, "WHERE owner_id = $1 AND provider = 'gmail'", owner.PersonID)
	if len(found) == 0 {
		return Connection{Connection: domain.Connection{Status: domain.ConnectionNone}}, err
	}
	return found[0], nil
}

// Consent is someone's link to Gmail.
type Consent struct {
	Owner domain.Owner
	Connection
}

var consents = table[Consent]{name: "connections", columns: func(c *Consent) []column {
	return append(owned(&c.Owner), connections.columns(&c.Connection)...)
}}

// Consents returns every link to Gmail that its owner has not ended.
func (q Queries) Consents(ctx context.Context) ([]Consent, error) {
	return consents.list(ctx, q, "WHERE status <> $1 AND owner_id IN (SELECT id FROM people WHERE removed_at IS NULL) ORDER BY account", domain.ConnectionEnded)
}

// Connect stores the caller's new consent in place of any older.
func (s *Store) Connect(ctx context.Context, caller domain.Caller, account, sealed string) error {
	return s.UpdateAs(ctx, caller, func(tx *Tx) error {
		return tx.changeConnection(ctx, caller.Owner, `INSERT INTO connections (tenant_id, owner_id, provider, account, status, sealed_secret, connected_at)
			VALUES ($1, $2, 'gmail', $3, $4, $5, `+s.dialect.now+`)
			ON CONFLICT (owner_id, provider) DO UPDATE SET account = excluded.account, status = excluded.status,
				sealed_secret = excluded.sealed_secret, connected_at = excluded.connected_at`,
			caller.Owner.TenantID, caller.Owner.PersonID, account, domain.ConnectionConnected, sealed)
	})
}

// BreakConnection notes that Google no longer honours this secret. Newer consent is left alone.
func (s *Store) BreakConnection(ctx context.Context, owner domain.Owner, sealed string) error {
	return s.Update(ctx, func(tx *Tx) error {
		return tx.changeConnection(ctx, owner, "UPDATE connections SET status = $1 WHERE owner_id = $2 AND provider = 'gmail' AND sealed_secret = $3",
			domain.ConnectionBroken, owner.PersonID, sealed)
	})
}

// Disconnect forgets the caller's consent.
func (s *Store) Disconnect(ctx context.Context, caller domain.Caller) error {
	return s.UpdateAs(ctx, caller, func(tx *Tx) error { return tx.disconnect(ctx, caller.Owner) })
}

func (tx *Tx) disconnect(ctx context.Context, owner domain.Owner) error {
	return tx.changeConnection(ctx, owner, "UPDATE connections SET status = $1, sealed_secret = '' WHERE owner_id = $2 AND provider = 'gmail'",
		domain.ConnectionEnded, owner.PersonID)
}

func (tx *Tx) changeConnection(ctx context.Context, owner domain.Owner, statement string, args ...any) error {
	tx.news = append(tx.news, topic(owner.PersonID))
	_, err := tx.exec(ctx, statement, args...)
	return err
}
