package datadir_test

import (
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/internal/ops/datadir"
)

func TestOnlyProcessesThatShareAFolderRunTogether(t *testing.T) {
	t.Parallel()
	type use func(datadir.Dir) (func() error, error)
	for name, c := range map[string]struct {
		first, second use
		want          error
	}{
		"both alone":   {datadir.Dir.Lock, datadir.Dir.Lock, datadir.ErrInUse},
		"first alone":  {datadir.Dir.Lock, datadir.Dir.Share, datadir.ErrInUse},
		"second alone": {datadir.Dir.Share, datadir.Dir.Lock, datadir.ErrInUse},
		"both sharing": {datadir.Dir.Share, datadir.Dir.Share, nil},
	} {
		dir := datadir.Dir(t.TempDir())
		unlock, err := c.first(dir)
		require.NoError(t, err, name)
		_, err = c.second(dir)
		assert.ErrorIs(t, err, c.want, name)
		require.NoError(t, unlock())
		_, err = c.second(dir)
		assert.NoError(t, err, name)
	}
}

func TestRecordedAddressPassesToAServerThatStillRuns(t *testing.T) {
	t.Parallel()
	dir := datadir.Dir(t.TempDir())
	recorded := func() string {
		address, _ := os.ReadFile(dir.ServerURL())
		return string(address)
	}
	withdraw := map[string]func() error{}
	for _, address := range []string{"first", "second", "third"} {
		var err error
		withdraw[address], err = dir.Advertise(address)
		require.NoError(t, err)
	}
	require.NoError(t, withdraw["second"]())
	assert.Equal(t, "first\n", recorded())
	require.NoError(t, withdraw["first"]())
	require.Eventually(t, func() bool { return recorded() == "third\n" }, time.Minute, 10*time.Millisecond)
	assert.True(t, dir.Advertised())
	require.NoError(t, withdraw["third"]())
	assert.False(t, dir.Advertised())
	assert.NoFileExists(t, dir.ServerURL())
}
