package store_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/testing/storetest"
)

func TestUsageAddsUpStoredReportsOfEndedRuns(t *testing.T) {
	each(t, func(t *testing.T, f *storetest.Fixture) {
		ctx := t.Context()
		var last *storetest.Fixture
		for _, version := range []int{2, 1, 2} {
			last = f.Start(f.Caller, domain.RunRequest{Driver: domain.DriverExternal, Profile: "billing", ProfileVersion: version})
			last.Reject(last.Propose())
			last.Cancel()
		}
		assert.True(t, storetest.Must(f.Store.Summarize(ctx, 2))(t))
		assert.False(t, storetest.Must(f.Store.Summarize(ctx, 2))(t))
		report := storetest.Must(f.Store.Report(ctx, last.RunID))(t)

		require.NoError(t, f.Place.Exec(ctx, "DELETE FROM events"))
		assert.Equal(t, report, storetest.Must(f.Store.KeptReport(ctx, last.RunID))(t), "it reads no ledger")
		usages := func(profile string, ended domain.Period) []domain.ProfileUsage {
			return storetest.Must(f.Store.ProfileUsages(ctx, f.Caller.Owner, profile, ended))(t)
		}
		all := usages("", domain.Period{})
		require.Len(t, all, 2, "the run with no profile is open")
		assert.Equal(t, domain.ProfileUsage{Profile: domain.ProfileVersion{Name: "billing", Version: 2}, Runs: 2, EvidenceComplete: 2,
			Calls: domain.CallsReport{Made: 2}, Proposals: domain.ProposalsReport{Made: 2, Rejected: 2}, Time: all[1].Time}, all[1])

		require.NoError(t, f.Place.Exec(ctx, "UPDATE run_reports SET ended_at = 1 WHERE profile_version = 1"))
		assert.Equal(t, all[1:], usages("billing", domain.Period{From: time.UnixMicro(2)}))
		assert.Equal(t, all[:1], usages("billing", domain.Period{Before: time.UnixMicro(2)}))
		assert.Empty(t, usages("other", domain.Period{}))
	})
}
