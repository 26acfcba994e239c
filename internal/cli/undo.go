package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"
)

func undoCommand() *cobra.Command {
	var detach bool
	command := clientCommand("undo PROPOSAL", "Propose the call that undoes an action, and follow it", func(ctx context.Context, c *console, args []string) error {
		proposal, err := c.findProposal(ctx, args[0])
		if err != nil {
			return err
		}
		call, err := c.api.UndoProposal(ctx, proposal.ID)
		if err != nil {
			return err
		}
		run, err := c.api.GetRun(ctx, call.RunID)
		if err != nil {
			return err
		}
		if err := c.started(ctx, run, detach); err != nil || detach || ctx.Err() != nil {
			return err
		}
		// The run completes even if its call was denied.
		if call, err = c.api.GetCall(ctx, run.ID, call.ID, 0); err == nil && call.Error != nil {
			return fmt.Errorf("the call that undoes it is %s: %w", call.Status, call.Error)
		}
		return err
	})
	addDetachFlag(command.Flags(), &detach)
	return command
}
