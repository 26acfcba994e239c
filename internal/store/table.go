package store

import (
	"context"
	"database/sql/driver"
	"strconv"
	"strings"

	"github.com/countersign/countersign/domain"
)

// table maps a type to a table, so that each column is named in one place.
type table[T any] struct {
	name string
	// noun names a row in a not-found error.
	noun string
	// key is how many of the first columns make up the primary key.
	key     int
	columns func(*T) []column
}

func names(columns []column) string {
	list := make([]string, len(columns))
	for i, column := range columns {
		list[i] = column.name
	}
	return strings.Join(list, ", ")
}

// selecting hands take each row that the clauses after FROM select.
func (t table[T]) selecting(take func(*T) error, clauses string, args ...any) statement {
	return statement{about: t.name, text: "SELECT " + names(t.columns(new(T))) + " FROM " + t.name + " " + clauses, args: args, each: func(row scanner) error {
		item := new(T)
		columns := t.columns(item)
		pointers := make([]any, len(columns))
		for i, column := range columns {
			pointers[i] = column.pointer
		}
		if err := row.Scan(pointers...); err != nil {
			return err
		}
		return take(item)
	}}
}

// query returns the rows that the clauses after FROM select.
func (t table[T]) query(ctx context.Context, q Queries, clauses string, args ...any) (items []*T, err error) {
	err = q.send(ctx, t.selecting(func(item *T) error {
		items = append(items, item)
		return nil
	}, clauses, args...))
	return items, err
}

// list is query for callers that want values.
func (t table[T]) list(ctx context.Context, q Queries, clauses string, args ...any) ([]T, error) {
	pointers, err := t.query(ctx, q, clauses, args...)
	items := make([]T, len(pointers))
	for i, pointer := range pointers {
		items[i] = *pointer
	}
	return items, err
}

// get returns the one row that the clauses select, or an error with CodeNotFound.
func (t table[T]) get(ctx context.Context, q Queries, clauses string, args ...any) (*T, error) {
	items, err := t.query(ctx, q, clauses, args...)
	if err != nil {
		return nil, err
	}
	if len(items) == 0 {
		return nil, domain.NotFound(t.noun)
	}
	return items[0], nil
}

func (t table[T]) insert(ctx context.Context, q Queries, item *T, extra ...column) error {
	columns := append(t.columns(item), extra...)
	var args arguments
	marks := make([]string, len(columns))
	for i, column := range columns {
		value, err := column.value()
		if err != nil {
			return err
		}
		marks[i] = args.add(value)
	}
	return q.write(ctx, statement{about: t.name, text: "INSERT INTO " + t.name + " (" + names(columns) + ") VALUES (" + strings.Join(marks, ", ") + ")", args: args})
}

// snapshot is a row's key and mutable columns as they were read.
type snapshot map[string]driver.Value

func (t table[T]) snapshot(item *T) (snapshot, error) {
	values := snapshot{}
	for i, column := range t.columns(item) {
		if column.mutable || i < t.key {
			value, err := column.value()
			if err != nil {
				return nil, err
			}
			values[column.name] = value
		}
	}
	return values, nil
}

// update writes the columns that changed. Under the run's lock nothing else can have moved the row,
// so the guard on its status only fires if that lock is broken.
func (t table[T]) update(ctx context.Context, q Queries, item *T, before snapshot) error {
	after, err := t.snapshot(item)
	if err != nil {
		return err
	}
	var args arguments
	var changes, guards []string
	for i, column := range t.columns(item) {
		if after[column.name] != before[column.name] {
			changes = append(changes, column.name+" = "+args.add(after[column.name]))
		}
		if i < t.key || column.name == "status" {
			guards = append(guards, column.name+" = "+args.add(before[column.name]))
		}
	}
	if len(changes) == 0 {
		return nil
	}
	return q.write(ctx, statement{about: t.name, text: "UPDATE " + t.name + " SET " + strings.Join(changes, ", ") + " WHERE " + strings.Join(guards, " AND "), args: args, guarded: true})
}

// overwrite writes every column of a row, the fixed ones too.
func (t table[T]) overwrite(ctx context.Context, q Queries, item *T) error {
	var args arguments
	var equals []string
	for _, column := range t.columns(item) {
		value, err := column.value()
		if err != nil {
			return err
		}
		equals = append(equals, column.name+" = "+args.add(value))
	}
	_, err := q.exec(ctx, "UPDATE "+t.name+" SET "+strings.Join(equals[t.key:], ", ")+" WHERE "+strings.Join(equals[:t.key], " AND "), args...)
	return err
}

// exec runs a statement and reports whether it touched a row.
func (q Queries) exec(ctx context.Context, text string, args ...any) (bool, error) {
	if err := q.send(ctx); err != nil {
		return false, err
	}
	result, err := q.db.ExecContext(ctx, text, args...)
	if err != nil {
		return false, err
	}
	rows, err := result.RowsAffected()
	return rows > 0, err
}

// arguments collects a query's arguments and hands out their placeholders.
type arguments []any

func (a *arguments) add(value driver.Value) string {
	*a = append(*a, value)
	return "$" + strconv.Itoa(len(*a))
}
