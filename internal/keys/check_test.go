package keys_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/keys"
	"github.com/countersign/countersign/internal/ops/datadir"
	"github.com/countersign/countersign/internal/testing/storetest"
)

func TestFolderWithoutTheRecordsKeysIsRefusedUntilItHasThem(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		records, ctx := storetest.NewFixture(t, database, storetest.External).Store, t.Context()
		first, second, foreign := datadir.Dir(t.TempDir()), datadir.Dir(t.TempDir()), datadir.Dir(t.TempDir())
		right := storetest.Must(keys.Open(ctx, first, records))(t)
		load(t, foreign)
		for dir, fault := range map[datadir.Dir]string{second: "is missing", foreign: "is not the key"} {
			_, err := keys.Open(ctx, dir, records)
			assert.Regexp(t, "secret.key "+fault+".*copy it.*rotate secret-key --lost\n.*signing.key "+fault, err)
		}
		assert.Empty(t, storetest.Must(os.ReadDir(string(second)))(t))

		require.NoError(t, os.Link(first.SigningKey(), second.SigningKey()))
		_, err := keys.Open(ctx, second, records)
		require.ErrorContains(t, err, "secret.key is missing")
		storetest.Must(keys.Rotate(ctx, second, records, domain.KeySecret, true))(t)
		assert.Equal(t, right.Signing, storetest.Must(keys.Open(ctx, second, records))(t).Signing)
	})
}
