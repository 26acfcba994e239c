package cli

import (
	"fmt"

	"github.com/countersign/countersign/domain"
)

// showPause gives the cause of a pause, and the command that goes on.
func (c *console) showPause(run domain.Run) {
	switch run.Reason {
	case domain.PauseBudget:
		c.say("The budget is spent: %s. Go on with a higher one:", spent(run))
		c.suggest("resume %s%s", run.ID, higherBudget(run))
	case domain.PauseStepFailed:
		c.say("A step failed:")
		c.showError(run.Error)
		c.say("Once the cause is mended, go on with:")
		c.suggest("retry %s", run.ID)
	case domain.PauseSuperseded:
		c.say("The Work Item has a newer revision. Run that one, and end this run:")
		c.suggest("run --work-item %s", run.WorkItemID)
		c.suggest("cancel %s", run.ID)
	case domain.PauseRecorded:
		c.say("It recorded one step, as asked. Go on with:")
		c.suggest("resume %s", run.ID)
	default:
		c.say("It was paused by its owner. Go on with:")
		c.suggest("resume %s", run.ID)
	}
}

func (c *console) showError(cause *domain.Error) {
	if cause != nil {
		c.block(cause.Message)
	}
}

func spent(run domain.Run) string {
	return fmt.Sprintf("%d of %d steps, %d of %d tokens", run.Usage.Steps, run.Budget.Steps, run.Usage.Tokens, run.Budget.Tokens)
}

func higherBudget(run domain.Run) (flags string) {
	// An external driver's queued calls can spend the steps before they are counted.
	if run.Usage.Steps >= run.Budget.Steps || run.Usage.Tokens < run.Budget.Tokens {
		flags += fmt.Sprintf(" --steps %d", min(2*run.Budget.Steps, domain.MaxSteps))
	}
	if run.Usage.Tokens >= run.Budget.Tokens {
		flags += fmt.Sprintf(" --tokens %d", 2*run.Usage.Tokens)
	}
	return flags
}
