package store

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"strconv"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/runstate"
)

// RunTx is a run that a transaction has locked, with its open records. Change it through the methods of RunState, and the transaction saves
// whatever differs from what was read. Its own methods read the further records that some commands need, such as grants.
type RunTx struct {
	*runstate.RunState
	Tx *Tx

	row       *runRow
	rows      tracked[runRow]
	steps     tracked[domain.Step]
	calls     tracked[domain.Call]
	proposals tracked[domain.Proposal]
	questions tracked[domain.Question]
	grants    tracked[domain.Grant]

	holdsRead                []runstate.SendHold
	holdsLoaded, holdsLocked bool

	due    runstate.Due
	sealed []domain.Event
}

// LockRun takes a run's lock, reads its open records and expires what has run out.
// A new revision takes this lock too, after the Work Item's.
func (tx *Tx) LockRun(ctx context.Context, id domain.RunID) (*RunTx, error) {
	if i := slices.IndexFunc(tx.runs, func(held *RunTx) bool { return held.Run.ID == id }); i >= 0 {
		return tx.runs[i], nil
	}
	run, q := tx.newRunTx(), tx.Queries
	var found []*runRow
	var unqueued []*domain.Call
	const notQueued = "WHERE run_id = $1 AND " + openCall + " AND queue = ''"
	if err := q.send(ctx, append(tx.lockingTree(id),
		run.rows.loading(&found, "WHERE id = $1", id),
		run.readingWorld("SELECT work_item_id, owner_id FROM runs WHERE id = $1", id),
		run.steps.loading(&run.Steps, "WHERE run_id = $1 AND is_open ORDER BY number", id),
		run.calls.loading(&unqueued, notQueued, id))...); err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, domain.NotFound(runs.noun)
	}
	if err := run.adopt(found[0]); err != nil {
		return nil, err
	}
	proposed, err := run.loadProposalsOf(ctx, unqueued, notQueued, id)
	if err != nil {
		return nil, err
	}
	run.Add(unqueued, proposed)
	if slices.ContainsFunc(unqueued, func(call *domain.Call) bool { return call.QuestionID != "" }) {
		if run.Questions, err = run.questions.load(ctx, q, "WHERE run_id = $1 AND status = 'pending' ORDER BY created_at, id", id); err != nil {
			return nil, err
		}
	}
	// A proposal that has ended can still be searched for after a restore.
	for _, step := range run.Steps {
		if step.Kind == domain.StepReconcile {
			if err := run.loadProposal(ctx, step.ProposalID); err != nil {
				return nil, err
			}
		}
	}
	run.ReadQueue = func(queue string, skip, limit int) ([]*domain.Call, []*domain.Proposal, error) {
		const part = "WHERE run_id = $1 AND " + openCall + " AND queue = $2 ORDER BY queued_at, number LIMIT $3 OFFSET $4"
		queued, err := run.calls.load(ctx, q, part, id, queue, limit, skip)
		if err != nil {
			return nil, nil, err
		}
		proposed, err := run.loadProposalsOf(ctx, queued, part, id, queue, limit, skip)
		return queued, proposed, err
	}
	run.Expire()
	return run, nil
}

// loadProposalsOf reads the open proposals of the calls that these clauses have selected, and what the rules need beside them.
func (r *RunTx) loadProposalsOf(ctx context.Context, selected []*domain.Call, clauses string, args ...any) (proposed []*domain.Proposal, err error) {
	if !slices.ContainsFunc(selected, func(call *domain.Call) bool { return call.ProposalID != "" }) {
		return nil, nil
	}
	// IS TRUE keeps the planner off the indexes of open proposals, which would have it read them all.
	reads := []statement{r.proposals.loading(&proposed, "WHERE id IN (SELECT proposal_id FROM calls "+clauses+") AND ("+openProposal+") IS TRUE", args...)}
	if !r.holdsLoaded {
		reads = append(reads, r.readingHolds(r.Run.Owner))
	}
	if err := r.Tx.send(ctx, reads...); err != nil {
		return nil, err
	}
	return proposed, r.loadGrantsOf(ctx, proposed...)
}

