package store

import (
	"context"

	"github.com/countersign/countersign/domain"
)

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
