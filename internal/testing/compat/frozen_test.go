package compat_test

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/testing/compat"
)

// A release's files stand for what users already have, so recording them again would prove nothing.
func TestFrozenFilesAreNeverChanged(t *testing.T) {
	t.Parallel()
	releases := os.DirFS("../../../releases")
	frozen, err := fs.ReadFile(releases, "checksums.txt")
	require.NoError(t, err)
	var today []string
	require.NoError(t, fs.WalkDir(releases, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || !strings.HasPrefix(name, "v") || strings.HasPrefix(entry.Name(), ".") {
			return err
		}
		content, err := fs.ReadFile(releases, name)
		today = append(today, fmt.Sprintf("%x  %s", sha256.Sum256(content), name))
		return err
	}))
	assert.ElementsMatch(t, strings.Split(strings.TrimSpace(string(frozen)), "\n"), today, "put the release's files back, and change the code")
}

func hashes(t *testing.T, folder fs.FS) []byte {
	names, err := fs.Glob(folder, "*.sql")
	require.NoError(t, err)
	require.NotEmpty(t, names)
	var facts []string
	for _, name := range names {
		text, err := fs.ReadFile(folder, name)
		require.NoError(t, err)
		facts = append(facts, name+" "+string(domain.DigestOf(text)))
	}
	return compat.Listing(facts)
}

// lost returns what a listing has lost.
func lost(t *testing.T, frozen, today []byte) []string {
	lines, err := compat.LinesLost(frozen, today)
	require.NoError(t, err)
	return lines
}

// A database that has run a migration never runs it again, so a change belongs in a new file. No declaration allows an edit.
func TestReleasedMigrationsAreUnchanged(t *testing.T) {
	t.Parallel()
	today := hashes(t, os.DirFS("../../store/migrations"))
	compat.Freeze(t, "migrations.txt", today)
	compat.Each(t, func(t *testing.T, release compat.Release) {
		assert.Empty(t, lost(t, release.Read(t, "migrations.txt"), today))
	})
}

func TestAnEditedMigrationIsNoticed(t *testing.T) {
	t.Parallel()
	first, edited := &fstest.MapFile{Data: []byte("CREATE TABLE a")}, &fstest.MapFile{Data: []byte("CREATE TABLE b")}
	frozen := hashes(t, fstest.MapFS{"1.sql": first})
	assert.Len(t, lost(t, frozen, hashes(t, fstest.MapFS{"1.sql": edited})), 1)
	assert.Empty(t, lost(t, frozen, hashes(t, fstest.MapFS{"1.sql": first, "2.sql": edited})))
}
