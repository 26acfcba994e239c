package datadir_test

import (
	"os"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/internal/ops/datadir"
)

func TestRacingStartsAgreeOnOnePrivateFile(t *testing.T) {
	t.Parallel()
	dir := datadir.Dir(t.TempDir())
	contents := make([]string, 8)
	var group sync.WaitGroup
	for i := range contents {
		group.Go(func() {
			content, err := datadir.ReadOrCreate(dir.SecretKey(), []byte(strconv.Itoa(i)))
			assert.NoError(t, err)
			contents[i] = string(content)
		})
	}
	group.Wait()
	assert.Len(t, slices.Compact(contents), 1)

	entries, err := os.ReadDir(string(dir))
	require.NoError(t, err)
	require.Len(t, entries, 1)
	info, err := entries[0].Info()
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), info.Mode())
}
