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

// Reseal encrypts everyone's consent again. One for which reseal returns "" cannot be read, and needs renewal.
func (tx *Tx) Reseal(ctx context.Context, reseal func(owner domain.Owner, sealed string) string) (kept, lost int, err error) {
	all, err := consents.list(ctx, tx.Queries, "WHERE sealed_secret <> ''")
	for i := 0; err == nil && i < len(all); i++ {
		owner := all[i].Owner
		if sealed := reseal(owner, all[i].Sealed); sealed != "" {
			kept++
			_, err = tx.exec(ctx, "UPDATE connections SET sealed_secret = $1 WHERE owner_id = $2", sealed, owner.PersonID)
		} else {
			lost++
			_, err = tx.exec(ctx, "UPDATE connections SET sealed_secret = '', status = $1 WHERE owner_id = $2", domain.ConnectionBroken, owner.PersonID)
		}
	}
	if err != nil {
		return 0, 0, err
	}
	return kept, lost, tx.oweWipe(ctx) // What the old key encrypted must not stay in the file.
}
