package store_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/store"
	"github.com/countersign/countersign/internal/testing/storetest"
)

func TestCensusCountsWhatIsOpenAndWhatIsLate(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		f := storetest.NewFixture(t, database, storetest.External)
		f.Start(f.Caller, storetest.External).Cancel()
		f.Approve(f.Propose())
		f.Report(f.Claim(), domain.Errorf(domain.CodeOutcomeUnknown, "cut off"))
		f.Pause()
		census := storetest.Must(f.Store.Census(t.Context()))(t)
		assert.Equal(t, map[domain.ProposalStatus]int{"pending": 0, "approved": 0, "executing": 0, "unknown": 1}, census.Proposals)
		assert.Equal(t, 1, census.Runs[store.RunGroup{Status: domain.RunPaused, Reason: domain.PauseOwner}])
		assert.NotContains(t, census.Runs, store.RunGroup{Status: domain.RunCancelled})

		require.NoError(t, f.Place.Exec(t.Context(), "UPDATE runs SET wake_at = NULL, wake_pending = FALSE"))
		census = storetest.Must(f.Store.Census(t.Context()))(t)
		assert.Zero(t, census.Overdue)
		assert.Zero(t, census.ToWake)
		require.NoError(t, f.Place.Exec(t.Context(), "UPDATE runs SET wake_at = 1, wake_pending = TRUE"))
		census = storetest.Must(f.Store.Census(t.Context()))(t)
		assert.Greater(t, census.Overdue, time.Hour)
		assert.Equal(t, 2, census.ToWake)
	})
}
