package web

import (
	"context"
	"strings"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/display"
)

// drawnRuns keeps a run's page small, however large its tree.
const drawnRuns = 25

// family is a run's place in its tree.
type family struct {
	chain []domain.Run
	// branches is empty for a run on its own, and size counts those left out too.
	branches []display.Branch
	size     int
	// waiting is the inbox's part for the whole tree.
	waiting domain.InboxGroup
}

func (a *app) loadFamily(r *request, run domain.Run) (kin family, err error) {
	if kin.chain, err = a.control.Chain(r.Context(), r.caller, run.ID); err != nil {
		return kin, err
	}
	if run.Depth() > 0 || run.Progress.Delegated > 0 {
		runs, err := a.runsOf(r, run.RootID)
		if err != nil {
			return kin, err
		}
		kin.branches, kin.size = display.Outline(runs, run.ID, drawnRuns), len(runs)
	}
	groups, err := a.control.Inbox(r.Context(), r.caller, domain.InboxQuery{Root: run.RootID, Roots: 1, Each: domain.InboxItemsPerKind})
	for _, group := range groups {
		kin.waiting = group
	}
	return kin, err
}

func (a *app) runsOf(r *request, root domain.RunID) ([]domain.Run, error) {
	return every(r, func(ctx context.Context, caller domain.Caller, page domain.PageRequest) (domain.Page[domain.Run], error) {
		return a.control.Runs(ctx, caller, domain.RunFilter{RootID: root}, page)
	})
}

func spendWords(run domain.Run) string {
	words := share(run.Usage.Steps, run.Budget.Steps) + " steps, " + share(run.Usage.Tokens, run.Budget.Tokens) + " tokens"
	if run.Budget.CostUSD > 0 {
		words += ", " + display.Dollars(run.Usage.CostUSD) + " of " + display.Dollars(run.Budget.CostUSD)
	} else if run.Usage.CostUSD > 0 {
		words += ", " + display.Dollars(run.Usage.CostUSD)
	}
	return words + ifSet(run.Lent, func(lent domain.Usage) string { return " · lent " + spentWords(lent) })
}

func spentWords(usage domain.Usage) string {
	return display.Counted(usage.Steps, "step") + ", " + amountWords(domain.Amount{Tokens: usage.Tokens, CostUSD: usage.CostUSD})
}

var childPauseReasons = map[domain.Reason]string{
	domain.PauseBudget:     "Its budget is spent, and a child’s cannot be raised. It ends once its open requests are decided.",
	domain.PauseSuperseded: "Its Work Item has a newer revision, so only a new run of its root can go on.",
}

func pauseReason(r *request, run domain.Run) string {
	if run.Reason == domain.PauseOwner && r.inTeam() {
		return "Its owner or an admin paused this run. Its clocks keep running."
	}
	if words, differ := childPauseReasons[run.Reason]; differ && run.Depth() > 0 {
		return words
	}
	return pauseReasons[run.Reason]
}

var childStandings = map[domain.ChildOutcome]standing{
	domain.ChildSucceeded: {"Succeeded", good}, domain.ChildPartial: {"Partly done", heed},
	domain.ChildFailed: {"Failed", bad}, domain.ChildCancelled: {"Cancelled", plain},
}

// pointerToken writes a key as a JSON Pointer has it.
var pointerToken = strings.NewReplacer("~", "~0", "/", "~1")