// AddRun gives a new run its id. Its Work Item, or its parent, must be locked.
func (tx *Tx) AddRun(ctx context.Context, run domain.Run) (*RunTx, error) {
	run.ID = domain.NewID[domain.RunID]("run", Random)
	run.RootID = cmp.Or(run.RootID, run.ID)
	if err := tx.raiseTask(ctx, run); err != nil {
		return nil, err
	}
	added := tx.newRunTx()
	if err := tx.send(ctx, added.readingWorld("SELECT CAST($1 AS TEXT) AS work_item_id, CAST($2 AS TEXT) AS owner_id", run.WorkItemID, run.Owner.PersonID)); err != nil {
		return nil, err
	}
	return added, added.adopt(&runRow{Run: run})
}

// Added reports whether this transaction has added the run.
func (tx *Tx) Added(id domain.RunID) bool {
	return slices.ContainsFunc(tx.runs, func(run *RunTx) bool { return run.Run.ID == id && run.rows.read[run.row] == nil })
}

func (tx *Tx) newRunTx() *RunTx {
	return &RunTx{RunState: &runstate.RunState{Random: Random}, Tx: tx, rows: track(runRows),
		steps: track(steps), calls: track(calls), proposals: track(proposals), questions: track(questions), grants: track(grants)}
}

// readingWorld reads the clock, the revision, the policy and what the owner may do, which must be done once the lock is held.
func (r *RunTx) readingWorld(run string, args ...any) statement {
	return statement{about: policies.name, args: args, text: `SELECT ` + r.Tx.dialect.now + `, (SELECT revision FROM work_items WHERE id = run.work_item_id),
			` + readyProviders + `, version, rules, tenant_rules,
			NOT may_send, ` + ownerGone + `
		FROM (` + run + `) AS run JOIN people ON people.id = run.owner_id JOIN policies ON policies.tenant_id = people.tenant_id
			AND version = (SELECT max(version) FROM policies WHERE tenant_id = people.tenant_id)`,
		each: func(row scanner) error {
			return row.Scan(asTime(&r.Now), &r.LatestRevision, (*providerList)(&r.ReadyProviders), &r.Policy.Version, asJSON(&r.Policy.Rules), asJSON(&r.Policy.Tenant), &r.SendBarred, &r.OwnerGone)
		}}
}

func (r *RunTx) adopt(row *runRow) error {
	if r.Policy.Version == 0 {
		return fmt.Errorf("tenant %s has no policy", row.Owner.TenantID)
	}
	if r.row, r.Run = row, &row.Run; row.InTrial() {
		r.LatestRevision = row.Revision // Its case keeps the task as it was.
	}
	r.Tx.runs = append(r.Tx.runs, r)
	return nil
}

// LoadProposal returns one of the run's proposals, reading it and its call if they wait in a queue or are no longer open.
func (r *RunTx) LoadProposal(ctx context.Context, id domain.ProposalID) (*domain.Proposal, error) {
	if err := r.loadProposal(ctx, id); err != nil {
		return nil, err
	}
	r.Expire()
	return r.Proposal(id), nil
}

func (r *RunTx) loadProposal(ctx context.Context, id domain.ProposalID) error {
	if r.Proposal(id) != nil {
		return nil
	}
	var proposed []*domain.Proposal
	var made []*domain.Call
	if err := r.Tx.send(ctx, r.proposals.loading(&proposed, "WHERE run_id = $1 AND id = $2", r.Run.ID, id),
		r.calls.loading(&made, "WHERE id = (SELECT call_id FROM proposals WHERE run_id = $1 AND id = $2)", r.Run.ID, id)); err != nil {
		return err
	}
	if len(proposed) == 0 {
		return domain.NotFound(proposals.noun)
	}
	r.Add(made, proposed)
	return r.loadGrantsOf(ctx, proposed...)
}

// LoadQuestion returns one of the run's questions, reading it if it is no longer pending.
func (r *RunTx) LoadQuestion(ctx context.Context, id domain.QuestionID) (*domain.Question, error) {
	if question := r.Question(id); question != nil {
		return question, nil
	}
	return r.questions.loadOne(ctx, r.Tx.Queries, r.Run.ID, string(id), &r.Questions)
}

