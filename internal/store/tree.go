package store

import (
	"context"
	"slices"

	"github.com/countersign/countersign/domain"
)

// lockingTree takes the lock of a run, which is the row of its root. So a parent and a child can change together, in either order.
func (tx *Tx) lockingTree(id domain.RunID) []statement {
	if tx.dialect.forUpdate == "" {
		return nil
	}
	return []statement{{about: runs.name, text: "SELECT 1 FROM runs WHERE id = (SELECT root_id FROM runs WHERE id = $1)" + tx.dialect.forUpdate, args: []any{id}}}
}

func (tx *Tx) lockTree(ctx context.Context, id domain.RunID) error {
	return tx.send(ctx, tx.lockingTree(id)...)
}

// settle settles each locked run, and carries a pause or an end down to its children and a result up to its parent,
// until nothing more follows. It returns the runs that it reached in that way.
func (tx *Tx) settle(ctx context.Context) (kin []domain.RunID, err error) {
	for queue := slices.Clone(tx.runs); len(queue) > 0; queue = queue[1:] {
		run := queue[0]
		run.due = run.Recompute()
		reached, err := run.reachKin(ctx)
		if err != nil {
			return nil, err
		}
		for _, other := range reached {
			other.NeedsWake()
			if queue = append(queue, other); !slices.Contains(kin, other.Run.ID) {
				kin = append(kin, other.Run.ID)
			}
		}
	}
	return kin, nil
}

func (r *RunTx) reachKin(ctx context.Context) (reached []*RunTx, err error) {
	if r.OwesResult() {
		parent, err := r.Tx.LockRun(ctx, *r.Run.ParentID)
		if err != nil {
			return nil, err
		}
		parent.ReceiveResult(r.RunState)
		return []*RunTx{parent}, nil
	}
	if next := r.NextTrial(); next != "" {
		if reached, err = r.passTurn(ctx, next); err != nil {
			return nil, err
		}
	}
	hold, news := r.ChangeForChildren()
	if !news {
		return reached, nil
	}
	children, err := runIDs.list(ctx, r.Tx.Queries, "WHERE root_id = $1 AND parent_id = $2 AND ended_at IS NULL ORDER BY created_at, id", r.Run.RootID, r.Run.ID)
	if err != nil {
		return nil, err
	}
	for _, id := range children {
		child, err := r.Tx.LockRun(ctx, id)
		if err != nil {
			return nil, err
		}
		child.FollowParent(hold)
		reached = append(reached, child)
	}
	return reached, nil
}

// CountEscalations reads how much the descendants of a child's root have waiting for the owner.
func (r *RunTx) CountEscalations(ctx context.Context) error {
	if r.Run.ParentID == nil {
		return nil
	}
	const waiting = " WHERE status = 'pending' AND run_id IN (SELECT id FROM runs WHERE root_id = $1 AND id <> $1))"
	return r.Tx.db.QueryRowContext(ctx, "SELECT (SELECT count(*) FROM proposals"+waiting+" + (SELECT count(*) FROM questions"+waiting, r.Run.RootID).Scan(&r.Escalations)
}

// inTree keeps to the runs of one root, if one is named, in a table with a run_id column.
func inTree(f *filter, root domain.RunID) {
	if root != "" {
		f.conditions = append(f.conditions, "run_id IN (SELECT id FROM runs WHERE root_id = "+f.args.add(root)+")")
	}
}
