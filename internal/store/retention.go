package store

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/countersign/countersign/domain"
)

// unneeded holds a root's content back while its tree has something open or unknown, while a trial of its case is open,
// or while a follow-up that may carry it is open, whose provenance is traced through it.
const unneeded = `NOT EXISTS (SELECT 1 FROM runs kin JOIN proposals ON run_id = kin.id WHERE kin.root_id = runs.id AND proposals.status = 'unknown')
	AND NOT EXISTS (SELECT 1 FROM runs later WHERE later.work_item_id = runs.work_item_id AND (later.carried OR later.root_id = runs.id) AND NOT later.closed)
	AND NOT EXISTS (SELECT 1 FROM cases JOIN runs trial ON trial.case_id = cases.id AND trial.case_id <> '' WHERE cases.run_id = runs.id AND NOT trial.closed)`

// RunsToErase returns some of the roots whose retention has ended.
func (q Queries) RunsToErase(ctx context.Context, limit int) ([]domain.RunID, error) {
	return runIDs.list(ctx, q, "WHERE erase_at <= "+q.dialect.now+" AND "+unneeded+" ORDER BY erase_at LIMIT $1", limit)
}

// EraseExpired erases a tree, if its retention has ended and nothing needs it.
func (s *Store) EraseExpired(ctx context.Context, id domain.RunID) error {
	_, err := s.erase(ctx, s.Update, nil, domain.EraseRequest{}, func(e *eraser) error {
		root, err := e.lock(ctx, id)
		if err != nil {
			return err
		}
		if due, err := runIDs.list(ctx, e.Queries, "WHERE id = $1 AND erase_at <= "+e.dialect.now+" AND "+unneeded, id); len(due) == 0 {
			return err
		}
		return e.tree(ctx, root, "")
	})
	return err
}

// EraseRun erases a root's tree at the owner's request, with the runs that repeat it.
func (s *Store) EraseRun(ctx context.Context, caller domain.Caller, id domain.RunID, request domain.EraseRequest) (domain.Erasure, error) {
	return s.erase(ctx, s.as(caller), new(caller.Actor()), request, func(e *eraser) error {
		root, err := e.lock(ctx, id)
		if err != nil {
			return err
		}
		if root.ParentID != nil {
			return domain.Errorf(domain.CodeWrongState, "a child is erased with its whole tree; erase its root, %s", root.RootID)
		}
		return e.tree(ctx, root, "")
	})
}

// EraseWorkItem erases all of a Work Item's runs and revisions at the owner's request.
func (s *Store) EraseWorkItem(ctx context.Context, caller domain.Caller, id domain.WorkItemID, request domain.EraseRequest) (domain.Erasure, error) {
	return s.erase(ctx, s.as(caller), new(caller.Actor()), request, func(e *eraser) error {
		item, err := e.lockItem(ctx, id)
		if err != nil {
			return err
		}
		e.upTo[id], e.wholeItem = item.Revision, id
		roots, err := runs.list(ctx, e.Queries, "WHERE work_item_id = $1 AND parent_id IS NULL ORDER BY created_at DESC, id", id)
		for i := 0; err == nil && i < len(roots); i++ {
			err = e.tree(ctx, roots[i], "")
		}
		return err
	})
}

// eraser is one erasure, which is one transaction.
type eraser struct {
	*Tx
	domain.EraseRequest
	// asker is nil when retention has ended.
	asker *domain.Actor
	now   time.Time
	owner domain.Owner
	done  domain.Erasure

	// reached are the runs that it has dealt with, whether or not they had been erased before.
	reached []domain.RunID
	// upTo is the last revision to erase of each Work Item that it has locked.
	upTo      map[domain.WorkItemID]int
	wholeItem domain.WorkItemID
	// quoting are the grants that repeat an erased proposal.
	quoting map[domain.GrantID]bool
}

var errPreview = errors.New("the erasure is rolled back")

// erase takes its locks in the usual order: cases, Work Item, runs, files, owner.
func (s *Store) erase(ctx context.Context, update updater, asker *domain.Actor, request domain.EraseRequest, eraseRuns func(*eraser) error) (domain.Erasure, error) {
	e := &eraser{EraseRequest: request, asker: asker, upTo: map[domain.WorkItemID]int{}, quoting: map[domain.GrantID]bool{},
		done: domain.Erasure{Preview: request.Preview, Runs: []domain.RunID{}, Left: []domain.Remnant{}}}
	err := update(ctx, func(tx *Tx) (err error) {
		e.Tx = tx
		if e.now, err = tx.Now(ctx); err != nil {
			return err
		}
		if err := eraseRuns(e); err != nil || len(e.upTo) == 0 {
			return err
		}
		for _, rest := range []func(context.Context) error{e.revisions, e.grants, e.memories, e.oweWipe} {
			if err := rest(ctx); err != nil {
				return err
			}
		}
		if request.Preview {
			return errPreview
		}
		return nil
	})
	if err != nil && !errors.Is(err, errPreview) {
		return domain.Erasure{}, err
	}
	slices.Sort(e.done.Runs)
	return e.done, nil
}

// lockItem keeps a follow-up, a trial or any other new run from starting meanwhile.
func (e *eraser) lockItem(ctx context.Context, id domain.WorkItemID) (*domain.WorkItem, error) {
	item, err := e.WorkItem(ctx, id, 0)
	if err != nil {
		return nil, err
	}
	e.owner = item.Owner
	if _, err := e.LockCases(ctx, e.owner); err != nil {
		return nil, err
	}
	return e.lockWorkItem(ctx, id)
}

// lock reads a run and locks its Work Item.
func (e *eraser) lock(ctx context.Context, id domain.RunID) (domain.Run, error) {
	run, err := e.Run(ctx, id)
	if err != nil {
		return domain.Run{}, err
	}
	_, err = e.lockItem(ctx, run.WorkItemID)
	return *run, err
}
