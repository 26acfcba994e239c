package keys_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/internal/keys"
	"github.com/countersign/countersign/internal/ops/datadir"
)

func load(t *testing.T, dir datadir.Dir) *keys.Keys {
	t.Helper()
	loaded, err := keys.Load(dir)
	require.NoError(t, err)
	return loaded
}

func TestSecretOpensOnlyWithItsKeyAndForItsPurpose(t *testing.T) {
	t.Parallel()
	dir := datadir.Dir(t.TempDir())
	first, restarted, other := load(t, dir), load(t, dir), load(t, datadir.Dir(t.TempDir()))
	assert.Equal(t, first.Signing, restarted.Signing)
	sealed := first.Seal([]byte("consent"), "ada")
	opened, err := restarted.Open(sealed, "ada")
	require.NoError(t, err)
	assert.Equal(t, "consent", string(opened))

	for name, tc := range map[string]struct {
		keys    *keys.Keys
		sealed  string
		purpose keys.Purpose
	}{"another key": {other, sealed, "ada"}, "another purpose": {first, sealed, "bo"}, "cut": {first, sealed[:8], "ada"}, "empty": {first, "", "ada"}} {
		_, err := tc.keys.Open(tc.sealed, tc.purpose)
		assert.Error(t, err, name)
	}
}

func TestDamagedKeyIsReportedAndNotReplaced(t *testing.T) {
	t.Parallel()
	dir := datadir.Dir(t.TempDir())
	require.NoError(t, datadir.Write(dir.SigningKey(), []byte("abcd")))
	_, err := keys.Load(dir)
	assert.ErrorContains(t, err, "signing.key is damaged")
}
