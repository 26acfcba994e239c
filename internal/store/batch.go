package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
)

// statement is SQL that can be sent together with more. A round trip to Postgres costs more than most statements do.
type statement struct {
	// about names the table in an error.
	about string
	text  string
	args  []any
	// each takes each row of a query. Without it, the statement is a write.
	each func(scanner) error
	// guarded is set on a write that must touch a row.
	guarded bool
}

type scanner interface{ Scan(into ...any) error }

type rows interface {
	scanner
	Next() bool
	Err() error
}

// write runs a statement, or queues it while a transaction is saving.
func (q Queries) write(ctx context.Context, write statement) error {
	if q.queue == nil {
		return q.run(ctx, write)
	}
	*q.queue = append(*q.queue, write)
	return nil
}

// send runs the queued writes and then these statements, in order.
func (q Queries) send(ctx context.Context, statements ...statement) error {
	if q.queue != nil {
		statements, *q.queue = append(*q.queue, statements...), nil
	}
	if q.pipeline != nil && len(statements) > 1 {
		return coded(q.pipeline.Raw(func(connection any) error { return sendBatch(ctx, connection.(*stdlib.Conn).Conn(), statements) }))
	}
	for _, next := range statements {
		if err := q.run(ctx, next); err != nil {
			return err
		}
	}
	return nil
}

func (q Queries) run(ctx context.Context, s statement) error {
	if s.each == nil {
		result, err := q.db.ExecContext(ctx, s.text, s.args...)
		return s.checkWrite(result, err)
	}
	found, err := q.db.QueryContext(ctx, s.text, s.args...) //nolint:rowserrcheck // read does.
	if err != nil {
		return s.failed(err)
	}
	defer func() { _ = found.Close() }()
	return s.read(found)
}

func sendBatch(ctx context.Context, connection *pgx.Conn, statements []statement) error {
	// database/sql rolls back by itself when the context ends, after which these would each commit alone.
	if connection.PgConn().TxStatus() == 'I' {
		return sql.ErrTxDone
	}
	var batch pgx.Batch
	for _, s := range statements {
		batch.Queue(s.text, s.args...).Query(func(found pgx.Rows) error {
			if s.each != nil {
				return s.read(found)
			}
			found.Close()
			return s.checkWrite(touched(found.CommandTag().RowsAffected()), found.Err())
		})
	}
	return connection.SendBatch(ctx, &batch).Close()
}

type touched int64

func (t touched) RowsAffected() (int64, error) { return int64(t), nil }

func (s statement) checkWrite(result interface{ RowsAffected() (int64, error) }, err error) error {
	if err != nil || !s.guarded {
		return s.failed(err)
	}
	count, err := result.RowsAffected()
	if err == nil && count == 0 {
		err = errors.New("a row changed while its run was locked")
	}
	return s.failed(err)
}

func (s statement) read(found rows) error {
	for found.Next() {
		if err := s.each(found); err != nil {
			return s.failed(err)
		}
	}
	return s.failed(found.Err())
}

func (s statement) failed(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", s.about, coded(err))
}
