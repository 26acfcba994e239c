package store

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/runstate"
)

var holds = table[runstate.SendHold]{name: "holds", columns: func(h *runstate.SendHold) []column {
	return []column{fixed("name", &h.Name), fixed("unknowns", &h.Unknowns), fixed("since", asTime(&h.Since)),
		fixed("probes", &h.Probes), fixed("probe_at", asTime(&h.ProbeAt)), fixed("asked_for", &h.AskedFor)}
}}

// behindItsHold selects the held steps whose hold has ended or changed since their run last looked.
var behindItsHold = `hold <> '' AND NOT EXISTS (SELECT 1 FROM holds WHERE holds.owner_id = steps.owner_id AND name = hold
	AND unknowns >= ` + strconv.Itoa(runstate.UnknownsToHold) + ` AND COALESCE(probe_at, 0) = COALESCE(not_before, 0))`

// readingHolds reads the owner's holds, and keeps a copy by which saveHolds tells what changed.
func (r *RunTx) readingHolds(owner domain.Owner) statement {
	r.Holds, r.holdsRead, r.holdsLoaded = nil, nil, true
	return holds.selecting(func(hold *runstate.SendHold) error {
		r.Holds, r.holdsRead = append(r.Holds, hold), append(r.holdsRead, *hold)
		return nil
	}, "WHERE owner_id = $1 ORDER BY name", owner.PersonID)
}

// LockHolds reads the owner's holds again under the owner's lock, since all their runs share them.
// It must come before any command that claims an action, learns an outcome or asks for a probe.
func (r *RunTx) LockHolds(ctx context.Context) error {
	if r.holdsLocked {
		return nil
	}
	if err := r.Tx.lockOwner(ctx, r.Run.Owner); err != nil {
		return err
	}
	r.holdsLocked = true
	return r.Tx.send(ctx, r.readingHolds(r.Run.Owner))
}

func (r *RunTx) saveHolds(ctx context.Context) error {
	for _, hold := range r.Holds {
		if slices.Contains(r.holdsRead, *hold) {
			continue
		}
		if !r.holdsLocked {
			return fmt.Errorf("run %s changed a hold without the owner's lock", r.Run.ID)
		}
		err := r.Tx.write(ctx, statement{about: holds.name, text: "DELETE FROM holds WHERE owner_id = $1 AND name = $2", args: []any{r.Run.Owner.PersonID, hold.Name}})
		if err == nil && hold.Unknowns > 0 {
			err = holds.insert(ctx, r.Tx.Queries, hold, owned(&r.Run.Owner)...)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
