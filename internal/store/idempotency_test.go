package store_test

import (
	"context"
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/store"
	"github.com/countersign/countersign/internal/testing/storetest"
)

func create(ctx context.Context, records *store.Store, once store.Once, made func() (string, error)) (id string, err error) {
	err = records.Update(ctx, func(tx *store.Tx) (err error) {
		id, err = store.Create(ctx, tx, once, made)
		return err
	})
	return id, err
}

func TestRacingRequestsWithOneKeyMakeOneThing(t *testing.T) {
	each(t, func(t *testing.T, f *storetest.Fixture) {
		var made atomic.Int64
		next := func() (string, error) { return strconv.FormatInt(made.Add(1), 10), t.Context().Err() }
		once := store.Once{Caller: f.Caller, Key: "key", Request: "request"}
		together(t, func() error {
			id, err := create(t.Context(), f.Store, once, next)
			assert.Equal(t, "1", id)
			return err
		})

		once.Request = "another"
		assert.Equal(t, domain.CodeKeyReused, refusal(create(t.Context(), f.Store, once, next)))
		once.Caller, _ = f.NewCaller(f.Caller.Owner, domain.TokenAgent)
		assert.Equal(t, "2", storetest.Must(create(t.Context(), f.Store, once, next))(t), "each token has its own keys")
	})
}

func TestKeyStaysUnusedUntilSomethingIsMade(t *testing.T) {
	each(t, func(t *testing.T, f *storetest.Fixture) {
		once := store.Once{Caller: f.Caller, Key: "key"}
		_, err := create(t.Context(), f.Store, once, func() (string, error) { return "", assert.AnError })
		assert.ErrorIs(t, err, assert.AnError)
		assert.NoError(t, f.Store.Update(t.Context(), func(tx *store.Tx) error {
			refusal := store.Recorded{Refusal: assert.AnError}
			_, err := store.Create(t.Context(), tx, once, func() (string, error) { return "", refusal })
			assert.Equal(t, refusal, err)
			return nil
		}))
		assert.Equal(t, "made", storetest.Must(create(t.Context(), f.Store, once, func() (string, error) { return "made", nil }))(t))
	})
}
