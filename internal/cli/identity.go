package cli

import (
	"cmp"
	"context"
	"fmt"

	"github.com/countersign/countersign/domain"
)

// identify finds out who is at the keyboard, so that they are offered only what is theirs to do.
func (c *console) identify(ctx context.Context) error {
	if c.me.ID != "" {
		return nil
	}
	server, err := withRetry(ctx, c, func() (domain.Server, error) { return c.api.GetServer(ctx) })
	c.me = server.Self()
	return err
}

func (c *console) owns(owner domain.Owner) bool { return c.me.Owns(owner, c.me.ID) }

func (c *console) awaitsMe(proposal domain.Proposal) bool {
	return proposal.Awaits(c.me.ActorFor(proposal.Owner))
}

// nameOf returns a person's name, or their id if the name cannot be read.
func (c *console) nameOf(ctx context.Context, owner domain.Owner) string {
	if c.names[owner] == "" {
		person, _ := c.api.GetPerson(ctx, owner.PersonID)
		c.names[owner] = cmp.Or(person.Name, string(owner.PersonID))
	}
	return c.names[owner]
}

// ownerName returns the owner's name, or "" if that is the person at the keyboard.
func (c *console) ownerName(ctx context.Context, owner domain.Owner) string {
	if owner == c.me.Owner {
		return ""
	}
	return c.nameOf(ctx, owner)
}

// mayDecide refuses, before anything is asked, a yes that the server would refuse.
func (c *console) mayDecide(proposal domain.Proposal) error {
	if err := c.me.RequirePerson("approve a proposal"); err != nil || proposal.Verdict.Quorum.Admits(c.me.ActorFor(proposal.Owner)) {
		return err
	}
	return proposal.NotFor("approve")
}

// mayGrant reports whether the person could give a grant for calls like this proposal.
func (c *console) mayGrant(proposal domain.Proposal) bool {
	return c.owns(proposal.Owner) && proposal.RequireSuggestible() == nil
}

// afterMyYes returns who would still have to approve.
func (c *console) afterMyYes(proposal domain.Proposal) domain.Quorum {
	return proposal.LackingAfter(c.me.ActorFor(proposal.Owner))
}

// showWaiting says whom a pending proposal waits for, when that is not the person at the keyboard.
func (c *console) showWaiting(proposal domain.Proposal) {
	if proposal.ApprovedBy(c.me.Person.ID) {
		c.say("Your yes is recorded. Nothing is done until it also has that of %s.", proposal.Lacking())
	} else {
		c.say("It waits for %s.", proposal.Lacking())
	}
}

func (c *console) showQuorum(proposal domain.Proposal) {
	for _, approval := range proposal.Approvals {
		c.field("Yes from", givenBy(approval))
	}
	if proposal.Verdict.Quorum != nil && proposal.Status == domain.ProposalPending {
		c.field("Still needs", proposal.Lacking().String())
	}
}

func givenBy(yes domain.Decision) string {
	return fmt.Sprintf("%s (%s), as %s, at %s", actorText(yes.By), yes.By.TokenID, yes.By.Kind, timeText(yes.At))
}
