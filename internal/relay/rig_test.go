package relay_test

import (
	"context"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/relay"
	"github.com/countersign/countersign/internal/store"
	"github.com/countersign/countersign/internal/testing/brokertest"
	"github.com/countersign/countersign/internal/testing/fakegmail"
	"github.com/countersign/countersign/internal/testing/storetest"
)

func TestMain(m *testing.M) { os.Exit(storetest.Main(m)) }

// rig is a run on Gmail whose reply to Ada has been approved.
type rig struct {
	*brokertest.Rig
	relay        *relay.Relay
	gmail        *fakegmail.Server
	refreshToken string
	parent       fakegmail.Mail
	id           domain.ProposalID
}

func newRig(t *testing.T, database storetest.Database) *rig {
	t.Helper()
	fake := fakegmail.New(t)
	r := &rig{Rig: brokertest.New(t, database, storetest.External), gmail: fake, refreshToken: fake.IssueRefreshToken()}
	r.relay = &relay.Relay{Store: r.Store, Catalog: r.Broker.Catalog}
	r.OfferGmail(fake)
	r.Connect(r.refreshToken)
	r.parent = fake.Deliver(brokertest.Incoming("question", "Is it paid?"), "")
	r.id = r.Approve(r.DraftReply(r.parent.ID))
	return r
}

func (r *rig) act() error { return r.Attempt(domain.StepRelay, store.Afterwards(r.relay.Act)) }

func (r *rig) look() error {
	r.SkipWaits()
	return r.Attempt(domain.StepReconcile, store.Afterwards(r.relay.Reconcile))
}

func (r *rig) status() domain.ProposalStatus { return r.Proposal(r.id).Status }

// actAround starts a send, calls meanwhile when it has reached the gate, and lets it finish.
func (r *rig) actAround(ctx context.Context, gate *fakegmail.Gate, meanwhile func()) error {
	work, done := r.Acquire(domain.StepRelay), make(chan error, 1)
	go func() {
		_, err := r.relay.Act(ctx, work)
		done <- err
	}()
	<-gate.Reached
	meanwhile()
	gate.Release()
	return <-done
}

// loseLease is Temporal giving up on the sender and trying its step again.
func (r *rig) loseLease(t *testing.T) {
	t.Helper()
	work, err := r.TryAcquire(r.Task(domain.StepRelay))
	require.NoError(t, err)
	require.Nil(t, work, "a claimed action was handed out again")
	require.Equal(t, domain.ProposalUnknown, r.status())
}

// drain does all that is due, skipping every wait, until nothing is.
func (r *rig) drain(t *testing.T) {
	t.Helper()
	for range 20 {
		r.SkipWaits()
		switch tasks := r.Due().Tasks; {
		case len(tasks) == 0:
			return
		case tasks[0].Kind == domain.StepRelay:
			require.NoError(t, r.act())
		default:
			require.NoError(t, r.look())
		}
	}
	require.Fail(t, "the work never ends")
}
