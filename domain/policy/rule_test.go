package policy_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/policy"
)

func only(rule domain.Rule) domain.Rules {
	rule.Name = "own"
	return domain.Rules{Custom: []domain.Rule{rule}}
}

func TestRuleFailsUnlessItPlainlyHolds(t *testing.T) {
	t.Parallel()
	facts := mailFacts("")
	facts.Action.Arguments = json.RawMessage(`{"subject": "Invoice", "bcc": null, "body": "` + strings.Repeat("a", 10_000) + `"}`)
	for condition, reason := range map[string]string{
		`recipients.all(r, r.endsWith("@example.org")) && tool == "mail_send" && run.title == "Invoices"`: "",
		`!has(arguments.bcc) || size(arguments.bcc) == 0`:                                                 "",
		`size(arguments.subject) < 3`:                                                                     "does not hold: size(",
		`size(arguments.cc) == 0`:                                                                         "could not be evaluated: no such key",
		`arguments.subject`:                                                                               "it gave string, not true or false",
		`lists.range(1000).all(i, arguments.body.contains(arguments.body))`:                               "cost limit",
	} {
		got := failures(t, only(domain.Rule{Require: condition}), facts)["rule:own"]
		assert.Contains(t, got, reason, condition)
		assert.Equal(t, reason == "", got == "", got)
	}
}

func TestRuleJudgesOnlyItsSubject(t *testing.T) {
	t.Parallel()
	send, read, run := mailFacts(honestBody), mailFacts(honestBody), mailFacts(honestBody)
	read.Action.Tool, read.Class, run.Action = domain.ToolMailRead, domain.ClassReadOnly, nil
	for _, tc := range []struct {
		rule            domain.Rule
		send, read, run bool
	}{
		{domain.Rule{}, true, false, false},
		{domain.Rule{Tools: []domain.ToolName{domain.ToolMailRead}}, false, true, false},
		{domain.Rule{Subject: domain.SubjectRun}, true, true, true},
	} {
		tc.rule.Require, tc.rule.Message = "false", "not today"
		judged := func(facts policy.Facts) bool { return failures(t, only(tc.rule), facts)["rule:own"] == "not today" }
		assert.Equal(t, []bool{tc.send, tc.read, tc.run}, []bool{judged(send), judged(read), judged(run)}, tc.rule)
	}
}

func TestBadRulesAreRefusedByField(t *testing.T) {
	t.Parallel()
	twin := domain.Rule{Name: "twin", Require: "true"}
	for want, rules := range map[string]domain.Rules{
		"Syntax error":                 only(domain.Rule{Require: "size(("}),
		"undeclared reference to 'run": only(domain.Rule{Require: `run.titel == ""`}),
		"reference to 'tool'":          only(domain.Rule{Require: `tool == ""`, Subject: domain.SubjectRun}),
		"gives int, not true or false": only(domain.Rule{Require: "1 + 1"}),
		"rules[0].require: must not":   only(domain.Rule{}),
		"rules[0].subject":             only(domain.Rule{Require: "true", Subject: "mail"}),
		"rules[0].tools":               only(domain.Rule{Require: "true", Tools: []domain.ToolName{"mail_sned"}}),
		"rules[1].name":                {Custom: []domain.Rule{twin, twin}},
		"assurance.max_recipients":     {MaxRecipients: policy.MaxRecipients + 1},
		"assurance.allowed_domains[0]": {AllowedDomains: []string{"example.org, example.net"}},
	} {
		_, err := policy.NormalRules(rules, offer.Tools)
		assert.ErrorContains(t, err, want)
	}
}
