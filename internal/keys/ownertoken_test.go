package keys_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/internal/keys"
	"github.com/countersign/countersign/internal/ops/datadir"
	"github.com/countersign/countersign/internal/testing/storetest"
)

func TestThereIsAnOwnersTokenOnlyWhileThereIsAFirstPerson(t *testing.T) {
	t.Parallel()
	f, ctx, dir := storetest.NewFixture(t, storetest.SQLite, storetest.External), t.Context(), datadir.Dir(t.TempDir())
	ensure := func() string { return storetest.Must(keys.EnsureOwnerToken(ctx, dir, f.Store))(t) }
	first := ensure()
	assert.Equal(t, first, ensure())
	require.NoError(t, keys.RotateOwnerToken(ctx, dir, f.Store))
	second := ensure()
	assert.NotEqual(t, first, second)

	require.NoError(t, f.Place.Exec(ctx, "UPDATE people SET removed_at = 1"))
	require.ErrorIs(t, keys.RotateOwnerToken(ctx, dir, f.Store), keys.ErrNoOwner)
	_, err := keys.EnsureOwnerToken(ctx, dir, f.Store)
	require.ErrorIs(t, err, keys.ErrNoOwner)
	assert.Equal(t, second+"\n", string(storetest.Must(os.ReadFile(dir.OwnerToken()))(t)))
}
