package domain_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
)

func TestDurationsRoundTrip(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]time.Duration{
		`"90s"`: 90 * time.Second, `"24h"`: domain.Day, `"7d"`: 7 * domain.Day, `"1D 12h"`: 36 * time.Hour, `"366d"`: domain.MaxDuration,
	} {
		var read, again domain.Duration
		require.NoError(t, json.Unmarshal([]byte(text), &read))
		written, err := json.Marshal(read)
		require.NoError(t, err)
		require.NoError(t, json.Unmarshal(written, &again))
		assert.Equal(t, want, time.Duration(again), text)
	}
}

func TestBadDurationsAreRefused(t *testing.T) {
	t.Parallel()
	for _, text := range []string{`""`, `"0s"`, `"-1h"`, `"7"`, `7`, `"1.5d"`, `"1d-1h"`, `"366d1s"`, `"9999999999999d"`, `"soon"`} {
		assert.Error(t, json.Unmarshal([]byte(text), new(domain.Duration)), text)
	}
}
