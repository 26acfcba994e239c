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

func (t tracked[T]) load(ctx context.Context, q Queries, clauses string, args ...any) ([]*T, error) {
	items, err := t.table.query(ctx, q, clauses, args...)
	if err != nil {
		return nil, err
	}
	for _, item := range items {
		if err := t.track(item); err != nil {
			return nil, err
		}
	}
	return items, nil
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
