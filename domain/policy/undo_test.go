package policy_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/policy"
)

func TestUndoShowsWhatIsKnownAndTakesTheRestFromTheResult(t *testing.T) {
	t.Parallel()
	rule := policy.UndoRule{Tool: "move", Arguments: map[string]string{
		"from": "arguments.to", "force": "true", "id": "result.ids[0]", "note": "has(arguments.note) ? arguments.note : null"}}
	require.NoError(t, rule.Check("undo"))
	var proposal domain.Proposal
	proposal.Arguments = json.RawMessage(`{"to":"b"}`)
	undo, err := rule.For(proposal.Arguments)
	require.NoError(t, err)
	assert.JSONEq(t, `{"force":true,"from":"b"}`, string(undo.Arguments))

	proposal.Undo, proposal.Status = undo, domain.ProposalUnknown
	_, err = policy.UndoCall(&proposal)
	assert.Equal(t, domain.CodeWrongState, domain.CodeOf(err))
	proposal.Status, proposal.Receipt = domain.ProposalExecuted, &domain.Receipt{Result: json.RawMessage(`{"ids":[7]}`)}
	call, err := policy.UndoCall(&proposal)
	require.NoError(t, err)
	assert.JSONEq(t, `{"force":true,"from":"b","id":7}`, string(call.Arguments))

	proposal.Receipt.Result = nil
	_, err = policy.UndoCall(&proposal)
	assert.ErrorContains(t, err, "argument id")
	assert.ErrorContains(t, policy.UndoRule{Tool: "move", Arguments: map[string]string{"to": "trash"}}.Check("undo"), "undo.arguments.to")
}
