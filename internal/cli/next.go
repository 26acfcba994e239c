package cli

import (
	"context"
	"slices"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/display"
)

// waitingForMe lists the proposals that the person's yes would bring closer, oldest first.
func (c *console) waitingForMe(ctx context.Context) ([]domain.Proposal, error) {
	return c.api.ListProposals(ctx, domain.ProposalFilter{Status: domain.ProposalPending, AwaitsMe: true}).All()
}

// reviewWaiting puts each proposal that waits to the person, and opens the next once they have decided or skipped it.
func (c *console) reviewWaiting(ctx context.Context) error {
	if err := c.identify(ctx); err != nil {
		return err
	}
	if err := c.me.RequirePerson("approve a proposal"); err != nil {
		return err
	}
	for seen := map[domain.ProposalID]bool{}; ; {
		waiting, err := c.waitingForMe(ctx)
		if err != nil {
			return err
		}
		next := slices.IndexFunc(waiting, func(proposal domain.Proposal) bool { return !seen[proposal.ID] })
		switch {
		case len(waiting) == 0 && len(seen) > 0:
			c.say("Nothing else waits for your approval.")
			return nil
		case len(waiting) == 0:
			c.say("Nothing waits for your approval.")
			return nil
		case next < 0, c.keys.ended:
			c.say("Left for later: %s.", display.Counted(len(waiting), "proposal"))
			return nil
		}
		after, err := c.review(ctx, waiting[next])
		if err != nil {
			return err
		}
		seen[waiting[next].ID], seen[after.ID] = true, true
	}
}

// offerNext names what waits after the proposal that has just been decided.
func (c *console) offerNext(ctx context.Context, decided domain.Proposal) {
	if c.json {
		return
	}
	for proposal, err := range c.api.ListProposals(ctx, domain.ProposalFilter{Status: domain.ProposalPending, AwaitsMe: true}) {
		if err == nil && proposal.ID != decided.ID { // The decision is made, and must not look as if it had failed.
			c.say("Next is %s. To go through all that wait:", display.Action(proposal.Action))
			c.suggest("approve")
			return
		}
	}
}
