package datadir_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/internal/ops/datadir"
)

func TestCopyThatAKilledBackupLeftIsRemovedButNotOneInUse(t *testing.T) {
	t.Parallel()
	dir := datadir.Dir(t.TempDir())
	inUse, remove, err := dir.Scratch(t.Context())
	require.NoError(t, err)
	left := filepath.Join(string(dir), ".backup-123")
	require.NoError(t, os.Mkdir(left, 0o700))
	require.NoError(t, os.Mkdir(dir.Mailbox(), 0o700))
	require.NoError(t, dir.ClearScratch())
	assert.DirExists(t, string(inUse))

	require.NoError(t, remove())
	assert.NoDirExists(t, string(inUse))
	require.NoError(t, dir.ClearScratch())
	assert.NoDirExists(t, left)
	assert.DirExists(t, dir.Mailbox())
}
