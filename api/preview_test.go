package api_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/testing/fakemodel"
	"github.com/countersign/countersign/internal/testing/servertest"
	"github.com/countersign/countersign/internal/testing/usertest"
)

func TestARunIsPreviewedFromChoicesAProfileAndTheLastRun(t *testing.T) {
	t.Parallel()
	s, ctx := servertest.New(t, servertest.Setup{Script: fakemodel.Turns(fakemodel.Reply{Text: "Done."})}), t.Context()
	// No model is in that region, which an external run does not mind.
	last := s.Begin(domain.RunRequest{Driver: domain.DriverExternal, Budget: domain.Budget{Steps: 7},
		Conditions: domain.Conditions{TaskType: "old", Risk: domain.RiskLow, Models: domain.ModelConstraints{Regions: []string{"moon"}}}})
	must(s.API.SaveProfile(ctx, domain.ProfileRequest{Name: "care", Defaults: domain.Defaults{Conditions: domain.Conditions{TaskType: "care", Risk: domain.RiskHigh}}}))(t)

	choices := domain.RunChoices{WorkItemID: last.WorkItemID, Profile: "care", Settings: domain.Defaults{Conditions: domain.Conditions{TaskType: "mine"}}}
	assert.Equal(t, domain.CodeNoModel, usertest.Refusal(s.API.PreviewRun(ctx, choices)))
	choices.Settings.Models.Regions = []string{}
	request := must(s.API.PreviewRun(ctx, choices))(t)
	require.Len(t, must(s.API.ListRuns(ctx, domain.RunFilter{}).All())(t), 1, "a preview starts nothing")

	contract := must(s.API.StartRun(ctx, request))(t).Contract
	assert.Equal(t, []any{"mine", domain.RiskHigh, domain.ApprovalStrict, 7, last.Contract.CorrelationID, domain.ProfileVersion{Name: "care", Version: 1}},
		[]any{contract.TaskType, contract.Risk, contract.ApprovalPolicy, contract.Budget.Steps, contract.CorrelationID, contract.Profile})

	for field, bad := range map[string]domain.RunChoices{"profile": {Profile: "none"}, "work_item_id": {WorkItemID: "a\x00"}, "request_id": {RequestID: "a\nb"}} {
		assert.Equal(t, field, usertest.Blamed(s.API.PreviewRun(ctx, bad)))
	}
}

func TestOnlyOtherRulesWouldVoidAProposal(t *testing.T) {
	t.Parallel()
	s, ctx := servertest.New(t, servertest.Setup{}), t.Context()
	s.SetRules("assurance: {max_recipients: 5}")
	waiting := s.Propose(s.External(), usertest.Note("Waiting"))
	inForce := must(s.API.GetPolicy(ctx))(t).Tenant

	assert.Zero(t, must(s.API.PreviewPolicy(ctx, domain.PolicyRequest{Assurance: inForce}))(t).Voids)
	assert.Equal(t, 1, must(s.API.PreviewPolicy(ctx, domain.PolicyRequest{}))(t).Voids)
	assert.Equal(t, domain.ProposalPending, s.Proposal(waiting.ID).Status)
}

func TestADecisionRecordsTheWarningsThatWereShown(t *testing.T) {
	t.Parallel()
	s := servertest.New(t, servertest.Setup{})
	run, mail := s.External(), usertest.Note("Paid")
	mail.Body = "It is\u200b paid."
	shown := s.Propose(run, mail)
	require.NotEmpty(t, shown.Warnings)
	require.Equal(t, domain.WarnHiddenCharacters, shown.Warnings[len(shown.Warnings)-1].Code)

	s.Approve(shown)
	assert.Equal(t, shown.Warnings, s.Outcome(shown, domain.ProposalExecuted).Warnings)
	assert.Equal(t, shown.Warnings, must(s.Event(run, domain.EventProposalApproved).Detail())(t).Warnings)
}
