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
	// news is announced to watchers when the transaction commits.
	news    []topic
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

// Update runs change in a transaction. Each run that it locked is then settled and saved with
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
	kin, err := tx.settle(ctx)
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
	for _, about := range tx.news {
		s.watchers.wake(about)
	}
	s.tellCommitted(tx)
	for i := 0; s.TreeChanged != nil && i < len(kin); i++ {
		s.TreeChanged(kin[i])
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
	for i := 0; tx.dialect.notifies && i < len(tx.news); i++ {
		notes = append(notes, statement{about: channel, text: "SELECT pg_notify($1, $2)", args: []any{channel, tx.news[i]}})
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
