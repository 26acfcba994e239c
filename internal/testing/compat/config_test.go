package compat_test

import (
	"bytes"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/internal/config"
	"github.com/countersign/countersign/internal/testing/compat"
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

// load reads a released config as a user would have it after the upgrade: without the keys that are declared broken.
func load(frozen []byte, declared compat.Declared) error {
	var document any
	if err := yaml.Unmarshal(frozen, &document); err != nil {
		return err
	}
	if dropKeys(document, "", declared) {
		var err error
		if frozen, err = yaml.Marshal(document); err != nil {
			return err
		}
	}
	_, err := config.Parse(bytes.NewReader(frozen))
	return err
}

func dropKeys(value any, path string, declared compat.Declared) (dropped bool) {
	switch value := value.(type) {
	case []any:
		for _, member := range value {
			dropped = dropKeys(member, path+"[]", declared) || dropped
		}
	case map[string]any:
		for name, member := range value {
			key := strings.TrimPrefix(path+"."+name, ".")
			if slices.Contains(declared, key) {
				delete(value, name)
				dropped = true
			}
			// The name is either a key, or one that the user chose for a member of a map.
			dropped = dropKeys(member, key, declared) || dropped
			dropped = dropKeys(member, path+"[]", declared) || dropped
		}
	}
	return dropped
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
	compat.Freeze(t, "countersign.yaml", sample)
	compat.Each(t, func(t *testing.T, release compat.Release) {
		assert.NoError(t, load(release.Read(t, "countersign.yaml"), release.Declared(t)))
	})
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
	assert.Equal(t, []string{"hooks[].url: is gone or changed"}, lost(t, frozen, today))
	released := []byte("assurance: {rules: [{name: short, require: 'true', colour: red}]}")
	assert.ErrorContains(t, load(released, compat.Declared{"colour"}), "colour")
	assert.NoError(t, load(released, compat.Declared{"assurance.rules[].colour"}))
}
