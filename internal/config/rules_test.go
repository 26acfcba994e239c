package config_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/config"
)

func TestRulesComeBackFromTextAsTheyWere(t *testing.T) {
	for _, rules := range []domain.Rules{{}, {
		AllowedDomains: []string{"*.example.org"}, MaxRecipients: 3,
		Custom:           []domain.Rule{{Name: "no", Require: "!(a: \"b\" < 1) &&\n  c # d", Message: "null"}},
		ProhibitedMemory: []domain.Prohibition{{Name: "007", Pattern: `[0-9]{4}\s*\\`}},
		Approvals:        []domain.ApprovalRule{{Tools: []domain.ToolName{"mail_send"}, Approvers: domain.Approvers{People: []string{"o'neil", "true"}, Count: 2}}},
	}} {
		text, err := config.FormatRules(rules)
		require.NoError(t, err)
		again, err := config.ParseRules("rules", text)
		require.NoError(t, err, text)
		assert.Equal(t, rules, again, text)
	}
	_, err := config.ParseRules("rules", strings.Repeat("#", 1<<20))
	assert.Equal(t, domain.CodeTooLarge, domain.CodeOf(err))
}
