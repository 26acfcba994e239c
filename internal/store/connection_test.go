package store_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/store"
	"github.com/countersign/countersign/internal/testing/storetest"
)

func TestFailureOfOldConsentLeavesNewConsentAlone(t *testing.T) {
	each(t, func(t *testing.T, f *storetest.Fixture) {
		ctx, owner := t.Context(), f.Caller.Owner
		status := func() domain.ConnectionStatus { return storetest.Must(f.Store.Connections(ctx, owner))(t)[0].Status }
		assert.Empty(t, storetest.Must(f.Store.Connections(ctx, owner))(t))
		require.NoError(t, errors.Join(f.Store.Connect(ctx, f.Caller, "gmail", "owner@example.org", "old"), f.Store.Connect(ctx, f.Caller, "gmail", "owner@example.org", "new")))
		require.NoError(t, f.Store.BreakConnection(ctx, store.Connection{Owner: owner, Provider: "gmail", Sealed: "old"}))
		assert.Equal(t, domain.ConnectionConnected, status())
		require.NoError(t, f.Store.BreakConnection(ctx, store.Connection{Owner: owner, Provider: "gmail", Sealed: "new"}))
		assert.Equal(t, domain.ConnectionBroken, status())
	})
}
