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
	server, err := persist(ctx, c, func() (domain.Server, error) { return c.api.GetServer(ctx) })
	c.me = server.Self()
	return err
}

func (c *console) mine(owner domain.Owner) bool { return c.me.Owns(owner, c.me.ID) }

func (c *console) awaitsMe(proposal domain.Proposal) bool {
	return proposal.Awaits(c.me.ActorFor(proposal.Owner))
}

// nameOf returns a colleague's name. If that cannot be read, the id must do.
func (c *console) nameOf(ctx context.Context, owner domain.Owner) string {
	if c.names[owner] == "" {
		person, _ := c.api.GetPerson(ctx, owner.PersonID)
		c.names[owner] = cmp.Or(person.Name, string(owner.PersonID))
	}
	return c.names[owner]
}

// whose is empty for the person's own.
func (c *console) whose(ctx context.Context, owner domain.Owner) string {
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

// mayGrant reports whether a grant of the person's could cover the like of a proposal.
func (c *console) mayGrant(proposal domain.Proposal) bool {
	return c.mine(proposal.Owner) && proposal.RequireSuggestible() == nil
}

// afterMyYes returns who would still have to approve.
func (c *console) afterMyYes(proposal domain.Proposal) domain.Quorum {
	return proposal.LackingAfter(c.me.ActorFor(proposal.Owner))
}

// showWaiting says why a pending proposal is out of the person's hands.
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
	return fmt.Sprintf("%s (%s), as %s, at %s", who(yes.By), yes.By.TokenID, yes.By.Kind, moment(yes.At))
}
