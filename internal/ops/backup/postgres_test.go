package backup

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPasswordStaysOffTheCommandLine(t *testing.T) {
	t.Parallel()
	for given, want := range map[string]string{
		"postgres://ada:p%40ss@127.0.0.1:5433/records?sslmode=disable":                "postgres://ada@127.0.0.1:5433/records?sslmode=disable",
		"postgresql://127.0.0.1/records?password=p%40ss&user=ada+l&search_path=other": "postgresql://127.0.0.1/records?user=ada%20l",
	} {
		address, password, err := forLibpq(given)
		require.NoError(t, err)
		assert.Equal(t, want, address)
		assert.Equal(t, "p@ss", password)
	}
	_, _, err := forLibpq("host=127.0.0.1 password=p@ss")
	assert.ErrorContains(t, err, "must begin with postgres://")
}
