package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/countersign/countersign/domain"
)

func followCommand() *cobra.Command {
	return clientCommand("follow RUN", "Follow a run, and answer what it asks", func(ctx context.Context, c *console, args []string) error {
		run, err := c.findRun(ctx, args[0])
		if err != nil {
			return err
		}
		return c.follow(ctx, run)
	})
}

// follow stays with a run until it ends or pauses, or the person leaves.
func (c *console) follow(ctx context.Context, run domain.Run) error {
	c.introduce(run)
	stopped, err := c.watch(ctx, run.ID, attendant{
		decide: func(ctx context.Context, proposal domain.Proposal) (domain.Proposal, error) {
			proposal, err := c.review(ctx, proposal)
			if err == nil && proposal.Status == domain.ProposalPending {
				c.leftForLater("approve %s", string(proposal.ID))
			}
			return proposal, err
		},
		answer: func(ctx context.Context, question domain.Question) error {
			question, err := c.interview(ctx, question)
			if err == nil && question.Status == domain.QuestionPending {
				c.leftForLater("answer %s", string(question.ID))
			}
			return err
		},
	})
	switch {
	case ctx.Err() != nil:
		return c.leave(run)
	case err != nil:
		return err
	default:
		return c.conclude(stopped)
	}
}

func (c *console) leftForLater(format, id string) {
	c.say("Left for later. Still following; deal with it from anywhere with:")
	c.suggest(format, id)
	c.blank()
}

func (c *console) introduce(run domain.Run) {
	c.say("Run %s: %s", run.ID, run.Title)
	c.say("Work Item %s, revision %d", run.WorkItemID, run.Revision)
}

func (c *console) leave(run domain.Run) error {
	return report(c, run, func() {
		c.blank()
		c.say("The run goes on without you. Come back with:")
		c.suggest("follow %s", run.ID)
	})
}

// conclude tells how a run stopped. Anything but completion is an error.
func (c *console) conclude(run domain.Run) error {
	err := report(c, run, func() {
		switch {
		case run.Status == domain.RunPaused:
			c.blank()
			c.showPause(run)
		case run.Answer != "":
			c.blank()
			c.block(run.Answer)
		}
	})
	if err == nil && run.Status != domain.RunCompleted {
		return fmt.Errorf("the run is %s", standing(run))
	}
	return err
}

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
		flags += fmt.Sprintf(" --steps %d", min(2*run.Budget.Steps, maxSteps))
	}
	if run.Usage.Tokens >= run.Budget.Tokens {
		flags += fmt.Sprintf(" --tokens %d", 2*run.Usage.Tokens)
	}
	return flags
}
