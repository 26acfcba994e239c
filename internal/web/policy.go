package web

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/display"
)

func (a *app) policyPage(r *request) error {
	text, version, textErr := a.control.PolicyText(r.Context(), r.caller)
	impact, impactErr := a.control.Impact(r.Context(), r.caller, domain.ImpactQuery{Of: domain.ImpactOfPolicy})
	if err := cmp.Or(textErr, impactErr); err != nil {
		return err
	}
	return r.render(policyView(r, text, version, impact))
}

// setPolicy quotes the version that the form showed, so that it cannot undo a change that its author has not seen.
func (a *app) setPolicy(r *request) (string, error) {
	if r.position("version") == 0 {
		return "", domain.Invalidf("version", "must be that of the policy which this replaces")
	}
	return "/team#rules", a.control.SetPolicyText(r.Context(), r.caller, r.text("rules"), r.position("version"))
}

// ruleFields puts a set of rules into words.
func ruleFields(rules domain.Rules) []field {
	var approvals, conditions, prohibited []string
	for _, rule := range rules.Approvals {
		what := strings.Trim(display.Listed(rule.Tools)+", "+display.Listed(rule.Classes), ", ")
		approvals = append(approvals, fmt.Sprintf("%s needs %s.", cmp.Or(what, "Every action"), domain.Quorum{rule.Approvers}))
	}
	for _, rule := range rules.Custom {
		conditions = append(conditions, fmt.Sprintf("%s, on each %s: %s", rule.Name, cmp.Or(display.Listed(rule.Tools), string(rule.Subject)), rule.Require))
	}
	for _, prohibition := range rules.ProhibitedMemory {
		prohibited = append(prohibited, prohibition.Name+": "+prohibition.Pattern)
	}
	return given([]field{
		{"Approvals", strings.Join(approvals, "\n")}, {"Allowed domains", display.Listed(rules.AllowedDomains)}, {"Most recipients", ifSet(rules.MaxRecipients, count)},
		{"Conditions", strings.Join(conditions, "\n")}, {"Never remembered", strings.Join(prohibited, "\n")},
	})
}

const exampleRules = `assurance:
  allowed_domains: [example.org]
  max_recipients: 10
  approvals:
    - classes: [financial]
      roles: [approver]
      count: 2
    - tools: [mail_send]
      roles: [owner, approver]`
