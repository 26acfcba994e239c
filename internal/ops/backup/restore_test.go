package backup_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/keys"
	"github.com/countersign/countersign/internal/ops/backup"
	"github.com/countersign/countersign/internal/ops/datadir"
	"github.com/countersign/countersign/internal/store"
	"github.com/countersign/countersign/internal/testing/storetest"
)

func TestMain(m *testing.M) { os.Exit(storetest.Main(m)) }

// start opens a site as a server does, and closes it again.
func start(t *testing.T, site backup.Site) error {
	t.Helper()
	open, source := store.OpenSQLite, site.Dir.Database()
	if site.DatabaseURL != "" {
		open, source = store.OpenPostgres, site.DatabaseURL
	}
	if err := site.Dir.RequireWhole(); err != nil {
		return err
	}
	records, err := open(t.Context(), source)
	if err != nil {
		return err
	}
	storetest.Must(records.FirstOwner(t.Context()))(t)
	storetest.Must(keys.Open(t.Context(), site.Dir, records))(t)
	return errors.Join(keys.Check(t.Context(), site.Dir, records.Queries), records.Close())
}

func newSite(t *testing.T, database storetest.Database) backup.Site {
	t.Helper()
	site := backup.Site{Dir: datadir.Dir(t.TempDir())}
	if database == storetest.Postgres {
		site.DatabaseURL = storetest.PostgresURL(t)
	}
	require.NoError(t, start(t, site))
	return site
}

func take(t *testing.T, site backup.Site) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "backup")
	storetest.Must(site.Take(t.Context(), path))(t)
	return path
}

func read(t *testing.T, path string) []byte { return storetest.Must(os.ReadFile(path))(t) }

type entry struct {
	tar.Header
	content []byte
}

func entries(t *testing.T, path string) (all []entry) {
	t.Helper()
	archive := tar.NewReader(storetest.Must(gzip.NewReader(bytes.NewReader(read(t, path))))(t))
	for header, err := archive.Next(); err == nil; header, err = archive.Next() {
		all = append(all, entry{*header, storetest.Must(io.ReadAll(archive))(t)})
	}
	return all
}

func pack(t *testing.T, all ...entry) []byte {
	t.Helper()
	var file bytes.Buffer
	zipped := gzip.NewWriter(&file)
	archive := tar.NewWriter(zipped)
	for _, e := range all {
		e.Size = int64(len(e.content))
		require.NoError(t, archive.WriteHeader(&e.Header))
		storetest.Must(archive.Write(e.content))(t)
	}
	require.NoError(t, errors.Join(archive.Close(), zipped.Close()))
	return file.Bytes()
}

func TestBadArchiveIsRefusedAndChangesNothing(t *testing.T) {
	t.Parallel()
	site := newSite(t, storetest.SQLite)
	path := take(t, site)
	whole, all, records := read(t, path), entries(t, path), read(t, site.Dir.Database())
	with := func(header tar.Header) []byte { return pack(t, append([]entry{{Header: header}}, all...)...) }
	changed := func(i int, from, to string) []byte {
		edited := slices.Clone(all)
		edited[i].content = bytes.Replace(all[i].content, []byte(from), []byte(to), 1)
		return pack(t, edited...)
	}
	for name, tc := range map[string]struct {
		archive []byte
		want    string
	}{
		"empty":            {nil, "not a whole Countersign backup"},
		"text":             {[]byte("Dear Ada, here is no backup."), "not a whole Countersign backup"},
		"cut in half":      {whole[:len(whole)/2], "unexpected EOF"},
		"cut at the end":   {whole[:len(whole)-3], "unexpected EOF"},
		"no manifest":      {pack(t, all[:len(all)-1]...), "no manifest"},
		"no key":           {pack(t, all[1:]...), `"secret.key" is missing`},
		"edited":           {changed(0, "\n", " "), `"secret.key" does not match`},
		"newer":            {changed(len(all)-1, `"schema": `, `"schema": 99`), "a newer Countersign"},
		"another format":   {changed(len(all)-1, "backup/1", "backup/2"), "its format is"},
		"unlisted":         {with(tar.Header{Name: "mailbox/inbox/a.eml"}), "does not match"},
		"foreign":          {with(tar.Header{Name: "notes.txt"}), "no backup holds"},
		"twice":            {with(tar.Header{Name: "secret.key"}), "no backup holds"},
		"leaves":           {with(tar.Header{Name: "mailbox/../../left"}), "no backup holds"},
		"absolute":         {with(tar.Header{Name: filepath.Join(string(site.Dir), "left")}), "no backup holds"},
		"a link to follow": {with(tar.Header{Name: "mailbox/sent", Typeflag: tar.TypeSymlink, Linkname: "../.."}), "no backup holds"},
	} {
		require.NoError(t, os.WriteFile(path, tc.archive, 0o600))
		_, err := site.Restore(t.Context(), path, true, nil)
		require.ErrorContains(t, err, tc.want, name)
		assert.Equal(t, records, read(t, site.Dir.Database()), name)
		assert.NoFileExists(t, filepath.Join(string(site.Dir), "left"), name)
	}
	require.NoError(t, start(t, site))
}

