package cli

import (
	"cmp"
	"context"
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
