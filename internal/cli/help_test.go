package cli

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEachHelpIsForACommand(t *testing.T) {
	root := NewRoot(nil)
	for path := range helps {
		command, _, err := root.Find(strings.Fields(path))
		require.NoError(t, err)
		assert.Equal(t, "countersign "+path, command.CommandPath())
	}
}

func TestHelpHasTopics(t *testing.T) {
	var help strings.Builder
	root := NewRoot(nil)
	root.SetOut(&help)
	root.SetArgs([]string{"help", "environment"})
	require.NoError(t, root.Execute())
	assert.Regexp(t, `COUNTERSIGN_DATA_DIR +--data-dir\n`, help.String())
}
