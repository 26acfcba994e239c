package policy_test

import (
	"encoding/json"
	"testing"
	"time"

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

func TestARerunKeepsItsVersionUnlessARollbackWithdrewIt(t *testing.T) {
	t.Parallel()
	var history domain.Admissions
	admit := func(kind domain.AdmissionKind, versions ...int) []int {
		for _, version := range versions {
			history = append(history, domain.Admission{ProfileVersion: domain.ProfileVersion{Version: version}, Kind: kind, Replaces: history.Current()})
		}
		return []int{history.ForRerun(1), history.ForRerun(2), history.ForRerun(3)}
	}
	assert.Equal(t, []int{1, 2, 3}, admit(domain.AdmissionSaved, 1, 2, 3))
	assert.Equal(t, []int{1, 1, 1}, admit(domain.AdmissionRolledBack, 1))
	assert.Equal(t, []int{1, 4, 4}, admit(domain.AdmissionSaved, 4))
	assert.Equal(t, []int{1, 3, 3}, admit(domain.AdmissionRolledBack, 3))
	assert.Equal(t, 3, history.ForRerun(4))
}

func TestEachRollbackGoesFurtherBack(t *testing.T) {
	t.Parallel()
	var history domain.Admissions
	admit := func(version int) {
		next, err := history.Next(domain.Admission{ProfileVersion: domain.ProfileVersion{Version: version}, By: domain.Actor{Kind: domain.ActorOwner}}, time.Time{})
		require.NoError(t, err)
		history = append(history, next)
	}
	for _, version := range []int{1, 2, 4} {
		admit(version)
	}
	for _, want := range []int{2, 1} {
		version, err := history.Rollback(domain.RollbackRequest{})
		require.NoError(t, err)
		require.Equal(t, want, version)
		admit(version)
	}
	for version, want := range map[int]domain.Code{0: domain.CodeWrongState, 1: domain.CodeWrongState, 3: domain.CodeInvalid, 4: ""} {
		_, err := history.Rollback(domain.RollbackRequest{Version: version})
		assert.Equal(t, want, domain.CodeOf(err), version)
	}
	_, err := history.Next(domain.Admission{By: domain.Actor{Kind: domain.ActorGrant}}, time.Time{})
	assert.Equal(t, domain.CodeForbidden, domain.CodeOf(err))
}
