package store

import (
	"context"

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
		fixed("key_hash", &c.KeyHash), fixed("fingerprint", &c.Fingerprint), mutable("claimable", &c.Claimable),
		mutable("memories", asJSON(&c.Memories)),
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

// CallByKey returns the owner's call, in any run, that has this request's tool and key.
// It takes the owner's lock, so that of two runs that race with one key, the second sees the first.
func (r *RunTx) CallByKey(ctx context.Context, request domain.CallRequest) (*domain.Call, error) {
	if err := r.Tx.lockOwner(ctx, r.Run.Owner); err != nil {
		return nil, err
	}
	return calls.get(ctx, r.Tx.Queries, "WHERE owner_id = $1 AND key_hash = $2 AND key_hash <> ''", r.Run.Owner.PersonID, request.KeyHash(r.Run.ID))
}

// KeyedCall returns a call of the owner's, in any run, if it has a key.
func (q Queries) KeyedCall(ctx context.Context, owner domain.Owner, id domain.CallID) (*domain.Call, error) {
	return calls.get(ctx, q, "WHERE owner_id = $1 AND id = $2 AND key_hash <> ''", owner.PersonID, id)
}
