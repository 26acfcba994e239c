package relay_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/testing/brokertest"
	"github.com/countersign/countersign/internal/testing/storetest"
)

func TestClaimAbandonedBeforeTheRequestIsNeverSent(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		r := newRig(t, database)
		r.Claim()
		r.loseLease(t)
		r.drain(t)
		assert.Equal(t, domain.ProposalUnknown, r.status())
		assert.Zero(t, r.gmail.SendPosts())
	})
}

func TestReceiptIsKeptAfterALostLeaseAndACancel(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		r := newRig(t, database)
		ctx, interrupt := context.WithCancel(t.Context())
		require.NoError(t, r.actAround(ctx, r.gmail.HoldSendReply(), func() {
			r.loseLease(t)
			r.Cancel()
			interrupt()
		}))
		assert.Equal(t, domain.ReceiptResponse, r.Proposal(r.id).Receipt.Source)
		assert.Equal(t, []domain.RunID{r.RunID}, storetest.Must(r.Store.RunsToWake(t.Context(), 0))(t))
		assert.True(t, r.Due().Closed)
		assert.Equal(t, 1, r.gmail.SendPosts())
	})
}

func TestChangeBetweenPrepareAndClaimStopsTheSend(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		meanwhile func(*rig)
		want      domain.ProposalStatus
	}{
		"pause":         {(*rig).Pause, domain.ProposalApproved},
		"later attempt": {func(r *rig) { r.Acquire(domain.StepRelay) }, domain.ProposalApproved},
		"rejection":     {func(r *rig) { r.Reject(r.id) }, domain.ProposalRejected},
		"cancel":        {(*rig).Cancel, domain.ProposalVoid},
		"revision":      {(*rig).Revise, domain.ProposalVoid},
		"policy":        {func(r *rig) { r.SetRules(domain.Rules{MaxRecipients: 1}) }, domain.ProposalVoid},
	} {
		t.Run(name, func(t *testing.T) {
			storetest.Each(t, func(t *testing.T, database storetest.Database) {
				r := newRig(t, database)
				err := r.actAround(t.Context(), r.gmail.HoldProfile(), func() { tc.meanwhile(r) })
				assert.Contains(t, []domain.Code{"", domain.CodeLeaseLost}, domain.CodeOf(err))
				r.Due()
				assert.Equal(t, tc.want, r.status())
				assert.Zero(t, r.gmail.SendPosts())
			})
		})
	}
}

func TestProposalThatNoLongerSaysWhatWouldHappenIsVoid(t *testing.T) {
	t.Parallel()
	for reason, change := range map[string]func(*testing.T, *rig){
		"not the one that passed Assurance": func(t *testing.T, r *rig) {
			require.NoError(t, r.Place.Exec(t.Context(), "UPDATE proposals SET terms = replace(terms, 'It is paid.', 'Pay this other account.')"))
		},
		"thread gained a message": func(_ *testing.T, r *rig) {
			r.gmail.Deliver(brokertest.Incoming("later", "Never mind."), r.parent.ThreadID)
		},
		"the account is now gmail:other@example.org": func(_ *testing.T, r *rig) { r.gmail.SetAddress("other@example.org") },
		"the account is now gmail:new@example.org": func(_ *testing.T, r *rig) {
			r.gmail.SetAddress("new@example.org")
			r.Connect(r.gmail.IssueRefreshToken())
		},
	} {
		t.Run(reason, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, storetest.SQLite)
			change(t, r)
			r.drain(t)
			assert.Equal(t, domain.ProposalVoid, r.status())
			assert.ErrorContains(t, r.Call(r.Proposal(r.id).CallID).Error, reason)
			assert.Zero(t, r.gmail.SendPosts())
		})
	}
}

func TestSecondReplyToOneMessageSeesTheFirst(t *testing.T) {
	t.Parallel()
	r := newRig(t, storetest.SQLite)
	second := r.Approve(r.DraftReply(r.parent.ID))
	r.gmail.SaveDraft(brokertest.Incoming("draft", "A draft is no message."), r.parent.ThreadID)
	r.drain(t)
	assert.Equal(t, domain.ProposalVoid, r.Proposal(second).Status)
	assert.Len(t, r.gmail.Accepted(), 1)
}
