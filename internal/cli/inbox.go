package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/display"
)

// chore is one thing that waits for the owner.
type chore = domain.InboxEntry

func inboxCommand() *cobra.Command {
	return clientCommand("inbox [RUN]", "List what waits for you, run by run, or all of one run's tree", func(ctx context.Context, c *console, args []string) (err error) {
		var only domain.Run
		if len(args) > 0 {
			if only, err = c.findRun(ctx, args[0]); err != nil {
				return err
			}
		}
		chores, err := c.chores(ctx)
		if err != nil {
			return err
		}
		groups, err := c.groupChores(ctx, chores, only.RootID)
		if err != nil {
			return err
		}
		chores = []chore{}
		for _, group := range groups {
			chores = append(chores, group.chores...)
		}
		return report(c, items[chore]{chores}, func() {
			if len(chores) == 0 {
				c.say("Nothing waits for you.")
			}
			for i, group := range groups {
				if i > 0 {
					c.blank()
				}
				c.showGroup(ctx, group, len(args) > 0)
			}
			if len(args) == 0 {
				c.offerBulk(chores)
			}
		})
	})
}

func (c *console) chores(ctx context.Context) ([]chore, error) {
	if err := c.identify(ctx); err != nil {
		return nil, err
	}
	return c.api.ListInbox(ctx).All()
}

// offerBulk names the commands that deal with several of the chores at once.
func (c *console) offerBulk(chores []chore) {
	for _, bulk := range []struct {
		words, command string
		covers         func(chore) bool
	}{
		{"To retry all that failed or is delayed:", "retry --all", func(c chore) bool { return c.Run != nil && c.Run.CanRetry() }},
		{"To resume all that is paused:", "resume --all", func(c chore) bool { return c.Run != nil && c.Run.CanResume() && !c.Run.CanRetry() }},
		{"To dismiss all that was not carried out:", "dismiss --all", func(c chore) bool { return c.Kind == domain.InboxNotDone }},
		{"If you have checked, and all the unknown outcomes are the same:", "settle --all executed|failed",
			func(c chore) bool { return c.Proposal != nil && c.Proposal.Status == domain.ProposalUnknown }},
	} {
		if first := slices.IndexFunc(chores, bulk.covers); first >= 0 && slices.ContainsFunc(chores[first+1:], bulk.covers) {
			c.blank()
			c.say("%s", bulk.words)
			c.suggest("%s", bulk.command)
		}
	}
}

func (c *console) showChore(chore chore) {
	switch proposal := chore.Proposal; {
	case chore.Kind == domain.InboxNotDone:
		c.showNotDone(*proposal)
	case chore.Kind == domain.InboxStranded:
		c.say("Stuck, %s: %s", display.TimeLeft(proposal.ExpiresAt), display.Action(proposal.Action))
		c.showQuorum(*proposal)
		c.say("%s", display.Stranded)
	case chore.Kind == domain.InboxApproval:
		c.say("To approve, %s: %s", display.TimeLeft(proposal.ExpiresAt), display.Action(proposal.Action))
		c.showQuorum(*proposal)
		for _, warning := range proposal.Warnings {
			c.field("WARNING", warning.Message)
		}
		if proposal.Error != nil {
			c.field("Cause", proposal.Error.Message)
		}
		c.suggest("approve %s", proposal.ID)
	case proposal != nil:
		words := proposal.ViewOrDefault().Words
		c.say("Unknown whether it was %s: %s. Look at %s, then say which:",
			cmp.Or(words.Done, "carried out"), display.Action(proposal.Action), cmp.Or(words.Check, string(proposal.Target)))
		c.suggest("settle %s executed", proposal.ID)
		c.suggest("settle %s failed", proposal.ID)
		if proposal.MayLook() {
			c.say("Or have Countersign search for it once more:")
			c.suggest("look %s", proposal.ID)
		}
	case chore.Question != nil:
		c.say("To answer: %s", display.Gist(chore.Question.Question, gistLength))
		c.suggest("answer %s", chore.Question.ID)
	case chore.Kind == domain.InboxDelay:
		c.say("Delayed: %s", display.RunName(*chore.Run))
		c.showDelay(*chore.Run)
	case chore.Run != nil:
		c.say("Paused: %s", display.RunName(*chore.Run))
		c.showPause(*chore.Run)
	default:
		c.say("%s needs to be connected again, and runs that use it wait until then:", domain.Provider(chore.ID).Title())
		c.suggest("connect %s", chore.ID)
	}
}

// choreGroup is what one root and its descendants have waiting. A connection has no root.
type choreGroup struct {
	root   domain.Run
	chores []chore
}

// groupChores keeps to one root, if that is given.
func (c *console) groupChores(ctx context.Context, chores []chore, only domain.RunID) (groups []choreGroup, err error) {
	for _, chore := range chores {
		if only != "" && chore.RootID != only {
			continue
		}
		at := slices.IndexFunc(groups, func(group choreGroup) bool { return group.root.ID == chore.RootID })
		if at < 0 {
			var group choreGroup
			if chore.RootID != "" {
				chain, err := c.chain(ctx, chore.RootID)
				if err != nil {
					return nil, err
				}
				group.root = chain[0]
			}
			at, groups = len(groups), append(groups, group)
		}
		groups[at].chores = append(groups[at].chores, chore)
	}
	return groups, nil
}

func (c *console) showGroup(ctx context.Context, group choreGroup, whole bool) {
	if group.root.ID != "" {
		c.say("== Run %s: %s (%d waiting)", group.root.ID, display.RunName(group.root), len(group.chores))
	}
	seen, omitted := map[domain.InboxKind]int{}, 0
	for i, chore := range group.chores {
		matter, run := chore.Kind, chore.RunID
		if seen[matter]++; seen[matter] > domain.InboxItemsPerKind && !whole {
			omitted++
			continue
		}
		if i > 0 {
			c.blank()
		}
		if c.showChore(chore); run != "" {
			c.showAsker(ctx, run)
		}
	}
	if approvals := seen[domain.InboxApproval]; approvals >= tableFrom {
		c.blank()
		c.say("Review all %d proposals as a table:", approvals)
		c.suggest("review %s", group.root.ID)
	}
	if omitted > 0 {
		c.say("To list the %d left out here:", omitted)
		c.suggest("inbox %s", group.root.ID)
	}
}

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
