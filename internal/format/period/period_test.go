package period_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/internal/format/period"
)

func nowIn(t *testing.T, name string) time.Time {
	zone, err := period.Zone(name)
	require.NoError(t, err)
	return time.Date(2026, 3, 29, 23, 30, 0, 0, time.UTC).In(zone)
}

func TestDateCoversAllThatItNames(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		zone, from string
		length     time.Duration
		spellings  []string
	}{
		{"", "2026-03-01T00:00:00Z", 24 * time.Hour, []string{"2026-03-01", " 2026-3-1\n", "2026/03/01", "2026.03.01", "20260301", "1.3.2026", "1 mar 2026",
			"1st March, 2026", "March 1, 2026", "01-Mar-2026", "２０２６－０３－０１", "2026–03–01", "1\u00a0Mar\u00a02026"}},
		{"utc", "2026-02-01T00:00:00Z", 28 * 24 * time.Hour, []string{"2026-02", "feb 2026", "February 2026"}},
		{"+05:30", "2025-12-31T18:30:00Z", 365 * 24 * time.Hour, []string{"2026"}},
		{"Europe/Paris", "2026-03-28T23:00:00Z", 23 * time.Hour, []string{"2026-03-29", "Yesterday"}},
		{"Europe/Paris", "2026-03-29T22:00:00Z", 24 * time.Hour, []string{"today"}},
		{"America/Santiago", "2026-09-06T04:00:00Z", 23 * time.Hour, []string{"2026-09-06"}},
		{"Europe/Paris", "2026-03-01T13:30:00Z", time.Minute, []string{"2026-03-01 14:30", "2026-03-01t14:30", "2026-03-01T13:30Z"}},
		{"Europe/Paris", "2026-03-01T13:30:05Z", time.Second, []string{"2026-03-01 14:30:05", "2026-03-01T08:30:05-05:00"}},
		{"", "2026-03-01T13:30:05.25Z", time.Microsecond, []string{"2026-03-01T13:30:05.250000Z"}},
	} {
		for _, typed := range tc.spellings {
			got, err := period.Parse(typed, typed, nowIn(t, tc.zone))
			require.NoError(t, err)
			assert.Equal(t, tc.from, got.From.Format(time.RFC3339Nano), typed)
			assert.Equal(t, tc.length, got.Before.Sub(got.From), typed)
		}
	}
}

func TestBadDateNamesItsCause(t *testing.T) {
	t.Parallel()
	for typed, want := range map[string]string{
		"01/02/2026": "day first in some countries", "1-2-26": "day first in some countries", "2026-02-30": "not a real date",
		"last week": "not a real date", "0001-01-01": "from 1970", "2026-01-31": "is before from",
	} {
		_, err := period.Parse("2026-02-01", typed, nowIn(t, ""))
		assert.ErrorContains(t, err, "to: ", typed)
		assert.ErrorContains(t, err, want, typed)
	}
	for _, typed := range []string{"Mars/Olympus", "Local", "../zone"} {
		_, err := period.Zone(typed)
		assert.ErrorContains(t, err, "is not a time zone", typed)
	}
}
