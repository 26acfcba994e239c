package domain_test

import (
	"cmp"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/countersign/countersign/domain"
)

func TestWarningsComeFromProposalsThatAreAhead(t *testing.T) {
	t.Parallel()
	start := time.Date(2026, time.March, 2, 9, 0, 0, 0, time.UTC)
	action := domain.Action{Tool: domain.ToolMailSend, Target: domain.LocalTarget, Recipients: []string{"ada@example.org"}}
	action.Reply = &domain.Reply{ID: "question"}
	traits := action.Traits("essence")
	same, reply, recipient := traits[:1], traits[1:2], traits[2:]
	duplicate := []domain.WarningCode{domain.WarnDuplicate}
	for name, tc := range map[string]struct {
		shared []domain.Trait
		other  domain.Related
		want   []domain.WarningCode
	}{
		"sent before":         {traits, domain.Related{Status: domain.ProposalExecuted}, duplicate},
		"tried before":        {same, domain.Related{Status: domain.ProposalFailed}, duplicate},
		"pending for longer":  {same, domain.Related{Status: domain.ProposalPending}, duplicate},
		"pending since later": {same, domain.Related{Status: domain.ProposalPending, CreatedAt: start.Add(time.Second)}, nil},
		"rejected":            {traits, domain.Related{Status: domain.ProposalRejected}, nil},
		"itself":              {traits, domain.Related{ID: "prp_this", Status: domain.ProposalPending}, nil},
		"what it replaces":    {traits, domain.Related{ID: "prp_old", Status: domain.ProposalPending}, nil},
		"another reply":       {reply, domain.Related{Status: domain.ProposalApproved}, []domain.WarningCode{domain.WarnAlreadyAnswered}},
		"a reply that failed": {reply, domain.Related{Status: domain.ProposalFailed}, nil},
		"unknown outcome":     {recipient, domain.Related{Status: domain.ProposalUnknown}, []domain.WarningCode{domain.WarnUnknownOutcome}},
		"same recipient":      {recipient, domain.Related{Status: domain.ProposalExecuted}, nil},
	} {
		var related []domain.Related
		for _, trait := range tc.shared {
			tc.other.Trait, tc.other.ID = trait, cmp.Or(tc.other.ID, "prp_other")
			related = append(related, tc.other)
		}
		proposal := domain.Proposal{Terms: domain.Terms{ID: "prp_this", Action: action}, Replaces: "prp_old", CreatedAt: start}
		proposal.Warn(related)
		var codes []domain.WarningCode
		for _, warning := range proposal.Warnings {
			codes = append(codes, warning.Code)
		}
		assert.Equal(t, tc.want, codes, name)
	}
}
