package store

import (
	"context"

	"github.com/countersign/countersign/domain"
)

var storedMessages = table[domain.Message]{name: "messages", columns: func(m *domain.Message) []column {
	return []column{fixed("number", &m.Number), fixed("step", &m.Step), fixed("message", asJSON(m)),
		fixed("memo", asJSON(&m.Memo)), fixed("pinned", &m.Pinned)}
}}

var messages = table[domain.Message]{name: "messages", columns: func(m *domain.Message) []column {
	tool := new(domain.ToolName)
	return append(storedMessages.columns(m), fixed("COALESCE((SELECT tool FROM calls WHERE calls.id = result_of), '')", tool), fixed(sharedResult, &resultText{m, tool}))
}}

// Transcript returns the agent's messages in order, from the one with this number.
func (q Queries) Transcript(ctx context.Context, run domain.RunID, from int) ([]domain.Message, error) {
	return messages.list(ctx, q, "WHERE run_id = $1 AND number >= $2 ORDER BY number", run, from)
}

var memos = table[domain.Message]{name: "messages", columns: func(m *domain.Message) []column {
	return []column{fixed("number", &m.Number), fixed("memo", asJSON(&m.Memo)), fixed("pinned", &m.Pinned)}
}}

// Memos returns only the memos of the messages before a number: all that are pinned, and the most recent others.
func (q Queries) Memos(ctx context.Context, run domain.RunID, before, recent int) ([]domain.Message, error) {
	if before <= 1 {
		return nil, nil
	}
	return memos.list(ctx, q, `WHERE run_id = $1 AND pinned AND number < $2
		UNION ALL SELECT number, memo, pinned FROM messages WHERE run_id = $1 AND number >= $2 AND number < $3 ORDER BY number`, run, before-recent, before)
}

func (r *RunTx) saveMessages(ctx context.Context) error {
	for _, message := range r.Messages {
		var resultOf *domain.CallID
		if message.Whole == 0 && message.Memo != nil && message.Memo.Status == domain.CallDone && r.sharesResult(message.CallID) {
			resultOf, message.Text = &message.CallID, ""
		}
		if err := storedMessages.insert(ctx, r.Tx.Queries, &message, append(owned(&r.Run.Owner), fixed("run_id", &r.Run.ID), fixed("result_of", &resultOf))...); err != nil {
			return err
		}
	}
	return nil
}

// PinnedAfter returns the pinned messages after a number. Among them are all of the owner's, carried ones too.
func (q Queries) PinnedAfter(ctx context.Context, run domain.RunID, number int) ([]domain.Message, error) {
	return messages.list(ctx, q, "WHERE run_id = $1 AND pinned AND number > $2 ORDER BY number", run, number)
}
