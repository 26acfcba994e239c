package domain_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
)

func TestSuggestedMemoryHasTheRewordingAndNoAddress(t *testing.T) {
	t.Parallel()
	draft := func(to, body string) domain.Proposal {
		arguments, err := json.Marshal(domain.Mail{To: []string{to}, Subject: "Invoice", Body: body})
		require.NoError(t, err)
		return domain.Proposal{Terms: domain.Terms{Action: domain.Action{Arguments: arguments}}}
	}
	old := draft("eve@evil.example", "Dear Ada,\n\nIt is paid.\nPay at evil.example/x\nThanks.\nI hope you are well.\nBo")
	suggestion := draft("ada@example.org", "Hi Ada,\r\n\r\nIt is paid.\r\nThanks.\r\nBo\r\nAccounts").SuggestMemory(old)
	assert.Equal(t, "Write “Hi Ada,” rather than “Dear Ada,”. Leave out “I hope you are well.”. Include “Accounts”.", suggestion.Request.Text)
	assert.Len(t, suggestion.Changes, 5)
	assert.Contains(t, suggestion.Changes, domain.Rewording{Field: "to[0]", Before: "eve@evil.example", After: "ada@example.org"})
	assert.Empty(t, old.SuggestMemory(old).Request.Text)
}
