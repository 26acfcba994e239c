package main

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/internal/ops/datadir"
)

func TestStartInAnotherFolderDoesNotDropTheConfig(t *testing.T) {
	dir, project := datadir.Dir(t.TempDir()), datadir.Dir(t.TempDir())
	start := func(folder, flag string) error {
		t.Chdir(folder)
		o := options{dir: dir, configFile: flag}
		if _, err := o.loadConfig(); err != nil {
			return err
		}
		return o.rememberConfig(t.Context())
	}
	require.NoError(t, datadir.Write(project.Config(), []byte("assurance: {allowed_domains: [example.org]}")))
	require.NoError(t, start(string(project), ""))
	require.ErrorContains(t, start(t.TempDir(), ""), "give --config")
	assert.NoError(t, start(t.TempDir(), project.Config()))

	require.NoError(t, start(string(project), ""))
	require.NoError(t, os.Remove(project.Config()))
	assert.NoError(t, start(t.TempDir(), ""), "the owner has deleted it")
}
