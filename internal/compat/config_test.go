package compat_test

import (
	"bytes"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/internal/compat"
	"github.com/countersign/countersign/internal/config"
)

func keysOf[Settings any](settings Settings) (listing []byte, unset []string) {
	var all []string
	for key, isSet := range compat.ConfigKeys(settings) {
		if all = append(all, key); !isSet {
			unset = append(unset, key)
		}
	}
	return compat.Listing(all), unset
}

func loads(frozen, _ []byte) ([]string, error) {
	_, err := config.Parse(bytes.NewReader(frozen))
	return nil, err
}

func TestReleasedConfigStillLoads(t *testing.T) {
	t.Parallel()
	sample, err := os.ReadFile("testdata/countersign.yaml")
	require.NoError(t, err)
	settings, err := config.Parse(bytes.NewReader(sample))
	require.NoError(t, err)
	keys, unset := keysOf(settings)
	require.Empty(t, unset, "use every key in testdata/countersign.yaml, which the next release freezes")
	compat.Keep(t, "config-keys.txt", keys, compat.LinesLost)
	compat.Keep(t, "countersign.yaml", sample, loads)
}

func TestALostConfigKeyIsNoticed(t *testing.T) {
	t.Parallel()
	type hook struct {
		Address string `yaml:"url"`
	}
	type renamed struct {
		Address string `yaml:"address"`
	}
	frozen, unset := keysOf(struct{ Hooks []hook }{[]hook{{}}})
	today, _ := keysOf(struct{ Hooks []renamed }{})
	assert.Equal(t, []string{"hooks[].url"}, unset)
	assert.Equal(t, []string{"gone or changed: hooks[].url"}, lost(t, frozen, today))
	_, err := loads([]byte("hooks: []"), nil)
	assert.ErrorContains(t, err, "hooks")
}
