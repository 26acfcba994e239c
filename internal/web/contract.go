package web

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/display"
)

// terms reads the fields that the start form and the profile form share. An empty field is left out.
func (r *request) terms() (domain.Defaults, error) {
	budget, budgetErr := r.budget()
	timeout, timeoutErr := r.duration("timeout")
	approvalTimeout, approvalErr := r.duration("approval_timeout")
	conditions, conditionsErr := r.conditions()
	return domain.Defaults{Tools: r.tools(), Budget: budget, Timeout: timeout, ApprovalTimeout: approvalTimeout, Conditions: conditions},
		domain.FirstError(budgetErr, timeoutErr, approvalErr, conditionsErr)
}

func (r *request) conditions() (domain.Conditions, error) {
	models, modelsErr := r.modelConstraints()
	retention, retentionErr := r.duration("retention")
	schema, schemaErr := r.schema()
	bound, boundErr := r.number("context", domain.MaxTokens)
	if bound != 0 && bound < domain.MinContextTokens {
		boundErr = domain.Invalidf("context", "must be at least %d tokens", domain.MinContextTokens)
	}
	return domain.Conditions{
		TaskType: r.line("task_type"), Risk: domain.Risk(r.line("risk")), Classification: domain.Classification(r.line("classification")),
		ApprovalPolicy: domain.ApprovalPolicy(r.line("approval_policy")), Memory: domain.MemoryPolicy(r.line("memory")),
		Escalation: domain.Escalation(r.line("escalation")),
		Models:     models, Context: domain.ContextPolicy{MaxTokens: bound}, OutputSchema: schema, Retention: retention,
	}, domain.FirstError(modelsErr, boundErr, schemaErr, retentionErr)
}

func (r *request) modelConstraints() (domain.ModelConstraints, error) {
	window, windowErr := r.number("min_context_tokens", domain.MaxTokens)
	price, priceErr := r.dollars("max_price")
	return domain.ModelConstraints{Allow: r.list("models"), Regions: r.list("regions"), Capabilities: r.list("capabilities"),
		MinContextTokens: window, MaxPrice: price, Prefer: domain.Preference(r.line("models.prefer"))}, domain.FirstError(windowErr, priceErr)
}

func (r *request) schema() (schema json.RawMessage, err error) {
	if typed := r.line("output_schema"); typed != "" {
		if err := json.Unmarshal([]byte(typed), &schema); err != nil {
			return nil, domain.Invalidf("output_schema", "is not JSON: %v", err)
		}
	}
	return schema, nil
}

// schemaText returns an output schema as the form shows it. It is empty if there is none, since "null" would cancel the
// profile's schema.
func schemaText(schema json.RawMessage) string {
	if schema == nil {
		return ""
	}
	return display.Indented(schema)
}

// termFields puts terms into words. What is not set has none.
func termFields(terms domain.Defaults) (fields []field) {
	for _, fact := range display.Settings(terms) {
		fields = append(fields, field{fact.Label, fact.Words})
	}
	return fields
}

func contractFields(run domain.Run) []field {
	contract := run.Contract
	return append(termFields(run.Settings()), field{"Acceptance", acceptanceWords(contract.Acceptance)},
		field{"Profile", display.IfSet(contract.Profile, profileWords)}, field{"Actor", cmp.Or(contract.Actor.TokenName, contract.Actor.Name, string(contract.Actor.Kind))},
		field{"Tenant", string(contract.TenantID)}, field{"Request id", contract.RequestID}, field{"Correlation id", contract.CorrelationID},
		field{"Version", count(contract.Version)})
}

// nonEmpty drops the fields that have no text.
func nonEmpty(fields []field) []field {
	return slices.DeleteFunc(fields, func(each field) bool { return each.text == "" })
}

// acceptance reads acceptance rules, one condition on each line. The form has no field for a rule's message, so a rule that
// is unchanged keeps the one it had.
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
