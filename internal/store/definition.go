package store

import (
	"context"
	"slices"
	"time"

	"github.com/countersign/countersign/domain"
)

type usedDefinition struct {
	run        domain.RunID
	tool       domain.ToolName
	definition domain.Digest
}

var usedDefinitions = table[usedDefinition]{name: "proposals", columns: func(u *usedDefinition) []column {
	return []column{fixed("run_id", &u.run), fixed("tool", &u.tool), fixed("definition", &u.definition)}
}}

// VoidOutdated voids the grants and unclaimed proposals whose tools are outdated. The sweep then wakes their runs.
func (s *Store) VoidOutdated(ctx context.Context, outdated func(domain.ToolName, domain.Digest) bool) error {
	active, err := grants.list(ctx, s.Queries, "WHERE "+standingGrant+" AND expires_at > "+s.dialect.now)
	active = slices.DeleteFunc(active, func(g domain.Grant) bool { return !outdated(g.Tool, g.Definition) })
	for i := 0; err == nil && i < len(active); i++ {
		err = s.Update(ctx, func(tx *Tx) error {
			_, err := tx.EndGrant(ctx, active[i].Owner, active[i].ID, func(grant *domain.Grant, now time.Time) error {
				grant.Void(now)
				return nil
			})
			return err
		})
	}
	if err != nil {
		return err
	}
	used, err := usedDefinitions.list(ctx, s.Queries, "WHERE "+openProposal+" GROUP BY run_id, tool, definition")
	used = slices.DeleteFunc(used, func(u usedDefinition) bool { return !outdated(u.tool, u.definition) })
	for i := 0; err == nil && i < len(used); i++ {
		_, err = s.UpdateRun(ctx, used[i].run, func(run *RunTx) error {
			run.NeedsWake()
			run.ReadAll()
			run.VoidOutdated(outdated)
			return nil
		})
	}
	return err
}
