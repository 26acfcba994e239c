package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/countersign/countersign/internal/display"
)

func rejectCommand() *cobra.Command {
	var reason string
	command := clientCommand("reject PROPOSAL", "Say no to a proposal", func(ctx context.Context, c *console, args []string) error {
		proposal, err := c.findProposal(ctx, args[0])
		if err != nil {
			return err
		}
		if proposal, err = c.reject(ctx, proposal, reason); err != nil {
			return err
		}
		return report(c, proposal, func() { c.say("Rejected %s.", display.Action(proposal.Action)) })
	})
	command.Flags().StringVar(&reason, "reason", "", "why; the agent reads this")
	return command
}
