package cli

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/testing/contracttest"
)

func TestEverySettingHasAFlag(t *testing.T) {
	t.Parallel()
	contracttest.Each(t, nil, func(t *testing.T, s contracttest.Setting) {
		file := filepath.Join(t.TempDir(), "value")
		require.NoError(t, os.WriteFile(file, []byte(s.Text), 0o600))
		var given domain.Defaults
		var results []domain.Defaults
		flags := pflag.NewFlagSet("", pflag.ContinueOnError)
		addContractFlags(flags, &given)
		flags.VisitAll(func(flag *pflag.Flag) {
			for _, typed := range []string{s.Text, file} {
				if given = (domain.Defaults{}); flag.Value.Set(typed) == nil {
					results = append(results, given)
				}
			}
		})
		assert.True(t, slices.ContainsFunc(results, func(d domain.Defaults) bool { return reflect.DeepEqual(d, s.Sample) }), "addContractFlags needs a flag for it")
	})
}
