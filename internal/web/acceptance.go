package web

import (
	"slices"
	"strings"

	"github.com/countersign/countersign/domain"
)

// acceptance reads one condition a line. The form has no place for a rule's message, so an unchanged rule keeps its own.
func (r *request) acceptance(before []domain.AcceptanceRule) []domain.AcceptanceRule {
	if !r.PostForm.Has("acceptance") {
		return before
	}
	rules := []domain.AcceptanceRule{}
	for line := range strings.Lines(r.text("acceptance")) {
		condition := strings.TrimSpace(line)
		if i := slices.IndexFunc(before, func(rule domain.AcceptanceRule) bool { return strings.TrimSpace(rule.Require) == condition }); i >= 0 {
			rules = append(rules, before[i])
		} else if condition != "" {
			rules = append(rules, domain.AcceptanceRule{Require: condition})
		}
	}
	return rules
}

func acceptanceLines(rules []domain.AcceptanceRule) string {
	lines := make([]string, len(rules))
	for i, rule := range rules {
		lines[i] = rule.Require
	}
	return strings.Join(lines, "\n")
}

func acceptanceWords(rules []domain.AcceptanceRule) string {
	lines := make([]string, len(rules))
	for i, rule := range rules {
		if lines[i] = rule.Require; rule.Message != "" {
			lines[i] += " — " + rule.Message
		}
	}
	return strings.Join(lines, "\n")
}
