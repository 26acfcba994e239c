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

func TestMain(m *testing.M) { os.Exit(storetest.Main(m)) }

func TestRotationThatIsCutOffLosesNoConsent(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		f, ctx, dir := storetest.NewFixture(t, database, storetest.External), t.Context(), datadir.Dir(t.TempDir())
		owners := []domain.Owner{f.Caller.Owner, f.NewPerson(f.NewTenant("other"), "bo", domain.RoleOwner).Owner}
		first := storetest.Must(keys.Open(ctx, dir, f.Store))(t)
		for _, owner := range owners {
			caller, _ := f.NewCaller(owner, domain.TokenPersonal)
			require.NoError(t, f.Store.Connect(ctx, caller, "gmail", "a@example.org", first.Seal([]byte(owner.PersonID), keys.CredentialOf(owner, "gmail"))))
		}
		restart := func() *keys.Keys {
			require.NoError(t, keys.Check(ctx, dir, f.Store.Queries))
			opened := storetest.Must(keys.Open(ctx, dir, f.Store))(t)
			for _, owner := range owners {
				sealed := storetest.Must(f.Store.Connections(ctx, owner))(t)[0].Sealed
				assert.Equal(t, string(owner.PersonID), string(storetest.Must(opened.Open(sealed, keys.CredentialOf(owner, "gmail")))(t)))
			}
			return opened
		}
		old := storetest.Must(os.ReadFile(dir.SecretKey()))(t)

		// Cut off before the commit, which fails on the audit trail.
		require.NoError(t, f.Place.Exec(ctx, "ALTER TABLE changes RENAME TO away"))
		_, err := keys.Rotate(ctx, dir, f.Store, domain.KeySecret, false)
		require.Error(t, err)
		require.FileExists(t, dir.SecretKey()+".next")
		assert.Equal(t, first.Secrets, restart().Secrets)
		require.NoError(t, f.Place.Exec(ctx, "ALTER TABLE away RENAME TO changes"))

		// Cut off after it, and followed by a start or by another rotation.
		for _, again := range []bool{false, true} {
			assert.Equal(t, 2, storetest.Must(keys.Rotate(ctx, dir, f.Store, domain.KeySecret, false))(t).Resealed)
			require.NoError(t, os.Rename(dir.SecretKey(), dir.SecretKey()+".next"))
			require.NoError(t, datadir.Write(dir.SecretKey(), old))
			if again {
				assert.Zero(t, storetest.Must(keys.Rotate(ctx, dir, f.Store, domain.KeySecret, false))(t).Lost)
			}
			assert.NotEqual(t, first.Secrets, restart().Secrets)
			assert.NoFileExists(t, dir.SecretKey()+".next")
		}
	})
}
