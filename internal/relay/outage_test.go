package relay_test

import (
	"context"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/runstate"
	"github.com/countersign/countersign/internal/store"
	"github.com/countersign/countersign/internal/testing/brokertest"
	"github.com/countersign/countersign/internal/testing/fakegmail"
	"github.com/countersign/countersign/internal/testing/storetest"
)

// another returns a new run of the same owner's.
func (r *rig) another() *rig {
	other, tools := *r, *r.Rig
	tools.Fixture, other.Rig = r.Start(r.Caller, storetest.External), &tools
	return &other
}

func TestRunsThatSendAtOnceLoseTwoMailsToAnOutage(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		r := newRig(t, database)
		runs := []*rig{r}
		for range 11 {
			run := r.another()
			run.id, runs = run.Approve(run.Draft("")), append(runs, run)
		}
		r.gmail.Outage(fakegmail.Sends)
		var works []store.Work
		for _, run := range runs {
			works = append(works, run.Acquire(domain.StepRelay))
		}
		var senders sync.WaitGroup
		for _, work := range works {
			senders.Go(func() {
				_, err := r.relay.Act(t.Context(), work)
				assert.NoError(t, err)
			})
		}
		senders.Wait()
		var held []*rig
		var heldIDs []domain.RunID
		for _, run := range runs {
			if run.Run().Reason == domain.WaitHeld && run.status() == domain.ProposalApproved {
				held, heldIDs = append(held, run), append(heldIDs, run.RunID)
			}
		}
		require.Len(t, held, 10)
		require.Equal(t, 2, r.gmail.SendPosts())
		toWake := func() []domain.RunID { return storetest.Must(r.Store.RunsToWake(t.Context(), domain.Day))(t) }
		assert.Empty(t, toWake())

		r.gmail.Outage()
		for _, run := range held[:2] {
			run.Change(func(tx *store.RunTx) error {
				require.NoError(t, tx.LockHolds(t.Context()))
				return tx.Retry(r.Caller.Actor())
			})
		}
		require.NoError(t, held[0].act())
		assert.ElementsMatch(t, heldIDs[2:], toWake(), "the sweep must tell the others that the hold has ended")
		for _, run := range held[1:] {
			require.NoError(t, run.act())
		}
		assert.Len(t, r.gmail.Accepted(), 10)
		assert.Empty(t, toWake())
	})
}

func TestHoldIsOneOwnersAlone(t *testing.T) {
	t.Parallel()
	f := storetest.NewFixture(t, storetest.SQLite, storetest.External)
	for range runstate.UnknownsToHold {
		f.Approve(f.Propose())
		f.Report(f.Claim(), domain.Errorf(domain.CodeOutcomeUnknown, "no answer"))
	}
	colleague := f.Start(f.NewPerson(f.Caller.Owner.TenantID, "bo", domain.RoleOwner), storetest.External)
	for run, want := range map[*storetest.Fixture]domain.Reason{f: domain.WaitHeld, colleague: ""} {
		run.Approve(run.Propose())
		assert.Equal(t, want, run.Run().Reason)
	}
}

func TestMailThatGmailTookIsFoundAfterAnOutageOfAnyLength(t *testing.T) {
	t.Parallel()
	for _, part := range []fakegmail.Part{fakegmail.Reads, fakegmail.Tokens} {
		r := newRig(t, storetest.SQLite)
		r.gmail.ScriptSends(fakegmail.AcceptThen503())
		require.NoError(t, r.act())
		r.gmail.ExpireAccessTokens()
		r.gmail.Outage(part)
		for range 15 {
			require.Equal(t, domain.CodeUnavailable, domain.CodeOf(r.look()), part)
		}
		assert.Equal(t, "Gmail", r.Run().Delay.Service)

		r.gmail.Outage()
		require.NoError(t, r.look())
		assert.Equal(t, domain.ProposalExecuted, r.status())
		assert.Equal(t, 1, r.gmail.SendPosts())
	}
}

func TestReplyThatIsProposedAgainStillNoticesThatItsThreadMovedOn(t *testing.T) {
	t.Parallel()
	r := newRig(t, storetest.SQLite)
	r.gmail.ScriptSends(fakegmail.Fail(fakegmail.Failure{Status: 400, Reason: "invalidArgument"}))
	require.NoError(t, r.act())
	failed := r.Proposal(r.id)
	r.gmail.Deliver(brokertest.Incoming("later", "Never mind."), r.parent.ThreadID)

	again := r.another()
	again.Submit(domain.StepAssurance, failed.Tool, string(failed.Arguments))
	require.NoError(t, again.Attempt(domain.StepAssurance, func(ctx context.Context, tx *store.RunTx, work store.Work) (store.Rest, error) {
		work.Run.Contract.ProposesAgain = failed.ID
		return r.Broker.Begin(ctx, tx, work)
	}))
	again.id = again.Approve(storetest.Must(r.Store.Proposals(t.Context(), r.Caller, domain.ProposalFilter{RunID: again.RunID}, domain.PageRequest{}))(t).Items[0].ID)
	assert.Equal(t, failed.Action, again.Proposal(again.id).Action)
	assert.NotEqual(t, failed.Marker, again.Proposal(again.id).Marker, "a look could not tell the two apart")
	require.NoError(t, again.act())
	assert.Equal(t, domain.ProposalVoid, again.status())
	assert.Empty(t, r.gmail.Accepted())
}
