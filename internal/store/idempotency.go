package store

import (
	"cmp"
	"context"

	"github.com/countersign/countersign/domain"
)

// Once is a request's Idempotency-Key, with a hash of what it asks.
type Once struct {
	Caller  domain.Caller
	Key     string
	Request domain.Digest
}

// Create calls create unless this key has been used, and returns the name of what was made, now or then.
// If create fails, the key stays unused.
func Create[ID ~string](ctx context.Context, tx *Tx, once Once, create func() (ID, error)) (ID, error) {
	if once.Key == "" {
		return create()
	}
	// The key is the caller's own text, and its row outlasts an erasure.
	caller := once.Caller
	once.Key = string(domain.DigestOf([]byte(string(caller.ID) + once.Key)))
	// On Postgres this waits for a twin request to commit or roll back.
	first, err := tx.exec(ctx, `INSERT INTO idempotency_keys (tenant_id, owner_id, token_id, key, request_hash, created)
		VALUES ($1, $2, $3, $4, $5, '') ON CONFLICT DO NOTHING`, caller.Owner.TenantID, caller.Owner.PersonID, caller.ID, once.Key, once.Request)
	if err != nil {
		return "", err
	}
	if !first {
		return created[ID](ctx, tx.Queries, once)
	}
	id, err := create()
	if err != nil && Committed(err) {
		_, forgetErr := tx.exec(ctx, "DELETE FROM idempotency_keys WHERE token_id = $1 AND key = $2", caller.ID, once.Key)
		err = cmp.Or(forgetErr, err)
	}
	if err != nil {
		return "", err
	}
	_, err = tx.exec(ctx, "UPDATE idempotency_keys SET created = $1 WHERE token_id = $2 AND key = $3", id, caller.ID, once.Key)
	return id, err
}

func created[ID ~string](ctx context.Context, q Queries, once Once) (ID, error) {
	row, err := idempotencyKeys.get(ctx, q, "WHERE token_id = $1 AND key = $2", once.Caller.ID, once.Key)
	if err != nil {
		return "", err
	}
	if row.request == "" {
		return "", domain.Errorf(domain.CodeKeyReused, "this Idempotency-Key was used for %s, which has since been erased", row.created)
	}
	if row.request != once.Request {
		return "", domain.Errorf(domain.CodeKeyReused, "this Idempotency-Key was used for a different request")
	}
	return ID(row.created), nil
}

type idempotencyKey struct {
	request domain.Digest
	created string
}

var idempotencyKeys = table[idempotencyKey]{name: "idempotency_keys", noun: "key", columns: func(k *idempotencyKey) []column {
	return []column{fixed("request_hash", &k.request), fixed("created", &k.created)}
}}
