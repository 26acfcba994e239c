package store_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/runstate"
	"github.com/countersign/countersign/internal/store"
	"github.com/countersign/countersign/internal/testing/storetest"
)

func restore(t *testing.T, f *storetest.Fixture) (held store.Restored) {
	t.Helper()
	require.NoError(t, f.Store.Update(t.Context(), func(tx *store.Tx) (err error) {
		held, err = tx.Restore(t.Context(), "in a test")
		return err
	}))
	return held
}

func TestRestoreReachesEveryTenant(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		f, ctx := storetest.NewFixture(t, database, storetest.External), t.Context()
		bo := f.NewPerson(f.NewTenant("other"), "bo", domain.RoleOwner)
		viewer, theirs := f.NewPerson(bo.Owner.TenantID, "vi", domain.RoleViewer), f.Start(bo, storetest.External)
		approved := theirs.Approve(theirs.Propose())
		_, agent := f.NewCaller(bo.Owner, domain.TokenAgent)
		require.NoError(t, f.Store.Update(ctx, func(tx *store.Tx) error {
			_, err := tx.AddGrant(ctx, domain.Grant{Owner: bo.Owner, Status: domain.GrantActive, ExpiresAt: theirs.Run().Deadline, CreatedAt: theirs.Run().CreatedAt})
			return err
		}))
		before := theirs.Due().Version

		assert.Equal(t, store.Restored{Runs: 2, Unsearchable: 1, Grants: 1, Tokens: 1}, restore(t, f))
		assert.Equal(t, store.Restored{Runs: 2, Unsearchable: 1}, restore(t, f))
		assert.Equal(t, domain.PauseRestored, theirs.Run().Reason)
		assert.Nil(t, theirs.Proposal(approved).Decision)
		assert.Empty(t, theirs.Due().Tasks)
		assert.Greater(t, theirs.Due().Version, before+1_000_000_000, "above whatever its workflow has seen since the backup")
		_, err := f.Store.Caller(ctx, agent)
		assert.Equal(t, domain.CodeNotFound, domain.CodeOf(err))
		var trail []domain.ChangeType
		for _, change := range storetest.Must(f.Store.Trail(ctx, viewer, domain.PageRequest{}))(t).Items {
			trail = append(trail, change.Type)
		}
		assert.Equal(t, []domain.ChangeType{domain.ChangeType("grant.suspended"), domain.ChangeType("token.suspended"), domain.ChangeType("records.restored"), domain.ChangeType("records.restored")}, trail[len(trail)-4:])
	})
}

func TestRestoreWithdrawsEachYesOfAQuorum(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		f := storetest.NewFixture(t, database, storetest.External)
		f.SetRules(domain.Rules{Approvals: []domain.ApprovalRule{{Approvers: domain.Approvers{Count: 2}}}})
		second := f.NewPerson(f.Caller.Owner.TenantID, "bo", domain.RoleApprover).ActorFor(f.Caller.Owner)
		call, work := f.Submit(domain.StepAssurance, domain.ToolMailSend, `{}`), f.Acquire(domain.StepAssurance)
		f.Change(func(tx *store.RunTx) error {
			verdict := domain.Verdict{ID: "vrd_1", Result: domain.Pass, Revision: 1, PolicyVersion: tx.Policy.Version, Quorum: domain.Quorum{tx.Policy.Approvals[0].Approvers}}
			return tx.Propose(work.Lease, runstate.Candidate{Action: domain.Action{Tool: domain.ToolMailSend, Arguments: work.Call.Arguments}, Verdict: verdict})
		})
		id := f.Approve(f.Call(call).ProposalID)
		require.Len(t, f.Proposal(id).Approvals, 1)

		restore(t, f)
		f.Change(func(tx *store.RunTx) error {
			return tx.Approve(second, f.Load(tx, id), domain.ApproveRequest{Digest: f.Load(tx, id).Digest, DespiteRestore: true})
		})
		assert.Equal(t, domain.ProposalPending, f.Proposal(id).Status)
		assert.Equal(t, 2, storetest.Must(f.Store.InboxCount(t.Context(), f.Caller.Person))(t), "the pause, and the owner's yes once more")
	})
}