func TestRestoreThatStopsPartwayKeepsServersOutAndLosesNothing(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		source, target := newSite(t, database), newSite(t, database)
		require.NoError(t, os.MkdirAll(filepath.Join(source.Dir.Mailbox(), "sent"), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(source.Dir.Mailbox(), "sent", "a.eml"), []byte("Sent."), 0o600))
		path, replacedKey := take(t, source), read(t, target.Dir.SecretKey())
		_, err := target.Restore(t.Context(), path, false, nil)
		require.ErrorContains(t, err, "--replace")

		// A link to nowhere stops it when some files are in place and some are not.
		require.NoError(t, os.Symlink("nowhere", target.Dir.Mailbox()))
		for range 3 {
			_, err = target.Restore(t.Context(), path, true, nil)
			require.Error(t, err)
			require.ErrorContains(t, start(t, target), "has not finished")
		}
		require.NoError(t, os.Remove(target.Dir.Mailbox()))

		outcome := storetest.Must(target.Restore(t.Context(), path, true, nil))(t)
		require.NoError(t, start(t, target))
		assert.Equal(t, read(t, source.Dir.SecretKey()), read(t, target.Dir.SecretKey()))
		assert.Equal(t, "Sent.", string(read(t, filepath.Join(target.Dir.Mailbox(), "sent", "a.eml"))))
		aside := backup.Site{Dir: datadir.Dir(outcome.Aside)}
		assert.Equal(t, replacedKey, read(t, aside.Dir.SecretKey()))
		if database == storetest.SQLite {
			require.NoError(t, start(t, aside), "the replaced records, with their own keys")
		} else {
			assert.NotEmpty(t, storetest.Must(filepath.Glob(filepath.Join(outcome.Aside, "*.dump")))(t))
		}
	})
}

func TestPostgresIsBarredOnlyOnceItsRecordsHaveBeenReplaced(t *testing.T) {
	t.Parallel()
	site, ctx := newSite(t, storetest.Postgres), t.Context()
	exec := func(statement string) {
		db := storetest.Must(pgx.Connect(ctx, site.DatabaseURL))(t)
		storetest.Must(db.Exec(ctx, statement))(t)
		require.NoError(t, db.Close(ctx))
	}
	path := take(t, site)
	exec("CREATE VIEW in_the_way AS SELECT id FROM runs")
	_, err := site.Restore(ctx, path, true, nil)
	require.ErrorContains(t, err, "the records are as they were")
	require.NoError(t, start(t, site))

	// This one loads, but cannot be made safe.
	exec("DROP VIEW in_the_way; ALTER TABLE restores ADD CHECK (at < 0)")
	_, err = site.Restore(ctx, take(t, site), true, nil)
	require.Error(t, err)
	elsewhere := backup.Site{Dir: datadir.Dir(t.TempDir()), DatabaseURL: site.DatabaseURL}
	require.ErrorIs(t, start(t, elsewhere), store.ErrBarred)

	storetest.Must(site.Restore(ctx, path, true, nil))(t)
	require.NoError(t, start(t, site))
}

func TestRestoreOfAnOlderBackupCanBeRepeatedOnceItHasMigrated(t *testing.T) {
	t.Parallel()
	source, ctx := newSite(t, storetest.Postgres), t.Context()
	require.NoError(t, os.MkdirAll(source.Dir.Mailbox(), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(source.Dir.Mailbox(), "a.eml"), nil, 0o600))
	// Its manifest names the first schema, so once it is loaded the database is ahead of it, as after a migration.
	older := func() string {
		path := take(t, source)
		all := entries(t, path)
		manifest := &all[len(all)-1]
		manifest.content = regexp.MustCompile(`"schema": \d+`).ReplaceAll(manifest.content, []byte(`"schema": 1`))
		require.NoError(t, os.WriteFile(path, pack(t, all...), 0o600))
		return path
	}
	for _, replace := range []bool{false, true} {
		path, target := older(), backup.Site{Dir: datadir.Dir(t.TempDir()), DatabaseURL: storetest.PostgresURL(t)}
		require.NoError(t, os.Symlink("nowhere", target.Dir.Mailbox()))
		_, err := target.Restore(ctx, path, false, nil)
		require.Error(t, err)
		require.ErrorContains(t, start(t, target), "has not finished")
		require.NoError(t, os.Remove(target.Dir.Mailbox()))

		storetest.Must(source.RestoreInPlace(ctx))(t) // So that the next backup differs.
		_, err = target.Restore(ctx, older(), true, nil)
		require.ErrorContains(t, err, "newer schema", "another backup is not taken for the one that was loaded")
		storetest.Must(target.Restore(ctx, path, replace, nil))(t)
		require.NoError(t, start(t, target))
	}
}

