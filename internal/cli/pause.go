package cli

import (
	"fmt"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/display"
)

// showPause gives the cause of a pause, and the command that goes on.
func (c *console) showPause(run domain.Run) {
	if !c.mine(run.Owner) {
		c.say("It is paused, and only its owner can let it go on.")
		return
	}
	if run.ParentID != nil && c.showChildPause(run) {
		return
	}
	switch run.Reason {
	case domain.PauseBudget:
		if run.StepsNeeded > 0 {
			c.say("Its script needs a budget of %d steps to finish its batch.", run.StepsNeeded)
		}
		c.say("The budget is spent, or has no room for the next turn: %s. Go on with a higher one:", spent(run))
		c.suggest("resume %s%s", run.ID, higherBudget(run))
	case domain.PauseStepFailed:
		c.say("A step failed:")
		c.showError(run.Error)
		c.say("Once the cause is mended, go on with:")
		c.suggest("retry %s", run.ID)
	case domain.PauseSuperseded:
		c.showSuperseded(run)
	case domain.PauseRestored:
		c.say("The records were restored from a backup. It may since have gone further, or been cancelled. Go on, or end it:")
		c.suggest("resume %s", run.ID)
		c.suggest("cancel %s", run.ID)
	case domain.PauseRecorded:
		c.say("It recorded one step, as asked. Go on with:")
		c.suggest("resume %s", run.ID)
	default:
		c.say("It was paused by its owner or an admin. Go on with:")
		c.suggest("resume %s", run.ID)
	}
}

func (c *console) showSuperseded(run domain.Run) {
	if run.Driver == domain.DriverExternal {
		c.say("The Work Item has a newer revision. Run that one, and end this run:")
		c.suggest("run --work-item %s", run.WorkItemID)
		c.suggest("cancel %s", run.ID)
		return
	}
	c.say("The Work Item has a newer revision. End this run and go on with that one:")
	if run.CanCarryContext() {
		c.suggest("follow-up %s", run.ID)
	} else {
		c.suggest("follow-up %s --fresh", run.ID)
	}
}

func (c *console) showError(cause *domain.Error) {
	if cause != nil {
		c.block(cause.Message)
	}
}

func spent(run domain.Run) string {
	used, budget := run.Usage, run.Budget
	text := fmt.Sprintf("%d of %d steps, %d of %d tokens", used.Steps, budget.Steps, used.Tokens, budget.Tokens)
	switch {
	case budget.CostUSD > 0:
		return fmt.Sprintf("%s, %s of %s", text, display.ExactDollars(used.CostUSD), display.ExactDollars(budget.CostUSD))
	case used.CostUSD > 0:
		return text + ", " + display.ExactDollars(used.CostUSD)
	default:
		return text
	}
}

// higherBudget returns the flags of resume for the bounds that are short.
func higherBudget(run domain.Run) (flags string) {
	raised := run.RaisedBudget()
	if raised.Steps != run.Budget.Steps {
		flags += fmt.Sprintf(" --steps %d", raised.Steps)
	}
	if raised.Tokens != run.Budget.Tokens {
		flags += fmt.Sprintf(" --tokens %d", raised.Tokens)
	}
	if raised.CostUSD != run.Budget.CostUSD {
		flags += fmt.Sprintf(" --cost-usd %.2f", raised.CostUSD)
	}
	return flags
}
