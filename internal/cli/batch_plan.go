package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/display"
)

// maxDecisions is what the server takes in one request.
const maxDecisions = 500

// errRowsRefused comes after the other rows have been decided.
var errRowsRefused = errors.New("not every row was decided as you asked")

// tablePlan is what the person has said of a table's rows.
type tablePlan struct {
	approve    []bool
	rejectRest bool
	reason     string
}

// planFor reads a selection and asks about the rest. It returns no plan if the table's prompt is to be put again.
func (c *console) planFor(open context.Context, rows []domain.Proposal, typed string) (plan *tablePlan, err error) {
	chosen, mistake := selection(typed, rows)
	if mistake != nil {
		c.block(mistake.Error())
		c.keys.forgetQueued() // What follows in a pipe was meant for that selection.
		return plan, nil
	}
	approved, rest := 0, 0
	for i, row := range rows {
		if chosen[i] {
			approved++
		} else if !row.Class.HighRisk() {
			rest++
		}
	}
	if rest == 0 {
		return &tablePlan{approve: chosen}, nil
	}
	answer, err := c.ask(open, fmt.Sprintf("Approve %d. And the other %d? [r] reject them  [l] leave them  [b] back:", approved, rest))
	switch strings.ToLower(answer) {
	case "l", "leave":
		plan = &tablePlan{approve: chosen}
	case "r", "reject":
		if answer, err = c.ask(open, "Why? The agent reads this (Enter for no reason):"); err == nil {
			plan = &tablePlan{approve: chosen, rejectRest: true, reason: domain.CleanText(answer)}
		}
	}
	return plan, err
}

// decideRows works each digest out from the terms that were shown, and so approves those or nothing.
func (c *console) decideRows(ctx context.Context, rows []domain.Proposal, plan tablePlan) error {
	var decisions []domain.BatchDecision
	for i, row := range rows {
		digest, err := domain.DigestOfJSON(row.Terms)
		switch {
		case err != nil:
			return err
		case plan.approve[i]:
			decisions = append(decisions, domain.BatchDecision{ID: row.ID, Outcome: domain.ProposalApproved, Digest: digest})
		case plan.rejectRest && !row.Class.HighRisk():
			decisions = append(decisions, domain.BatchDecision{ID: row.ID, Outcome: domain.ProposalRejected, Reason: plan.reason})
		}
	}
	var tally domain.BatchTally
	for part := range slices.Chunk(decisions, maxDecisions) {
		result, err := persist(ctx, c, func() (domain.BatchResult, error) {
			return c.api.DecideProposals(ctx, domain.BatchRequest{Decisions: part})
		})
		if err != nil {
			return err
		}
		told := len(tally.Refused)
		tally.Add(result)
		for _, item := range tally.Refused[told:] {
			row := slices.IndexFunc(rows, func(row domain.Proposal) bool { return row.ID == item.ID })
			c.say("Row %d was refused: %s", row+1, display.Gist(item.Error.Message, 2*gistLength))
		}
	}
	c.say("%d approved, %d rejected%s%s.", tally.Approved, tally.Rejected,
		ifSet(", %d with your yes and waiting for another's", tally.Endorsed), ifSet(", %d refused", len(tally.Refused)))
	c.blank()
	if len(tally.Refused) > 0 {
		return errRowsRefused
	}
	return nil
}