func TestDatabaseTakenOutOfAnArchiveByHandIsBarred(t *testing.T) {
	t.Parallel()
	site := backup.Site{Dir: datadir.Dir(t.TempDir())}
	for _, e := range entries(t, take(t, newSite(t, storetest.SQLite))) {
		require.NoError(t, os.WriteFile(filepath.Join(string(site.Dir), e.Name), e.content, 0o600))
	}
	require.ErrorIs(t, start(t, site), store.ErrBarred)
	storetest.Must(site.RestoreInPlace(t.Context()))(t)
	require.NoError(t, start(t, site))
}

func TestPersonalTokenThatWasRevokedAfterTheBackupDoesNotComeBack(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		site, ctx := newSite(t, database), t.Context()
		var kept string
		var laptop domain.IssuedToken
		require.NoError(t, site.Stopped(ctx, func(records *store.Maintenance) (err error) {
			kept = storetest.Must(keys.EnsureOwnerToken(ctx, site.Dir, records.Store))(t)
			owner := storetest.Must(records.Caller(ctx, kept))(t)
			return records.Update(ctx, func(tx *store.Tx) (err error) {
				laptop, err = tx.IssueToken(ctx, owner.Actor(), domain.Token{Owner: owner.Owner, Name: "laptop", Role: domain.TokenPersonal})
				return err
			})
		}))
		storetest.Must(site.Restore(ctx, take(t, site), true, nil))(t)

		require.NoError(t, site.Stopped(ctx, func(records *store.Maintenance) error {
			_, err := records.Caller(ctx, laptop.Secret)
			assert.Equal(t, domain.CodeNotFound, domain.CodeOf(err))
			_, err = records.Caller(ctx, kept)
			return err
		}))
	})
}

func TestNobodyElseGetsInAfterARestoreUntilTheyAreReadmitted(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		site, ctx := newSite(t, database), t.Context()
		update := func(change func(*store.Tx) error) error {
			return site.Running(ctx, func(records *store.Maintenance) error { return records.Update(ctx, change) })
		}
		identity := domain.Identity{Issuer: "https://id.example.org", Subject: "1", Email: "sso@example.org"}
		var tenant domain.TenantID
		var former domain.IssuedToken
		require.NoError(t, site.Stopped(ctx, func(records *store.Maintenance) error {
			first := storetest.Must(records.FirstOwner(ctx))(t)
			require.NoError(t, records.SetServerRules(ctx, first.TenantID, domain.Rules{}))
			return records.Update(ctx, func(tx *store.Tx) (err error) {
				tenant = storetest.Must(tx.AddTenant(ctx, domain.Operator, first.TenantID, "acme"))(t)
				storetest.Must(tx.AddPerson(ctx, domain.Operator, domain.Person{TenantID: tenant, Name: "sso", Email: identity.Email, Role: domain.RoleOwner}))(t)
				admin := storetest.Must(tx.AddPerson(ctx, domain.Operator, domain.Person{TenantID: tenant, Name: "owner", Role: domain.RoleAdmin}))(t)
				former, err = tx.IssueToken(ctx, domain.Operator, domain.Token{Owner: domain.Owner{TenantID: tenant, PersonID: admin}, Name: "laptop", Role: domain.TokenPersonal})
				return err
			})
		}))
		signIn := func() error {
			return update(func(tx *store.Tx) error { _, err := tx.Identify(ctx, tenant, identity); return err })
		}
		use := func(secret string) error {
			return update(func(tx *store.Tx) error { _, err := tx.Caller(ctx, secret); return err })
		}
		readmit := func(name domain.PersonID) (back domain.NewPerson, err error) {
			err = update(func(tx *store.Tx) error { back, err = tx.Readmit(ctx, "Acme", name); return err })
			return back, err
		}
		require.NoError(t, errors.Join(signIn(), use(former.Secret)))

		assert.Equal(t, 2, storetest.Must(site.Restore(ctx, take(t, site), true, nil))(t).People)
		assert.Equal(t, domain.CodeForbidden, domain.CodeOf(signIn()))
		assert.Equal(t, domain.CodeNotFound, domain.CodeOf(use(former.Secret)))

		require.NoError(t, use(storetest.Must(readmit("owner"))(t).Token))
		assert.Equal(t, domain.CodeNotFound, domain.CodeOf(use(former.Secret)), "it may have been revoked after the backup")
		assert.Equal(t, domain.CodeForbidden, domain.CodeOf(signIn()))
		assert.Empty(t, storetest.Must(readmit("sso"))(t).Token)
		require.NoError(t, signIn())
		_, err := readmit("owner")
		assert.Equal(t, domain.CodeWrongState, domain.CodeOf(err))
	})
}

func TestBackupHoldsTheConfigThatTheServerFoundInItsWorkingFolder(t *testing.T) {
	t.Parallel()
	site, project, restored := newSite(t, storetest.SQLite), datadir.Dir(t.TempDir()), backup.Site{Dir: datadir.Dir(t.TempDir())}
	require.NoError(t, datadir.Write(project.Config(), []byte("assurance: {max_recipients: 1}")))
	require.NoError(t, datadir.Write(site.Dir.ConfigPath(), []byte(project.Config())))
	storetest.Must(restored.Restore(t.Context(), take(t, site), false, nil))(t)
	assert.Equal(t, read(t, project.Config()), read(t, restored.Dir.Config()))
}
