package runstate_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/runstate"
)

func (h *harness) runVerdict() domain.Verdict {
	h.must(func(s *runstate.RunState) error { return s.WantVerdict(owner) })
	require.Zero(h.t, h.task(domain.StepAssurance).Step)
	h.do(func(s *runstate.RunState) { s.GiveVerdict(h.judge(s, nil)) })
	return *h.run.Verdict
}

func (h *harness) advanceOn(verdict domain.Verdict) error {
	return h.change(func(s *runstate.RunState) error {
		return s.Advance(owner, domain.AdvanceRequest{VerdictID: verdict.ID})
	})
}

func TestOneVerdictPaysForOneRecordedStep(t *testing.T) {
	t.Parallel()
	h := external(t)
	verdict := h.runVerdict()
	assert.Equal(t, verdict, h.runVerdict(), "the same facts keep the same verdict")
	require.NoError(t, h.advanceOn(verdict))
	require.NoError(t, h.advanceOn(verdict))
	lease := h.acquire(domain.StepRecord)
	h.must(func(s *runstate.RunState) error { return s.CompleteRecordStep(lease) })
	require.NoError(t, h.advanceOn(verdict))
	assert.Equal(t, "recorded", h.reasonOrStatus())
	assert.Len(t, h.steps, 1)

	require.NoError(t, h.resume(owner, domain.Budget{}))
	assert.ErrorContains(t, h.advanceOn(verdict), "has been used")
	assert.NoError(t, h.advanceOn(h.runVerdict()))
}

func TestAdvanceNeedsACurrentPassingVerdict(t *testing.T) {
	t.Parallel()
	for want, upset := range map[string]func(*harness, *domain.Verdict){
		"not the newest verdict": func(_ *harness, verdict *domain.Verdict) { verdict.ID = "vrd_other" },
		"now has revision 2":     func(h *harness, _ *domain.Verdict) { h.LatestRevision++ },
		"rules have changed":     func(h *harness, _ *domain.Verdict) { h.Policy.Version++ },
		"the run is paused":      func(h *harness, _ *domain.Verdict) { require.NoError(t, h.pause()) },
		"has used 1 of 1 steps":  func(h *harness, _ *domain.Verdict) { h.propose() },
		"Assurance failed": func(h *harness, verdict *domain.Verdict) {
			h.propose()
			*verdict = h.runVerdict()
		},
	} {
		h := newHarness(t, domain.DriverExternal, domain.Budget{Steps: 1})
		verdict := h.runVerdict()
		upset(h, &verdict)
		assert.ErrorContains(t, h.advanceOn(verdict), want)
	}
}
