package cli

import (
	"context"
	"slices"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/display"
)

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
