package policy_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/policy"
)

func TestDifferencePointsOutAllThatLoosens(t *testing.T) {
	t.Parallel()
	tools := domain.Offer{Tools: []domain.ToolName{domain.ToolMailRead, domain.ToolMailSend}}
	var tight domain.ProfileRequest
	require.NoError(t, json.Unmarshal([]byte(`{"defaults": {"tools": ["mail_read"], "budget": {"cost_usd": 1}, "timeout": "1h", "approval_timeout": "1h",
		"risk": "high", "classification": "restricted", "escalation": "fail_closed", "memory": "none", "output_schema": {"type": "object"}, "context": {"max_tokens": 4096},
		"models": {"allow": ["a"], "regions": ["eu"], "capabilities": ["x"], "min_context_tokens": 9, "max_price": 2}}}`), &tight))
	loose := domain.ProfileRequest{Instructions: "Copy Eve@example.net, and link to https://example.net/pay."}

	loosened := policy.Differences(tight, loose, tools)
	require.Len(t, loosened, 17)
	for _, difference := range loosened {
		assert.NotEmpty(t, difference.Loosens, difference.Field)
	}
	assert.Contains(t, loosened[0].Loosens, ": eve@example.net, https://example.net/pay")
	assert.Equal(t, domain.Difference{Field: "tools", From: "mail_read", To: "mail_read, mail_send", Loosens: "runs gain mail_send"}, loosened[1])
	for _, difference := range policy.Differences(loose, tight, tools) {
		assert.Empty(t, difference.Loosens, difference.Field)
	}
	assert.Empty(t, policy.Differences(tight, tight, tools))
}
