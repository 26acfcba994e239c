package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
	sqlitedriver "modernc.org/sqlite"
	sqlitecodes "modernc.org/sqlite/lib"

	"github.com/countersign/countersign/domain"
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

// coded adds the code to an error that says that the disk is full or that Postgres is away. It keeps the cause for the log.
func coded(err error) error {
	switch {
	case domain.CodeOf(err) != domain.CodeInternal || errors.Is(err, context.Canceled):
		return err
	case isDiskFull(err):
		return fmt.Errorf("%w: %w", domain.DiskFull("the database"), err)
	case isOutage(err):
		return fmt.Errorf("%w: %w", domain.Outage(), err)
	default:
		return err
	}
}

// postgresDiskFull is the SQLSTATE disk_full.
const postgresDiskFull = "53100"

func isDiskFull(err error) bool {
	if reply, answered := errors.AsType[*pgconn.PgError](err); answered {
		return reply.Code == postgresDiskFull
	}
	// SQLite has a code of its own for when it cannot grow the index of its log.
	fault, is := errors.AsType[*sqlitedriver.Error](err)
	return is && (fault.Code() == sqlitecodes.SQLITE_FULL || fault.Code() == sqlitecodes.SQLITE_IOERR_SHMSIZE)
}

func isOutage(err error) bool {
	if _, unconnected := errors.AsType[*pgconn.ConnectError](err); unconnected {
		return true
	}
	if reply, answered := errors.AsType[*pgconn.PgError](err); answered {
		// Postgres ends the session with what is fatal, such as its shutdown. Class 08 is a pooler's lost connection.
		return reply.SeverityUnlocalized == "FATAL" || reply.SeverityUnlocalized == "PANIC" || strings.HasPrefix(reply.Code, "08")
	}
	_, broken := errors.AsType[*net.OpError](err)
	return broken || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, pgconn.ErrConnClosed) ||
		errors.Is(err, driver.ErrBadConn) || errors.Is(err, sql.ErrConnDone)
}

type querier interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

// link is a pool or a transaction whose errors are coded. Those of rows are coded by their statement.
type link struct{ querier }

func (l link) ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error) {
	result, err := l.querier.ExecContext(ctx, query, args...)
	return result, coded(err)
}

func (l link) QueryRowContext(ctx context.Context, query string, args ...any) scanner {
	return codedRow{l.querier.QueryRowContext(ctx, query, args...)}
}

type codedRow struct{ row *sql.Row }

func (r codedRow) Scan(into ...any) error { return coded(r.row.Scan(into...)) }

// RequireRoom fails if a change of this process has found Postgres's disk full, and it still is. Postgres cannot be asked
// how much room it has, so this tries a write and undoes it. SQLite's disk is the data folder's, which can be measured.
func (s *Store) RequireRoom(ctx context.Context) error {
	if s.config == nil || !s.foundFull.Load() {
		return nil
	}
	transaction, err := s.writers.BeginTx(ctx, nil)
	if err != nil {
		return coded(err)
	}
	defer func() { _ = transaction.Rollback() }()
	// A temporary table takes its megabyte without adding to Postgres's log, whose failure would stop the server.
	_, err = transaction.ExecContext(ctx, "CREATE TEMPORARY TABLE room AS SELECT repeat('x', 1000) FROM generate_series(1, 1000)")
	if isDiskFull(err) {
		return coded(err)
	}
	// Any other error clears it too, or a user who may not make temporary tables would stay unready for ever.
	s.foundFull.Store(false)
	return nil
}
