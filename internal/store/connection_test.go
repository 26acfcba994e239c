package store_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/testing/storetest"
)

func TestFailureOfOldConsentLeavesNewConsentAlone(t *testing.T) {
	each(t, func(t *testing.T, f *storetest.Fixture) {
		ctx, owner := t.Context(), f.Caller.Owner
		status := func() domain.ConnectionStatus { return storetest.Must(f.Store.Connection(ctx, owner))(t).Status }
		assert.Equal(t, domain.ConnectionNone, status())
		require.NoError(t, errors.Join(f.Store.Connect(ctx, f.Caller, "owner@example.org", "old"), f.Store.Connect(ctx, f.Caller, "owner@example.org", "new")))
		require.NoError(t, f.Store.BreakConnection(ctx, owner, "old"))
		assert.Equal(t, domain.ConnectionConnected, status())
		require.NoError(t, f.Store.BreakConnection(ctx, owner, "new"))
		assert.Equal(t, domain.ConnectionBroken, status())
	})
}
