package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"strconv"
	"strings"
	"time"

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

// column ties a column to a field. The pointer serves as a destination of Scan and as a query argument.
type column struct {
	name    string
	pointer any
	mutable bool
}

// fixed is a column that is written once.
func fixed[T any](name string, pointer *T) column { return column{name, pointer, false} }

// mutable is a column that a later change may update.
func mutable[T any](name string, pointer *T) column { return column{name, pointer, true} }

func owned(owner *domain.Owner) []column {
	return []column{fixed("tenant_id", &owner.TenantID), fixed("owner_id", &owner.PersonID)}
}

// value returns the column as the driver will see it, which is comparable.
func (c column) value() (driver.Value, error) {
	return driver.DefaultParameterConverter.ConvertValue(c.pointer)
}

// timeField stores a time as microseconds, and the zero time as NULL.
type timeField struct{ at *time.Time }

func asTime(at *time.Time) *timeField { return &timeField{at} }

func (f *timeField) Value() (driver.Value, error) {
	if f.at.IsZero() {
		return nil, nil
	}
	return f.at.UnixMicro(), nil
}

func (f *timeField) Scan(source any) error {
	var micros sql.NullInt64
	err := micros.Scan(source)
	if micros.Valid {
		*f.at = time.UnixMicro(micros.Int64).UTC()
	}
	return err
}

// jsonField stores a value as JSON text, and nil as NULL.
type jsonField[T any] struct{ value *T }

func asJSON[T any](value *T) *jsonField[T] { return &jsonField[T]{value} }

// Value leaves < and > as they are, so that canonical arguments come back byte for byte and the model reads its own words.
func (f *jsonField[T]) Value() (driver.Value, error) {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(f.value); err != nil || text.String() == "null\n" {
		return nil, err
	}
	return strings.TrimSuffix(text.String(), "\n"), nil
}

func (f *jsonField[T]) Scan(source any) error {
	var text sql.NullString
	if err := text.Scan(source); err != nil || !text.Valid {
		return err
	}
	return json.Unmarshal([]byte(text.String), f.value)
}

// tracked remembers rows as they were read, so that saving writes only what is new or changed.
type tracked[T any] struct {
	table table[T]
	read  map[*T]snapshot
}

func track[T any](t table[T]) tracked[T] { return tracked[T]{t, map[*T]snapshot{}} }

func (t tracked[T]) track(item *T) (err error) {
	t.read[item], err = t.table.snapshot(item)
	return err
}

func (t tracked[T]) loading(into *[]*T, clauses string, args ...any) statement {
	return t.table.selecting(func(item *T) error {
		*into = append(*into, item)
		return t.track(item)
	}, clauses, args...)
}

func (t tracked[T]) load(ctx context.Context, q Queries, clauses string, args ...any) (items []*T, err error) {
	err = q.send(ctx, t.loading(&items, clauses, args...))
	return items, err
}

func (t tracked[T]) loadOne(ctx context.Context, q Queries, run domain.RunID, id string, into *[]*T) (*T, error) {
	item, err := t.table.get(ctx, q, "WHERE run_id = $1 AND id = $2", run, id)
	if err != nil {
		return nil, err
	}
	*into = append(*into, item)
	return item, t.track(item)
}

func (t tracked[T]) save(ctx context.Context, q Queries, items []*T, extra []column) error {
	for _, item := range items {
		var err error
		if before, known := t.read[item]; known {
			err = t.table.update(ctx, q, item, before)
		} else {
			err = t.table.insert(ctx, q, item, extra...)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
