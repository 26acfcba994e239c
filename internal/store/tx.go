package store

import (
	"context"
	"errors"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/runstate"
)

// Tx is one transaction.
type Tx struct {
	Queries
	runs []*RunTx
	// topics are announced to watchers when the transaction commits.
	topics  []topic
	audited []audited
}

// Recorded is a refusal whose transaction is committed all the same, such as one that paused the run.
type Recorded struct{ Refusal error }

func (r Recorded) Error() string { return r.Refusal.Error() }
func (r Recorded) Unwrap() error { return r.Refusal }

// Committed reports whether a change that ends in err is kept.
func Committed(err error) bool {
	_, recorded := errors.AsType[Recorded](err)
	return err == nil || recorded
}

// Update runs change in a transaction. Each run that it locked is then recomputed and saved with
// its ledger events, and all of it commits or none does.
func (s *Store) Update(ctx context.Context, change func(*Tx) error) error {
	err := s.update(ctx, change)
	if domain.CodeOf(err) == domain.CodeDiskFull {
		s.foundFull.Store(true)
	}
	return err
}

func (s *Store) update(ctx context.Context, change func(*Tx) error) error {
	connection, err := s.writers.Conn(ctx)
	if err != nil {
		return coded(err)
	}
	defer func() { _ = connection.Close() }()
	transaction, err := connection.BeginTx(ctx, nil)
	if err != nil {
		return coded(err)
	}
	defer func() { _ = transaction.Rollback() }()
	tx := &Tx{Queries: Queries{db: link{transaction}, dialect: s.dialect, tenantNames: s.tenantNames}}
	if s.dialect.pipelines {
		tx.pipeline = connection
	}
	refusal := change(tx)
	if !Committed(refusal) {
		return refusal
	}
	related, err := tx.recompute(ctx)
	if err != nil {
		return err
	}
	if err := tx.save(ctx); err != nil {
		return err
	}
	if err := transaction.Commit(); err != nil {
		return coded(err)
	}
	_ = connection.Close() // Whoever hears of the change may want it.
	for _, about := range tx.topics {
		s.watchers.wake(about)
	}
	s.tellCommitted(tx)
	for i := 0; s.TreeChanged != nil && i < len(related); i++ {
		s.TreeChanged(related[i])
	}
	return refusal
}

// save sends what it writes together.
func (tx *Tx) save(ctx context.Context) error {
	tx.queue = new([]statement)
	for _, run := range tx.runs {
		if err := run.save(ctx); err != nil {
			return err
		}
	}
	if err := tx.saveAudit(ctx); err != nil {
		return err
	}
	var notes []statement
	for i := 0; tx.dialect.notifies && i < len(tx.topics); i++ {
		notes = append(notes, statement{about: channel, text: "SELECT pg_notify($1, $2)", args: []any{channel, tx.topics[i]}})
	}
	return tx.send(ctx, notes...)
}

// UpdateRun changes one run under its lock, and returns what is due afterwards.
func (s *Store) UpdateRun(ctx context.Context, id domain.RunID, change func(*RunTx) error) (runstate.Due, error) {
	var run *RunTx
	err := s.Update(ctx, func(tx *Tx) (err error) {
		if run, err = tx.LockRun(ctx, id); err != nil {
			return err
		}
		return change(run)
	})
	if err != nil {
		return runstate.Due{}, err
	}
	return run.due, nil
}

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
		if _, err := tx.exec(ctx, "DELETE FROM idempotency_keys WHERE token_id = $1 AND key = $2", caller.ID, once.Key); err != nil {
			return "", err
		}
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
