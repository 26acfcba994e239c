package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/countersign/countersign/client"
	"github.com/countersign/countersign/domain"
)

func pauseCommand() *cobra.Command {
	return lifecycleCommand("pause RUN", "Stop a run's new steps and actions for now", (*client.Client).PauseRun)
}

func resumeCommand() *cobra.Command {
	var request domain.ResumeRequest
	command := lifecycleCommand("resume RUN", "Let a paused run go on",
		func(api *client.Client, ctx context.Context, id domain.RunID) (domain.Run, error) {
			return api.ResumeRun(ctx, id, request)
		})
	addBudgetFlags(command.Flags(), &request.Budget, "for the whole run, with what it has spent")
	return command
}

func retryCommand() *cobra.Command {
	return lifecycleCommand("retry RUN", "Try again now a step that failed, or that waits for a limit", (*client.Client).RetryRun)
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
		return report(c, run, func() {
			c.say("Run %s is %s.", run.ID, standing(run))
			c.showNextStep(run)
		})
	})
}

func (c *console) showNextStep(run domain.Run) {
	switch {
	case run.Status == domain.RunPaused:
		c.showPause(run)
	case run.Reason == domain.WaitLimit && c.mine(run.Owner):
		c.say("It goes on by itself once the limit has room. To try now:")
		c.suggest("retry %s", run.ID)
	case !run.Status.Ended():
		c.say("Follow it with:")
		c.suggest("follow %s", run.ID)
	}
}
