package store

import (
	"context"
	"time"

	"github.com/countersign/countersign/domain"
)

// openCall repeats the condition of the index calls_open.
const openCall = "(status IN ('running', 'pending', 'unknown') OR untold)"

var calls = table[domain.Call]{name: "calls", noun: "call", key: 1, columns: func(c *domain.Call) []column {
	return []column{
		fixed("id", &c.ID), fixed("run_id", &c.RunID), fixed("number", &c.Number), fixed("kind", &c.Kind), fixed("tool", &c.Tool),
		fixed("arguments", asJSON(&c.Arguments)), fixed("key", &c.Key), fixed("reason", &c.Reason),
		fixed("alternative", &c.Alternative), fixed("expires_in", &c.ExpiresIn), fixed("created_at", asTime(&c.CreatedAt)),
		mutable("status", &c.Status), mutable("step", &c.Step), mutable("result", asJSON(&c.Result)), mutable("error", asJSON(&c.Error)),
		mutable("verdict", asJSON(&c.Verdict)), mutable("proposal_id", &c.ProposalID), mutable("question_id", &c.QuestionID),
		mutable("child_id", &c.ChildID), fixed("script_id", &c.ScriptID), mutable("journalled", asJSON(&c.Journalled)), fixed("library", &c.Library), mutable("acted", &c.Acted),
		fixed("key_hash", &c.KeyHash), fixed("key_round", &c.KeyRound), fixed("keeps_key", &c.KeepsKey), fixed("invocation", &c.Invocation), fixed("fingerprint", &c.Fingerprint), mutable("claimable", &c.Claimable),
		mutable("memories", asJSON(&c.Memories)), mutable("pictures", asJSON(&c.Pictures)),
		mutable("edited", &c.Edited), mutable("edited_to", asJSON(&c.EditedTo)), mutable("told", &c.Told), mutable("untold", &c.Untold),
		mutable("queue", &c.Queue), mutable("queued_at", &c.QueuedAt),
	}
}}

// Call returns one of a run's calls.
func (q Queries) Call(ctx context.Context, run domain.RunID, id domain.CallID) (*domain.Call, error) {
	return calls.get(ctx, q, "WHERE run_id = $1 AND id = $2", run, id)
}

// Calls lists a run's calls in order.
func (q Queries) Calls(ctx context.Context, run domain.RunID, request domain.PageRequest) (domain.Page[domain.Call], error) {
	return pageByNumber(ctx, q, calls, inRun(run), "number", request, func(c domain.Call) int { return c.Number })
}

// EarlierSearches returns, newest first, the mail searches of the runs of a root's Work Item that had completed when it began.
// A child's count if both it and its root completed. A trial's are only replayed, and an erased run's have no result, so neither counts.
func (q Queries) EarlierSearches(ctx context.Context, root domain.Run, limit int) ([]domain.Call, error) {
	return calls.list(ctx, q, `WHERE tool = $1 AND status = 'done' AND result IS NOT NULL AND run_id IN (
		SELECT own.id FROM runs AS roots JOIN runs AS own ON own.root_id = roots.id
		WHERE roots.work_item_id = $2 AND roots.parent_id IS NULL AND roots.evaluation_id = '' AND roots.ended_at <= $3
			AND roots.status = 'completed' AND own.status = 'completed')
		ORDER BY created_at DESC, number DESC LIMIT $4`, domain.ToolMailSearch, root.WorkItemID, root.CreatedAt.UnixMicro(), limit)
}

// LockKey is KeyHistory under the owner's lock, so that of two requests that race with one key, the second sees the first.
// It needs no lock on the runs of those calls: a call that has freed its key acts only if it is proposed again, which takes this lock too.
func (tx *Tx) LockKey(ctx context.Context, owner domain.Owner, key domain.Digest) (domain.KeyHistory, error) {
	if err := tx.lockOwner(ctx, owner); err != nil {
		return domain.KeyHistory{}, err
	}
	return tx.KeyHistory(ctx, owner, key)
}

// KeyHistory returns the owner's calls, in any run, whose key has this hash.
func (q Queries) KeyHistory(ctx context.Context, owner domain.Owner, key domain.Digest) (history domain.KeyHistory, err error) {
	history.Calls, err = calls.list(ctx, q, "WHERE owner_id = $1 AND key_hash = $2 AND key_hash <> '' ORDER BY key_round", owner.PersonID, key)
	newest := history.Newest()
	if err != nil || newest == nil {
		return history, err
	}
	if newest.ProposalID != "" {
		if history.Proposal, err = proposals.get(ctx, q, "WHERE id = $1", newest.ProposalID); err != nil {
			return history, err
		}
	}
	history.RestoredAt, err = q.lastRestore(ctx)
	return history, err
}

