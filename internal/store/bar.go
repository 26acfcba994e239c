package store

import (
	"context"
	"database/sql"
	"errors"
)

// BarTable is a table that exists only while the records are restored but not yet safe. No migration makes it and no dump
// holds it, so it outlasts pg_restore.
const BarTable = "countersign_restoring"

// ErrBarred is the error for records that no server may use yet.
var ErrBarred = errors.New("the records come from a backup and have not been made safe: " +
	"run countersign restore FILE --replace again, or countersign restore --in-place if you put them there yourself")

// Bar keeps every process from opening the records until Restore has made them safe.
func (q Queries) Bar(ctx context.Context) error {
	_, err := q.db.ExecContext(ctx, "CREATE TABLE IF NOT EXISTS "+BarTable+" (unused BIGINT)")
	return err
}

// Unbar undoes Bar.
func (q Queries) Unbar(ctx context.Context) error {
	_, err := q.db.ExecContext(ctx, "DROP TABLE IF EXISTS "+BarTable)
	return err
}

// RequireUnbarred returns ErrBarred while there is a bar.
func (q Queries) RequireUnbarred(ctx context.Context) error {
	id, err := q.tableID(ctx, BarTable)
	if id != 0 {
		return ErrBarred
	}
	return err
}

// tableID is zero if there is no such table.
func (q Queries) tableID(ctx context.Context, name string) (id int64, err error) {
	if err = q.db.QueryRowContext(ctx, q.dialect.tableID, name).Scan(&id); errors.Is(err, sql.ErrNoRows) {
		return 0, nil
	}
	return id, err
}
