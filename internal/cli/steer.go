package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/countersign/countersign/domain"
)

func steerCommand() *cobra.Command {
	return clientCommand("steer RUN MESSAGE", "Give the agent a message for its next turn", func(ctx context.Context, c *console, args []string) error {
		run, message, err := c.runAndMessage(ctx, args)
		if err != nil {
			return err
		}
		if run, err = c.api.SteerRun(ctx, run.ID, domain.SteerRequest{Message: message}); err != nil {
			return err
		}
		return report(c, run, func() {
			c.say("The agent reads it at its next turn. Run %s is %s.", run.ID, standing(run))
			c.showNextStep(run)
		})
	})
}

func followUpCommand() *cobra.Command {
	var fresh, detach bool
	command := clientCommand("follow-up RUN [MESSAGE]", "Start a new run where an ended or superseded one left off",
		func(ctx context.Context, c *console, args []string) error {
			run, message, err := c.runAndMessage(ctx, args)
			if err != nil {
				return err
			}
			if run, err = c.api.FollowUpRun(ctx, run.ID, domain.FollowUpRequest{Message: message, Fresh: fresh}); err != nil {
				return err
			}
			return c.started(ctx, run, detach)
		})
	command.Flags().BoolVar(&fresh, "fresh", false, "start with none of the old run's context")
	addDetachFlag(command.Flags(), &detach)
	return command
}

func (c *console) runAndMessage(ctx context.Context, args []string) (run domain.Run, message string, err error) {
	if run, err = c.findRun(ctx, args[0]); err == nil && len(args) > 1 {
		message, err = c.text(ctx, args[1])
	}
	return run, message, err
}
