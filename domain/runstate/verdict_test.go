package runstate_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/runstate"
)

func (b *bench) runVerdict() domain.Verdict {
	b.must(func(s *runstate.RunState) error { return s.WantVerdict(owner) })
	require.Zero(b.t, b.task(domain.StepAssurance).Step)
	b.do(func(s *runstate.RunState) { s.GiveVerdict(b.judge(s, nil)) })
	return *b.run.Verdict
}

func (b *bench) advanceOn(verdict domain.Verdict) error {
	return b.change(func(s *runstate.RunState) error {
		return s.Advance(owner, domain.AdvanceRequest{VerdictID: verdict.ID})
	})
}

func TestOneVerdictPaysForOneRecordedStep(t *testing.T) {
	t.Parallel()
	b := external(t)
	verdict := b.runVerdict()
	assert.Equal(t, verdict, b.runVerdict(), "the same facts keep the same verdict")
	require.NoError(t, b.advanceOn(verdict))
	require.NoError(t, b.advanceOn(verdict))
	lease := b.acquire(domain.StepRecord)
	b.must(func(s *runstate.RunState) error { return s.CompleteRecordStep(lease) })
	require.NoError(t, b.advanceOn(verdict))
	assert.Equal(t, "recorded", b.standing())
	assert.Len(t, b.steps, 1)

	require.NoError(t, b.resume(owner, domain.Budget{}))
	assert.ErrorContains(t, b.advanceOn(verdict), "has been used")
	assert.NoError(t, b.advanceOn(b.runVerdict()))
}

func TestAdvanceNeedsACurrentPassingVerdict(t *testing.T) {
	t.Parallel()
	for want, upset := range map[string]func(*bench, *domain.Verdict){
		"not the newest verdict": func(_ *bench, verdict *domain.Verdict) { verdict.ID = "vrd_other" },
		"now has revision 2":     func(b *bench, _ *domain.Verdict) { b.LatestRevision++ },
		"rules have changed":     func(b *bench, _ *domain.Verdict) { b.Policy.Version++ },
		"the run is paused":      func(b *bench, _ *domain.Verdict) { require.NoError(t, b.pause()) },
		"has used 1 of 1 steps":  func(b *bench, _ *domain.Verdict) { b.propose() },
		"Assurance failed": func(b *bench, verdict *domain.Verdict) {
			b.propose()
			*verdict = b.runVerdict()
		},
	} {
		b := newBench(t, domain.DriverExternal, domain.Budget{Steps: 1})
		verdict := b.runVerdict()
		upset(b, &verdict)
		assert.ErrorContains(t, b.advanceOn(verdict), want)
	}
}
