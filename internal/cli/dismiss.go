package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/display"
)

func dismissCommand() *cobra.Command {
	var all bool
	command := clientCommand("dismiss [PROPOSAL]", "Take an approved action that was not carried out off the inbox", func(ctx context.Context, c *console, args []string) error {
		if all == (len(args) > 0) {
			return errors.New("name one proposal, or give --all")
		}
		chosen, err := c.notDone(ctx, args)
		for i := 0; err == nil && i < len(chosen); i++ {
			chosen[i], err = c.api.DismissProposal(ctx, chosen[i].ID)
		}
		if err != nil {
			return err
		}
		return report(c, items[domain.Proposal]{chosen}, func() { c.say("Dismissed %s.", display.Counted(len(chosen), "action")) })
	})
	command.Flags().BoolVar(&all, "all", false, "dismiss every one in your inbox")
	return command
}

// notDone returns the proposal that is named, or else all that can be dismissed.
func (c *console) notDone(ctx context.Context, args []string) ([]domain.Proposal, error) {
	if len(args) > 0 {
		proposal, err := c.findProposal(ctx, args[0])
		return []domain.Proposal{proposal}, err
	}
	chosen := []domain.Proposal{}
	chores, err := c.chores(ctx)
	for _, chore := range chores {
		if chore.Kind == domain.InboxNotDone {
			chosen = append(chosen, *chore.Proposal)
		}
	}
	return chosen, err
}

func (c *console) showNotDone(proposal domain.Proposal) {
	c.say("Approved, but not carried out (%s): %s", proposal.Status, display.Action(proposal.Action))
	if proposal.Error != nil {
		c.field("Cause", proposal.Error.Message)
	}
	if proposal.RequireNotDone() == nil {
		c.suggest("propose-again %s", proposal.ID)
	}
	c.suggest("dismiss %s", proposal.ID)
}

// tellNotDone shows the approved actions of a run's tree that were not carried out.
func (c *console) tellNotDone(ctx context.Context, run domain.Run) error {
	if c.json {
		return nil
	}
	notDone, err := c.api.ListProposals(ctx, domain.ProposalFilter{RootID: run.RootID, NotDone: true}).All()
	for _, proposal := range notDone {
		c.blank()
		c.showNotDone(proposal)
	}
	return err
}
