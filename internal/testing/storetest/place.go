package storetest

import (
	"context"
	"database/sql"
	"errors"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/internal/store"
)

// Place is one empty database, which a test may open more than once and alter behind the store's back.
type Place struct {
	driver, source string
	connect        func(context.Context, string) (*store.Store, error)
}

// NewPlace makes a database.
func NewPlace(t testing.TB, database Database) Place {
	t.Helper()
	if database == Postgres {
		return Place{"pgx", PostgresURL(t), store.OpenPostgres}
	}
	return Place{"sqlite", filepath.Join(t.TempDir(), "countersign.db"), store.OpenSQLite}
}

// Source is its address, or its file.
func (p Place) Source() string { return p.source }

// Connect opens a store that the caller must close.
func (p Place) Connect(ctx context.Context) (*store.Store, error) { return p.connect(ctx, p.source) }

// Open returns a store that is closed with the test.
func (p Place) Open(t testing.TB) *store.Store {
	t.Helper()
	records, err := p.Connect(t.Context())
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, records.Close()) })
	return records
}

// Exec runs SQL on a connection of its own.
func (p Place) Exec(ctx context.Context, statement string) error {
	db, err := sql.Open(p.driver, p.source)
	if err != nil {
		return err
	}
	if p.driver == "sqlite" { // A server may be writing.
		statement = "PRAGMA busy_timeout = 30000; " + statement
	}
	_, err = db.ExecContext(ctx, statement)
	return errors.Join(err, db.Close())
}
