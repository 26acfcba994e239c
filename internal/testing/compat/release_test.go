package compat_test

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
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
