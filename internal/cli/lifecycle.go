package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/countersign/countersign/client"
	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/display"
)

func pauseCommand() *cobra.Command {
	return lifecycleCommand("pause RUN", "Stop a run's new steps and actions for now", (*client.Client).PauseRun)
}

func cancelCommand() *cobra.Command {
	return lifecycleCommand("cancel RUN", "End a run and void its proposals", (*client.Client).CancelRun)
}

func lifecycleCommand(use, short string, change func(*client.Client, context.Context, domain.RunID) (domain.Run, error)) *cobra.Command {
	return clientCommand(use, short, func(ctx context.Context, c *console, args []string) error {
		run, err := c.findRun(ctx, args[0])
		if err != nil {
			return err
		}
		if run, err = change(c.api, ctx, run.ID); err != nil {
			return err
		}
		return c.reportChanged(run)
	})
}

func (c *console) reportChanged(run domain.Run) error {
	return report(c, run, func() {
		c.say("Run %s is %s.", run.ID, standing(run))
		c.showNextStep(run)
	})
}

func (c *console) showNextStep(run domain.Run) {
	switch {
	case run.Status == domain.RunPaused:
		c.showPause(run)
	case run.Delay != nil:
		c.showDelay(run)
	case !run.Status.Ended():
		c.say("Follow it with:")
		c.suggest("follow %s", run.ID)
	}
}

// showDelay says what the run waits for, since when, and what happens next.
func (c *console) showDelay(run domain.Run) {
	c.say("%s %s. %s", display.DelayCause(*run.Delay), display.Clock(run.Delay.Since.Local()), display.DelayOutlook(*run.Delay))
	if !c.mine(run.Owner) || run.Delay.RetryAt.IsZero() && !run.Delay.NeedsRetry {
		return
	}
	if run.Delay.Reason == domain.WaitHeld {
		c.say("To try one now:")
	} else {
		c.say("To try now:")
	}
	c.suggest("retry %s", run.ID)
}

// showWhyUnsent gives the delay that an approved action waits behind, if its run can be read.
func (c *console) showWhyUnsent(ctx context.Context, proposal domain.Proposal) {
	if proposal.Status != domain.ProposalApproved {
		return
	}
	if run, err := c.api.GetRun(ctx, proposal.RunID); err == nil && run.Delay != nil {
		c.showDelay(run)
	}
}
