package store

import (
	"context"

	"github.com/countersign/countersign/domain"
)

var streams = table[string]{name: "streams", columns: func(text *string) []column { return []column{fixed("text", text)} }}

// Stream keeps what the model has written so far in a step, for whoever is watching.
// An ended run takes no more, or a slow worker could write to one that has been erased.
func (s *Store) Stream(ctx context.Context, run domain.Run, step int, text string) error {
	return s.Update(ctx, func(tx *Tx) error {
		tx.news = append(tx.news, topic(run.ID), topic(run.Owner.PersonID))
		_, err := tx.exec(ctx, `INSERT INTO streams (run_id, tenant_id, owner_id, step, text)
			SELECT id, tenant_id, owner_id, CAST($2 AS BIGINT), CAST($3 AS TEXT) FROM runs WHERE id = $1 AND ended_at IS NULL
			ON CONFLICT (run_id) DO UPDATE SET step = excluded.step, text = excluded.text`, run.ID, step, text)
		return err
	})
}

// Streamed returns the text of the turn in flight, or "".
func (q Queries) Streamed(ctx context.Context, run domain.RunID) (string, error) {
	found, err := streams.list(ctx, q, "WHERE run_id = $1 AND step IN (SELECT number FROM steps WHERE run_id = $1 AND is_open AND status = 'running')", run)
	if len(found) == 0 {
		return "", err
	}
	return found[0], err
}
