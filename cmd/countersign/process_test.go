package main

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/internal/ops/datadir"
)

func TestProcessRemovesTheCopyThatAKilledBackupLeft(t *testing.T) {
	t.Parallel()
	p := &process{options: options{dir: datadir.Dir(t.TempDir())}}
	left := filepath.Join(string(p.dir), ".backup-123")
	require.NoError(t, os.Mkdir(left, 0o700))
	require.NoError(t, p.start(t.Context(), p.lockDir))
	require.Eventually(t, func() bool { return existing(left) == "" }, time.Minute, 10*time.Millisecond)
	require.NoError(t, p.close())
}