// NeedsWake notes that the workflow must hear of this change. If the signal is lost, the sweep sends another.
func (r *RunTx) NeedsWake() { r.row.wakePending = true }

// Woken notes that the workflow has seen every change so far.
func (r *RunTx) Woken() { r.row.wakePending = false }

func (r *RunTx) save(ctx context.Context) error {
	if err := r.markStranded(ctx); err != nil {
		return err
	}
	events, err := r.ChainEvents()
	if err != nil {
		return err
	}
	r.sealed = events
	r.row.wakeAt, r.row.closed, r.row.eraseAt = r.due.WakeAt(), r.due.Closed, r.Run.EraseAt()
	r.row.delayLasts = r.Run.Delay != nil && r.Run.Delay.Lasting
	q, owner := r.Tx.Queries, owned(&r.Run.Owner)
	for _, write := range []func() error{
		func() error { return r.rows.save(ctx, q, []*runRow{r.row}, nil) },
		func() error { return r.steps.save(ctx, q, r.Steps, owner) },
		func() error { return r.calls.save(ctx, q, r.Calls, owner) },
		func() error { return r.proposals.save(ctx, q, r.Proposals, nil) },
		func() error { return r.questions.save(ctx, q, r.Questions, nil) },
		func() error { return r.grants.save(ctx, q, r.Grants, nil) },
		func() error { return r.saveHolds(ctx) },
		func() error { return r.expireGrants(ctx) },
		func() error { return r.saveTraits(ctx) },
		func() error { return r.saveMessages(ctx) },
		func() error { return r.saveFunctions(ctx) },
		func() error { return r.saveFiles(ctx) },
		func() error { return r.dropWorkingMemories(ctx) },
		func() error { return r.saveCharges(ctx) },
		func() error { return r.saveDecisions(ctx, events) },
		func() error { return r.savePassages(ctx, events) },
		func() error { return r.saveEvents(ctx, events) },
	} {
		if err := write(); err != nil {
			return err
		}
	}
	return nil
}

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

// recompute recomputes each locked run, and carries a pause or an end down to its children and a result up to its parent,
// until nothing more follows. It returns the runs that it reached in that way.
func (tx *Tx) recompute(ctx context.Context) (related []domain.RunID, err error) {
	for queue := slices.Clone(tx.runs); len(queue) > 0; queue = queue[1:] {
		run := queue[0]
		run.due = run.Recompute()
		reached, err := run.passOnInTree(ctx)
		if err != nil {
			return nil, err
		}
		for _, other := range reached {
			other.NeedsWake()
			if queue = append(queue, other); !slices.Contains(related, other.Run.ID) {
				related = append(related, other.Run.ID)
			}
		}
	}
	return related, nil
}

func (r *RunTx) passOnInTree(ctx context.Context) (reached []*RunTx, err error) {
	if r.OwesResult() || r.OwesKeptCount() {
		parent, err := r.Tx.LockRun(ctx, *r.Run.ParentID)
		if err != nil {
			return nil, err
		}
		if parent.ReceiveKeptCount(r.RunState); r.OwesResult() {
			files, err := r.filesMade(ctx)
			if err != nil {
				return nil, err
			}
			parent.ReceiveResult(r.RunState, files...)
		}
		reached = []*RunTx{parent}
	} else if next := r.NextTrial(); next != "" {
		if reached, err = r.passTurn(ctx, next); err != nil {
			return nil, err
		}
	}
	state, changed := r.ChangeForChildren()
	if !changed {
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
		child.FollowParent(state)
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

var holds = table[runstate.SendHold]{name: "holds", columns: func(h *runstate.SendHold) []column {
	return []column{fixed("name", &h.Name), fixed("unknowns", &h.Unknowns), fixed("since", asTime(&h.Since)),
		fixed("probes", &h.Probes), fixed("probe_at", asTime(&h.ProbeAt)), fixed("asked_for", asJSON(&h.AskedFor))}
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
		if slices.ContainsFunc(r.holdsRead, func(read runstate.SendHold) bool { return reflect.DeepEqual(read, *hold) }) {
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
