package script

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
)

// FuzzLibrary holds that each function that is cut out of a text is, alone, that same function.
func FuzzLibrary(f *testing.F) {
	for _, seed := range []string{"def a(x = 1):\n  \"\"\"Doc.\n\"\"\"\n  return [x,\n 2] # c\n\nB = {'é': -1}", "A = 1; B = (2,)\r\n", "def f(): pass\n", "A = \\\n 'x'"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, source string) {
		functions, err := CheckLibrary(domain.CleanText(source))
		if err != nil {
			require.Equal(t, domain.CodeInvalid, domain.CodeOf(err))
			return
		}
		for _, function := range functions {
			alone, err := CheckLibrary(function.Source)
			require.NoError(t, err, function.Source)
			require.Equal(t, []domain.Function{function}, alone)
		}
	})
}
