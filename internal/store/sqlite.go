package store

import (
	"context"
	"database/sql"
	"database/sql/driver"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// keptStatements is how many compiled statements a connection keeps. Keeping them saves a fifth of the CPU in BenchmarkOneMoreMail.
const keptStatements = 200

// openKeeping is sql.Open for connections that keep their statements, as pgx's do by themselves.
func openKeeping(source string) (*sql.DB, error) {
	plain, err := sql.Open("sqlite", source)
	if err != nil {
		return nil, err
	}
	return sql.OpenDB(keepingConnector{plain.Driver(), source}), plain.Close()
}

type keepingConnector struct {
	driver driver.Driver
	source string
}

func (c keepingConnector) Driver() driver.Driver { return c.driver }

func (c keepingConnector) Connect(context.Context) (driver.Conn, error) {
	kept, err := simplelru.NewLRU(keptStatements, func(_ string, old compiled) { _ = old.Close() })
	if err != nil {
		return nil, err
	}
	connection, err := c.driver.Open(c.source)
	if err != nil {
		return nil, err
	}
	return &keepingConnection{connection.(sqliteConnection), kept}, nil
}

type sqliteConnection interface {
	driver.Conn
	driver.ConnBeginTx
	driver.ConnPrepareContext
	driver.SessionResetter
	driver.Validator
}

type compiled interface {
	driver.Stmt
	driver.StmtExecContext
	driver.StmtQueryContext
}

// keepingConnection counts on a query's rows being closed before it is run again, which Queries.run sees to.
type keepingConnection struct {
	sqliteConnection
	kept *simplelru.LRU[string, compiled]
}

func (c *keepingConnection) compile(ctx context.Context, text string) (compiled, error) {
	if known, found := c.kept.Get(text); found {
		return known, nil
	}
	fresh, err := c.PrepareContext(ctx, text)
	if err != nil {
		return nil, err
	}
	c.kept.Add(text, fresh.(compiled))
	return fresh.(compiled), nil
}

func (c *keepingConnection) ExecContext(ctx context.Context, text string, args []driver.NamedValue) (driver.Result, error) {
	ready, err := c.compile(ctx, text)
	if err != nil {
		return nil, err
	}
	return ready.ExecContext(ctx, args)
}

func (c *keepingConnection) QueryContext(ctx context.Context, text string, args []driver.NamedValue) (driver.Rows, error) {
	ready, err := c.compile(ctx, text)
	if err != nil {
		return nil, err
	}
	return ready.QueryContext(ctx, args)
}

func (c *keepingConnection) Close() error {
	c.kept.Purge()
	return c.sqliteConnection.Close()
}
