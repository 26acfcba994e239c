package store

import (
	"context"

	"github.com/countersign/countersign/domain"
)

var serverKeys = table[domain.ServerKey]{name: "server_keys", noun: "key", columns: func(k *domain.ServerKey) []column {
	return []column{fixed("kind", &k.Kind), fixed("fingerprint", &k.Fingerprint), fixed("added_at", asTime(&k.AddedAt)), fixed("retired_at", asTime(&k.RetiredAt))}
}}

// CurrentKey returns the fingerprint of the key that the records are written with, or "" if there is none yet.
func (q Queries) CurrentKey(ctx context.Context, kind domain.KeyKind) (domain.Fingerprint, error) {
	found, err := serverKeys.list(ctx, q, "WHERE kind = $1 AND retired_at IS NULL", kind)
	if len(found) == 0 {
		return "", err
	}
	return found[0].Fingerprint, nil
}

// FormerKeys returns the public keys that once signed evidence, newest first.
func (q Queries) FormerKeys(ctx context.Context) ([]domain.ServerKey, error) {
	return serverKeys.list(ctx, q, "WHERE kind = $1 AND retired_at IS NOT NULL ORDER BY retired_at DESC", domain.KeySigning)
}

// AdoptKey records a key as the current one, unless there is one. Of several processes that start together, one wins.
func (tx *Tx) AdoptKey(ctx context.Context, kind domain.KeyKind, key domain.Fingerprint) error {
	_, err := tx.exec(ctx, "INSERT INTO server_keys (kind, fingerprint, added_at) VALUES ($1, $2, "+tx.dialect.now+") ON CONFLICT DO NOTHING", kind, key)
	return err
}

// ReplaceKey retires the current key in favour of a new one.
func (tx *Tx) ReplaceKey(ctx context.Context, kind domain.KeyKind, key domain.Fingerprint) error {
	if _, err := tx.exec(ctx, "UPDATE server_keys SET retired_at = "+tx.dialect.now+" WHERE kind = $1 AND retired_at IS NULL", kind); err != nil {
		return err
	}
	if err := tx.AdoptKey(ctx, kind, key); err != nil {
		return err
	}
	return tx.auditAll(ctx, domain.Change{Type: domain.ChangeKeyRotated, Actor: domain.Operator, Subject: string(key), Detail: "the " + string(kind) + " key"})
}
