package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/legible"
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
		return report(c, proposal, func() { c.say("Rejected %s.", legible.Action(proposal.Action)) })
	})
	command.Flags().StringVar(&reason, "reason", "", "why; the agent reads this")
	return command
}

func settleCommand() *cobra.Command {
	return clientCommand("settle PROPOSAL executed|failed", "Say whether an action whose outcome is unknown happened",
		func(ctx context.Context, c *console, args []string) error {
			outcome := domain.ProposalStatus(args[1])
			if outcome != domain.ProposalExecuted && outcome != domain.ProposalFailed {
				return fmt.Errorf("%q is no outcome; say executed if you have seen that it happened, or else failed", outcome)
			}
			proposal, err := c.findProposal(ctx, args[0])
			if err != nil {
				return err
			}
			if proposal, err = c.api.SettleProposal(ctx, proposal.ID, domain.SettleRequest{Outcome: outcome}); err != nil {
				return err
			}
			return report(c, proposal, func() { c.say("Recorded %s as %s. Nothing is done again.", legible.Action(proposal.Action), outcome) })
		})
}