// KeyedCall returns a call of the owner's, in any run, if it has a key.
func (q Queries) KeyedCall(ctx context.Context, owner domain.Owner, id domain.CallID) (*domain.Call, error) {
	return calls.get(ctx, q, "WHERE owner_id = $1 AND id = $2 AND key_hash <> ''", owner.PersonID, id)
}

var questions = table[domain.Question]{name: "questions", noun: "question", key: 1, columns: func(q *domain.Question) []column {
	return append([]column{
		fixed("id", &q.ID), fixed("run_id", &q.RunID), fixed("call_id", &q.CallID), fixed("ask", asJSON(&q.Ask)),
		fixed("chain", asJSON(&q.Chain)), fixed("created_at", asTime(&q.CreatedAt)),
		mutable("status", &q.Status), mutable("answer", &q.Answer), mutable("answered_by", asJSON(&q.AnsweredBy)),
		mutable("answered_at", asTime(&q.AnsweredAt)),
	}, owned(&q.Owner)...)
}}

// Question returns a question that the caller may see.
func (q Queries) Question(ctx context.Context, caller domain.Caller, id domain.QuestionID) (*domain.Question, error) {
	f := inRunsVisibleTo(caller)
	clauses := f.where() + " AND id = " + f.args.add(id)
	return questions.get(ctx, q, clauses, f.args...)
}

// Questions lists a caller's questions, oldest first.
func (q Queries) Questions(ctx context.Context, caller domain.Caller, wanted domain.QuestionFilter, request domain.PageRequest) (domain.Page[domain.Question], error) {
	f := inRunsVisibleTo(caller)
	ofPerson(f, caller, wanted.Owner)
	equal(f, "run_id", wanted.RunID)
	inTree(f, wanted.RootID)
	equal(f, "status", wanted.Status)
	return pageByTime(ctx, q, questions, f, oldestFirst, request,
		func(q domain.Question) (time.Time, domain.QuestionID) { return q.CreatedAt, q.ID })
}

// mcpRuns selects the MCP runs of the token $2, which belongs to the owner $1. Their children have the same task type.
const mcpRuns = "owner_id = $1 AND created_by = $2 AND parent_id IS NULL AND task_type = '" + domain.TaskTypeMCP + "'"

// LockMCPRuns returns a token's MCP runs that are at work, and those that were cancelled after it last began one, newest first.
// It takes the token's lock, so that of two requests that race to start a run, the second sees the first's.
func (tx *Tx) LockMCPRuns(ctx context.Context, token domain.Token) ([]domain.Run, error) {
	if _, err := tx.db.ExecContext(ctx, "SELECT 1 FROM tokens WHERE id = $1"+tx.dialect.forUpdate, token.ID); err != nil {
		return nil, err
	}
	return runs.list(ctx, tx.Queries, "WHERE "+mcpRuns+` AND (ended_at IS NULL AND ending = '' AND deadline > `+tx.dialect.now+`
		OR status = 'cancelled' AND ended_at > (SELECT max(created_at) FROM runs WHERE `+mcpRuns+`)) ORDER BY created_at DESC, id`, token.Owner.PersonID, token.ID)
}

// MCPRun returns one of a token's MCP runs.
func (q Queries) MCPRun(ctx context.Context, token domain.Token, id domain.RunID) (*domain.Run, error) {
	return runs.get(ctx, q, "WHERE id = $3 AND "+mcpRuns, token.Owner.PersonID, token.ID, id)
}

// LastMCPRun returns the MCP run of a token that was the last to end, or "" if it has had none.
func (q Queries) LastMCPRun(ctx context.Context, token domain.Token) (domain.RunID, error) {
	ids, err := runIDs.list(ctx, q, "WHERE "+mcpRuns+" ORDER BY ended_at IS NULL DESC, ended_at DESC LIMIT 1", token.Owner.PersonID, token.ID)
	if err != nil || len(ids) == 0 {
		return "", err
	}
	return ids[0], nil
}

// MCPRunsAround returns the other MCP runs of a run's token, but for those that ended more than this long before it began.
func (q Queries) MCPRunsAround(ctx context.Context, run domain.Run, within time.Duration) ([]domain.RunID, error) {
	return runIDs.list(ctx, q, "WHERE "+mcpRuns+" AND id <> $3 AND (ended_at IS NULL OR ended_at > $4) ORDER BY created_at",
		run.Owner.PersonID, run.TokenID, run.ID, run.CreatedAt.Add(-within).UnixMicro())
}

