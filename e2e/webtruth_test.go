package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/countersign/countersign/domain"
)

func TestAnErasedMailIsNotShownAsAnEmptyOne(t *testing.T) {
	t.Parallel()
	s := newSite(t, setup{})
	run := s.external()
	proposal := s.propose(run, note("Lunch"))
	s.approve(proposal)
	s.outcome(proposal, domain.ProposalExecuted)
	s.await(run, domain.RunWaiting, domain.WaitCaller)
	must(s.api.FinishRun(t.Context(), run.ID, domain.FinishRequest{}))(t)
	s.closed(s.await(run, domain.RunCompleted, ""))
	must(s.api.EraseRun(t.Context(), run.ID, domain.EraseRequest{}))(t)

	shown := s.visit("GET /proposals/"+string(proposal.ID), nil, s.session(s.token)).Body
	assert.Contains(t, shown, "has been erased with its run")
	for _, text := range []string{shown, s.cli("show", string(proposal.ID)).ends(0)} {
		assert.Contains(t, text, "erased")
		assert.NotRegexp(t, `(?i)no subject|0 checks`, text)
	}
}
