package store_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/store"
	"github.com/countersign/countersign/internal/testing/storetest"
)

func TestAChangeReadsOnlyTheFirstOfTheCallsThatWait(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		f := storetest.NewFixture(t, database, domain.RunRequest{Driver: domain.DriverExternal})
		ids := make([]domain.ProposalID, 30)
		for i := range ids {
			ids[i] = f.Propose()
		}
		// The last is approved first, so it goes at once. The others then go in the order in which they were proposed.
		for i := 19; i >= 0; i-- {
			f.Approve(ids[i])
		}
		f.Change(func(tx *store.RunTx) error {
			assert.Len(t, tx.Calls, 3, "the one with a step, the first that is approved and the first that is pending")
			return nil
		})
		for _, next := range append([]domain.ProposalID{ids[19]}, ids[:9]...) {
			work := f.Claim()
			require.Equal(t, next, work.Proposal.ID)
			f.Report(work, nil)
		}

		f.Cancel()

		for _, id := range append(ids[9:19:19], ids[20:]...) {
			proposal := f.Proposal(id)
			assert.Equal(t, domain.ProposalVoid, proposal.Status)
			assert.Equal(t, domain.CallDenied, f.Call(proposal.CallID).Status)
		}
		assert.Empty(t, f.Run().Progress.Queues)
	})
}
