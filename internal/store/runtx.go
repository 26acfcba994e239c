package store

import (
	"cmp"
	"context"
	"slices"

	"github.com/countersign/countersign/domain"
)

// RunTx is a locked run with its open records. Change it through the methods of RunState.
type RunTx struct {
	*domain.RunState
	Tx *Tx

	row       *runRow
	rows      tracked[runRow]
	steps     tracked[domain.Step]
	calls     tracked[domain.Call]
	proposals tracked[domain.Proposal]
	questions tracked[domain.Question]
	grants    tracked[domain.Grant]

	due    domain.Due
	sealed []domain.Event
}

// LockRun takes a run's lock, reads its open records and lapses what has run out.
// A new revision takes this lock too, after the Work Item's.
func (tx *Tx) LockRun(ctx context.Context, id domain.RunID) (*RunTx, error) {
	if i := slices.IndexFunc(tx.runs, func(held *RunTx) bool { return held.Run.ID == id }); i >= 0 {
		return tx.runs[i], nil
	}
	if err := tx.lockTree(ctx, id); err != nil {
		return nil, err
	}
	row, err := runRows.get(ctx, tx.Queries, "WHERE id = $1", id)
	if err != nil {
		return nil, err
	}
	run, err := tx.adopt(ctx, row)
	if err != nil {
		return nil, err
	}
	if err := run.rows.track(row); err != nil {
		return nil, err
	}
	q := tx.Queries
	if run.Steps, err = run.steps.load(ctx, q, "WHERE run_id = $1 AND is_open ORDER BY number", id); err != nil {
		return nil, err
	}
	if run.Calls, err = run.calls.load(ctx, q, "WHERE run_id = $1 AND "+openCall+" ORDER BY number", id); err != nil {
		return nil, err
	}
	// An open proposal or question always has an open call.
	if slices.ContainsFunc(run.Calls, func(call *domain.Call) bool { return call.ProposalID != "" }) {
		if run.Proposals, err = run.proposals.load(ctx, q, "WHERE run_id = $1 AND "+openProposal+" ORDER BY created_at, id", id); err != nil {
			return nil, err
		}
	}
	if slices.ContainsFunc(run.Calls, func(call *domain.Call) bool { return call.QuestionID != "" }) {
		if run.Questions, err = run.questions.load(ctx, q, "WHERE run_id = $1 AND status = 'pending' ORDER BY created_at, id", id); err != nil {
			return nil, err
		}
	}
	if err := run.loadGrants(ctx, ""); err != nil {
		return nil, err
	}
	run.Lapse()
	return run, nil
}

// AddRun gives a new run its id. Its Work Item, or its parent, must be locked.
func (tx *Tx) AddRun(ctx context.Context, run domain.Run) (*RunTx, error) {
	run.ID = domain.NewID[domain.RunID]("run", Random)
	run.RootID = cmp.Or(run.RootID, run.ID)
	return tx.adopt(ctx, &runRow{Run: run})
}

// adopt reads the clock, the revision and the policy only now that the lock is held.
func (tx *Tx) adopt(ctx context.Context, row *runRow) (*RunTx, error) {
	state := &domain.RunState{Run: &row.Run, Random: Random}
	err := tx.db.QueryRowContext(ctx, `SELECT `+tx.dialect.now+`, (SELECT revision FROM work_items WHERE id = $1),
			EXISTS (SELECT 1 FROM connections WHERE owner_id = $2 AND status = 'connected'), version, rules, tenant_rules,
			NOT may_send, removed_at IS NOT NULL OR role NOT IN ('admin', 'owner')
		FROM policies JOIN users USING (tenant_id) WHERE users.id = $2 AND tenant_id = $3 ORDER BY version DESC LIMIT 1`, row.WorkItemID, row.Owner.UserID, row.Owner.TenantID).
		Scan(asTime(&state.Now), &state.LatestRevision, &state.Connected, &state.Policy.Version, asJSON(&state.Policy.Rules),
			asJSON(&state.Policy.Tenant), &state.SendBarred, &state.OwnerGone)
	if err != nil {
		return nil, err
	}
	if row.InTrial() {
		state.LatestRevision = row.Revision // Its case keeps the task as it was.
	}
	run := &RunTx{RunState: state, Tx: tx, row: row, rows: track(runRows),
		steps: track(steps), calls: track(calls), proposals: track(proposals), questions: track(questions), grants: track(grants)}
	tx.runs = append(tx.runs, run)
	return run, nil
}

// LoadProposal returns one of the run's proposals, reading it and its call if they are no longer open.
func (r *RunTx) LoadProposal(ctx context.Context, id domain.ProposalID) (*domain.Proposal, error) {
	if proposal := r.Proposal(id); proposal != nil {
		return proposal, nil
	}
	proposal, err := r.proposals.loadOne(ctx, r.Tx.Queries, r.Run.ID, string(id), &r.Proposals)
	if err == nil && r.Call(proposal.CallID) == nil {
		_, err = r.calls.loadOne(ctx, r.Tx.Queries, r.Run.ID, string(proposal.CallID), &r.Calls)
	}
	return proposal, err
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
	events, err := r.Seal()
	if err != nil {
		return err
	}
	r.sealed = events
	r.row.wakeAt, r.row.closed, r.row.eraseAt = r.due.WakeAt(), r.due.Closed, r.Run.EraseAt()
	q, owner := r.Tx.Queries, owned(&r.Run.Owner)
	for _, write := range []func() error{
		func() error { return r.rows.save(ctx, q, []*runRow{r.row}, nil) },
		func() error { return r.steps.save(ctx, q, r.Steps, owner) },
		func() error { return r.calls.save(ctx, q, r.Calls, owner) },
		func() error { return r.proposals.save(ctx, q, r.Proposals, nil) },
		func() error { return r.questions.save(ctx, q, r.Questions, owner) },
		func() error { return r.grants.save(ctx, q, r.Grants, nil) },
		func() error { return r.expireGrants(ctx) },
		func() error { return r.saveTraits(ctx) },
		func() error { return r.saveMessages(ctx) },
		func() error { return r.saveFunctions(ctx) },
		func() error { return r.dropWorkingMemories(ctx) },
		func() error { return r.saveCharges(ctx) },
		func() error { return r.saveEvents(ctx, events) },
	} {
		if err := write(); err != nil {
			return err
		}
	}
	return nil
}