func TestRestoreNeverRepeatsAClaimedAction(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		f := storetest.NewFixture(t, database, storetest.External)
		call, work := f.Submit(domain.StepAssurance, domain.ToolMailSend, `{}`), f.Acquire(domain.StepAssurance)
		f.Change(func(tx *store.RunTx) error {
			verdict := domain.Verdict{ID: "vrd_1", Result: domain.Pass, Revision: 1, PolicyVersion: tx.Policy.Version}
			return tx.Propose(work.Lease, runstate.Candidate{Verdict: verdict,
				Action: domain.Action{Tool: domain.ToolMailSend, Arguments: work.Call.Arguments, Recovery: domain.RecoverByRepeating}})
		})
		id := f.Approve(f.Call(call).ProposalID)
		f.Claim()

		restore(t, f)
		due := f.Change(func(tx *store.RunTx) error { return tx.Resume(f.Caller.Actor(), domain.ResumeRequest{}) })
		assert.Equal(t, domain.ProposalUnknown, f.Proposal(id).Status)
		assert.Equal(t, domain.CallUnknown, f.Call(call).Status)
		assert.Empty(t, due.Tasks)
		assert.Len(t, due.Timers, 1, "only the deadline")
	})
}

func TestRestoreEndsEachGrantWhoseLimitMayHaveBeenUsedUp(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		f, ctx := storetest.NewFixture(t, database, storetest.External), t.Context()
		money := domain.MoneyLimits{Amount: "cents", MaxAmount: 5, MaxTotal: 50}
		want := map[domain.GrantID]domain.GrantStatus{}
		for _, c := range []struct {
			terms         domain.GrantTerms
			uses          int
			before, after domain.GrantStatus
		}{
			{domain.GrantTerms{}, 3, domain.GrantActive, domain.GrantSuspended},
			{domain.GrantTerms{MaxUses: 10}, 3, domain.GrantActive, domain.GrantVoid},
			{domain.GrantTerms{MaxUses: 10}, 3, domain.GrantSuspended, domain.GrantVoid},
			{domain.GrantTerms{MaxUses: 10}, 10, domain.GrantActive, domain.GrantSpent},
			{domain.GrantTerms{MoneyLimits: money}, 0, domain.GrantActive, domain.GrantVoid},
		} {
			require.NoError(t, f.Store.Update(ctx, func(tx *store.Tx) error {
				id, err := tx.AddGrant(ctx, domain.Grant{Owner: f.Caller.Owner, GrantTerms: c.terms, Uses: c.uses, Status: c.before, ExpiresAt: f.Run().Deadline, CreatedAt: f.Run().CreatedAt})
				want[id] = c.after
				return err
			}))
		}

		assert.Equal(t, store.Restored{Runs: 1, Grants: 1, EndedGrants: 3}, restore(t, f))
		for id, status := range want {
			assert.Equal(t, status, storetest.Must(f.Store.Grant(ctx, f.Caller.Owner, id))(t).Status)
			err := f.Store.Update(ctx, func(tx *store.Tx) error { return tx.ReinstateGrant(ctx, f.Caller, id, nil) })
			assert.Equal(t, status == domain.GrantSuspended, err == nil, "reinstating a grant that is %s: %v", status, err)
		}
	})
}

func TestNewProposalThatMayRepeatAForgottenActionNeedsADeliberateYes(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		f := storetest.NewFixture(t, database, storetest.External)
		restore(t, f)
		f.Change(func(tx *store.RunTx) error { return tx.Resume(f.Caller.Actor(), domain.ResumeRequest{}) })
		call, work := f.Submit(domain.StepAssurance, domain.ToolMailSend, `{}`), f.Acquire(domain.StepAssurance)
		f.Change(func(tx *store.RunTx) error {
			return tx.Propose(work.Lease, runstate.Candidate{Gap: storetest.Must(tx.RestoreGap(t.Context()))(t),
				Action:  domain.Action{Tool: domain.ToolMailSend, Arguments: work.Call.Arguments},
				Verdict: domain.Verdict{ID: "vrd_1", Result: domain.Pass, Revision: 1, PolicyVersion: tx.Policy.Version}})
		})
		id := f.Call(call).ProposalID
		approve := func(despite bool) error {
			_, err := f.Store.UpdateRun(t.Context(), f.RunID, func(tx *store.RunTx) error {
				return tx.Approve(f.Caller.Actor(), f.Load(tx, id), domain.ApproveRequest{Digest: f.Load(tx, id).Digest, DespiteRestore: despite})
			})
			return err
		}
		assert.Equal(t, domain.CodeRestored, domain.CodeOf(approve(false)))
		require.NoError(t, approve(true))
	})
}
