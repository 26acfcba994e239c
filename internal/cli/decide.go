package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/legible"
)

// approval is the flags of approve.
type approval struct {
	digest string
	yes    bool
}

func approveCommand() *cobra.Command {
	a := &approval{}
	command := clientCommand("approve PROPOSAL", "Read a proposed mail and approve exactly that", a.run)
	command.Flags().StringVar(&a.digest, "digest", "", "approve without asking, if the proposal has this `digest`")
	command.Flags().BoolVarP(&a.yes, "yes", "y", false, "approve without asking")
	command.MarkFlagsMutuallyExclusive("digest", "yes")
	return command
}

func (a *approval) run(ctx context.Context, c *console, args []string) error {
	proposal, err := c.findProposal(ctx, args[0])
	if err != nil {
		return err
	}
	if !c.json {
		c.showProposal(proposal)
		c.blank()
	}
	already := proposal.Status != domain.ProposalPending
	if a.digest != "" {
		proposal, err = c.api.Approve(ctx, proposal.ID, domain.ApproveRequest{Digest: domain.Digest(a.digest)})
	} else if err = a.confirm(ctx, c, proposal); err == nil {
		proposal, err = c.approveShown(ctx, proposal)
	}
	if err != nil {
		return err
	}
	return report(c, proposal, func() {
		if already {
			c.say("It had been approved already, and is %s. Nothing more is sent.", proposal.Status)
			return
		}
		c.say("Approved. See it go with:")
		c.suggest("follow %s", proposal.RunID)
	})
}

func (a *approval) confirm(ctx context.Context, c *console, proposal domain.Proposal) error {
	switch {
	case a.yes, proposal.Status == domain.ProposalApproved:
		return nil
	case proposal.Status != domain.ProposalPending:
		return proposal.RequireUnclaimed()
	case c.json:
		return errors.New("--json asks nothing, so give --digest or --yes")
	}
	open, stop := c.whilePending(ctx, proposal)
	defer stop()
	switch answer, err := c.askAfresh(open, "Approve exactly this? [y/N]"); {
	case errors.Is(err, errOvertaken):
		return fmt.Errorf("it was decided elsewhere, or has lapsed; see: %s", c.commandLine("show %s", proposal.ID))
	case err != nil && !errors.Is(err, io.EOF):
		return err
	case !strings.EqualFold(answer, "y") && !strings.EqualFold(answer, "yes"):
		return errors.New("not approved; it stays pending until you approve, edit or reject it")
	default:
		return nil
	}
}

func rejectCommand() *cobra.Command {
	var reason string
	command := clientCommand("reject PROPOSAL", "Say no to a proposed mail", func(ctx context.Context, c *console, args []string) error {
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
	return clientCommand("settle PROPOSAL executed|failed", "Say whether a mail whose outcome is unknown was sent",
		func(ctx context.Context, c *console, args []string) error {
			outcome := domain.ProposalStatus(args[1])
			if outcome != domain.ProposalExecuted && outcome != domain.ProposalFailed {
				return fmt.Errorf("%q is no outcome; say executed if the mail is among your sent mail, or else failed", outcome)
			}
			proposal, err := c.findProposal(ctx, args[0])
			if err != nil {
				return err
			}
			if proposal, err = c.api.Settle(ctx, proposal.ID, domain.SettleRequest{Outcome: outcome}); err != nil {
				return err
			}
			return report(c, proposal, func() { c.say("Recorded %s as %s. Nothing is sent again.", legible.Action(proposal.Action), outcome) })
		})
}