// MCPCall returns a call from any of a token's MCP runs.
func (q Queries) MCPCall(ctx context.Context, token domain.Token, id domain.CallID) (*domain.Call, error) {
	return calls.get(ctx, q, "WHERE id = $3 AND EXISTS (SELECT 1 FROM runs WHERE runs.id = run_id AND "+mcpRuns+")", token.Owner.PersonID, token.ID, id)
}

var mcpCalls = table[domain.MCPCall]{name: "calls", noun: "call", columns: func(c *domain.MCPCall) []column {
	c.Call = new(domain.Call)
	return append(calls.columns(c.Call), fixed(`(status = 'pending' AND (question_id <> ''
		OR EXISTS (SELECT 1 FROM proposals WHERE proposals.id = calls.proposal_id AND proposals.status = 'pending')))`, &c.AsksOwner))
}}

// MCPStanding returns a call with its run, and with what an MCP client is told of the wait.
func (q Queries) MCPStanding(ctx context.Context, id domain.CallID) (domain.MCPCall, error) {
	found, err := mcpCalls.get(ctx, q, "WHERE id = $1", id)
	if err != nil {
		return domain.MCPCall{}, err
	}
	if found.Run, err = q.Run(ctx, found.Call.RunID); err != nil {
		return domain.MCPCall{}, err
	}
	newest, err := headers.get(ctx, q, "WHERE run_id = $1 AND seq = $2", found.Run.ID, found.Run.Progress.Events)
	if err == nil {
		found.UpdatedAt = newest.At
	}
	return *found, err
}

// MCPTwin returns a token's newest call with this fingerprint, among those whose outcome its agent may still be after:
// the calls of the run that it is working in, of a run that was cut short within the last day, and any that is open or unknown.
func (q Queries) MCPTwin(ctx context.Context, token domain.Token, in domain.RunID, fingerprint domain.Digest) (*domain.Call, error) {
	return calls.get(ctx, q, `WHERE id IN (
			SELECT id FROM calls WHERE fingerprint = $3 AND run_id IN (SELECT id FROM runs WHERE `+mcpRuns+`
				AND status <> 'completed' AND (id = $5 OR ended_at IS NULL AND (ending <> '' OR deadline <= `+q.dialect.now+`) OR ended_at > `+q.dialect.now+` - $4))
			UNION SELECT id FROM calls WHERE fingerprint = $3 AND `+openCall+` AND run_id IN (SELECT id FROM runs WHERE `+mcpRuns+`))
		ORDER BY created_at DESC, number DESC LIMIT 1`, token.Owner.PersonID, token.ID, fingerprint, domain.Day.Microseconds(), in)
}

// MCPActedSince reports whether a token has asked for another action since this call: in the call's run, in the run that it is
// working in, or in one that followed. What a run alongside does is no reason to take a repeat for a new call.
func (q Queries) MCPActedSince(ctx context.Context, token domain.Token, in domain.RunID, call *domain.Call) (acted bool, err error) {
	err = q.db.QueryRowContext(ctx, `SELECT EXISTS (SELECT 1 FROM calls WHERE (kind = $3 OR proposal_id <> '' OR acted > 0) AND script_id <> $4
		AND (run_id = $5 AND number > $6 OR run_id <> $5 AND created_at > $7)
		AND run_id IN (SELECT id FROM runs WHERE `+mcpRuns+` AND (id IN ($5, $8) OR created_at >= (SELECT ended_at FROM runs WHERE id = $5))))`,
		token.Owner.PersonID, token.ID, domain.StepAssurance, call.ID, call.RunID, call.Number, call.CreatedAt.UnixMicro(), in).Scan(&acted)
	return acted, err
}

// TreeActivity reports whether a root run is open, and whether it or a descendant has an action that has yet to be carried out.
func (q Queries) TreeActivity(ctx context.Context, root domain.RunID) (open, waiting bool, err error) {
	err = q.db.QueryRowContext(ctx, `SELECT EXISTS (SELECT 1 FROM runs WHERE id = $1 AND ended_at IS NULL),
		EXISTS (SELECT 1 FROM proposals WHERE run_id IN (SELECT id FROM runs WHERE root_id = $1) AND status IN ('pending', 'approved', 'executing'))`, root).Scan(&open, &waiting)
	return open, waiting, err
}
