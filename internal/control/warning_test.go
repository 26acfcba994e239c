package control_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/testing/storetest"
)

func warningCodes(proposal *domain.Proposal) (codes []domain.WarningCode) {
	for _, warning := range proposal.Warnings {
		codes = append(codes, warning.Code)
	}
	return codes
}

func TestEveryWayToReadAProposalGivesTheSameWarnings(t *testing.T) {
	t.Parallel()
	c, r := newPlane(t, storetest.SQLite)
	ctx := t.Context()
	id := r.Use(domain.ToolMailSend, `{"to": ["bo@exarnple.org"], "subject": "Invoice", "body": "It is\u200b paid."}`).ProposalID
	// The domain that it imitates becomes familiar only while it waits.
	r.Approve(r.Draft(""))
	r.Report(r.Claim(), nil)
	require.Equal(t, []domain.WarningCode{domain.WarnUntracedRecipient}, warningCodes(new(r.Proposal(id))))

	pending := storetest.Must(c.Proposals(ctx, r.Caller, domain.ProposalFilter{Status: domain.ProposalPending}, domain.PageRequest{}))(t)
	entries := storetest.Must(c.InboxEntries(ctx, r.Caller, domain.PageRequest{}))(t)
	groups := storetest.Must(c.Inbox(ctx, r.Caller, domain.InboxQuery{Roots: 1, Each: 1}))(t)
	for way, proposal := range map[string]*domain.Proposal{
		"by itself":         storetest.Must(c.Proposal(ctx, r.Caller, id))(t),
		"in a list":         &pending.Items[0],
		"in the inbox":      entries.Items[0].Proposal,
		"in an inbox group": groups[0].Items[0].Proposal,
	} {
		assert.Equal(t, []domain.WarningCode{domain.WarnUntracedRecipient, domain.WarnLookAlike, domain.WarnHiddenCharacters}, warningCodes(proposal), way)
	}

	agent := r.Caller
	agent.Role = domain.TokenAgent
	assert.Equal(t, []domain.WarningCode{domain.WarnUntracedRecipient}, warningCodes(storetest.Must(c.Proposal(ctx, agent, id))(t)))
}

func TestALookAlikeThatWasFoundAtOnceIsNamedOnce(t *testing.T) {
	t.Parallel()
	c, r := newPlane(t, storetest.SQLite)
	id := r.Use(domain.ToolMailSend, `{"to": ["bo@grnail.com"], "subject": "Invoice", "body": "One\n\tand two."}`).ProposalID
	assert.Equal(t, []domain.WarningCode{domain.WarnUntracedRecipient, domain.WarnLookAlike}, warningCodes(storetest.Must(c.Proposal(t.Context(), r.Caller, id))(t)))
}
