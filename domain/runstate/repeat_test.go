package runstate_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/runstate"
)

// cutOff returns an action whose first try has an unknown outcome.
func cutOff(t *testing.T, recovery domain.Recovery) (*bench, domain.ProposalID) {
	b := external(t)
	b.shape = func(a *domain.Action) { a.Recovery = recovery }
	id := b.approve(b.propose())
	b.report(b.claim(), fault(domain.CodeOutcomeUnknown))
	b.wait(time.Minute)
	return b, id
}

func TestOnlyAnIdempotentActionIsTriedAgain(t *testing.T) {
	t.Parallel()
	b, id := cutOff(t, domain.RecoverNever)
	assert.Empty(t, b.due.Tasks)
	assert.Equal(t, domain.CallUnknown, b.callOf(id).Status)

	b, id = cutOff(t, domain.RecoverByRepeating)
	assert.Equal(t, domain.CallPending, b.callOf(id).Status)
	b.report(b.claim(), nil)
	assert.Equal(t, domain.CallDone, b.callOf(id).Status)
}

func TestWhateverStopsARepeatLeavesTheOutcomeUnknown(t *testing.T) {
	t.Parallel()
	for name, stop := range map[string]func(*bench){
		"cancel": func(b *bench) { require.NoError(t, b.cancel()) },
		"expiry": func(b *bench) { b.wait(domain.Day) },
		"policy": func(b *bench) { b.Policy.Version++ },
		"change": func(b *bench) {
			lease := b.acquire(domain.StepRelay)
			b.must(func(s *runstate.RunState) error { return s.Void(lease, fault(domain.CodeWorldChanged)) })
		},
		"refusals": func(b *bench) {
			b.report(b.claim(), fault(domain.CodeUnavailable))
			b.wait(time.Minute)
			b.report(b.claim(), fault(domain.CodeRefused))
		},
	} {
		b, id := cutOff(t, domain.RecoverByRepeating)
		stop(b)
		b.wait(time.Minute)
		assert.Empty(t, b.due.Tasks, name)
		assert.Equal(t, domain.ProposalUnknown, b.proposal(id).Status, name)
		assert.Equal(t, domain.CallUnknown, b.callOf(id).Status, name)
	}
}
