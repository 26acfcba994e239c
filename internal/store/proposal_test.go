package store_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/store"
	"github.com/countersign/countersign/internal/testing/storetest"
)

func TestWarningsFollowTheOwnersOtherRunsOnly(t *testing.T) {
	each(t, func(t *testing.T, f *storetest.Fixture) {
		earlier := f.Approve(f.Propose())
		colleague, _ := strangers(f)
		theirs := f.Start(colleague, storetest.External)
		assert.Empty(t, theirs.Proposal(theirs.Propose()).Warnings)

		repeat := f.Start(f.Caller, storetest.External).Propose()
		warnings := f.Proposal(repeat).Warnings
		require.Len(t, warnings, 1)
		assert.Equal(t, earlier, warnings[0].ProposalID)

		f.Report(f.Claim(), domain.Errorf(domain.CodeOutcomeUnknown, "no reply"))
		warnings = f.Proposal(repeat).Warnings
		require.Len(t, warnings, 2)
		assert.Equal(t, []domain.WarningCode{domain.WarnUnknownOutcome, domain.WarnDuplicate}, []domain.WarningCode{warnings[0].Code, warnings[1].Code})
	})
}

func TestLateReceiptReachesAProposalThatWasClosed(t *testing.T) {
	each(t, func(t *testing.T, f *storetest.Fixture) {
		id := f.Approve(f.Propose())
		work := f.Claim()
		f.Change(func(tx *store.RunTx) error {
			tx.Acquire(work.Lease.Step)
			return tx.Settle(f.Caller.Actor(), f.Load(tx, id), domain.SettleRequest{Outcome: domain.ProposalFailed})
		})
		f.Cancel()
		f.Report(work, nil)
		assert.Equal(t, "sent-1", f.Proposal(id).Receipt.MessageID)
		assert.Equal(t, domain.CallDone, f.Call(work.Call.ID).Status)
	})
}
