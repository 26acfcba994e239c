package policy

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"cel.dev/cel-go/cel"

	"github.com/countersign/countersign/domain"
)

// Bounds on the recipients of one action. The ceiling is Gmail's.
const (
	DefaultMaxRecipients = 20
	MaxRecipients        = 500
)

// NormalTenantRules is Rules.NormalTenantRules, but leaves the number of recipients to the server unless one is given.
func NormalTenantRules(r domain.PolicyRequest, tools []domain.ToolName) (domain.Rules, error) {
	rules, err := NormalRules(r.Assurance, tools)
	rules.MaxRecipients = r.Assurance.MaxRecipients
	return rules, err
}

var domainPattern = regexp.MustCompile(`^(\*\.)?[^\s@*,;/.]+(\.[^\s@*,;/.]+)+$`)

// NormalRules checks the rules and returns them in one spelling, so that a new spelling is not a new policy.
func NormalRules(r domain.Rules, tools []domain.ToolName) (domain.Rules, error) {
	normal := domain.Rules{MaxRecipients: cmp.Or(r.MaxRecipients, DefaultMaxRecipients), ProhibitedMemory: r.ProhibitedMemory}
	if err := checkProhibitions(r.ProhibitedMemory); err != nil {
		return domain.Rules{}, err
	}
	if normal.MaxRecipients < 1 || normal.MaxRecipients > MaxRecipients {
		return domain.Rules{}, domain.Invalidf("assurance.max_recipients", "must be from 1 to %d", MaxRecipients)
	}
	for i, spelling := range r.AllowedDomains {
		name := strings.ToLower(strings.TrimPrefix(strings.TrimSpace(spelling), "@"))
		if !domainPattern.MatchString(name) {
			return domain.Rules{}, domain.Invalidf(fmt.Sprintf("assurance.allowed_domains[%d]", i), "%q is not a domain such as example.org or *.example.org", spelling)
		}
		normal.AllowedDomains = append(normal.AllowedDomains, name)
	}
	slices.Sort(normal.AllowedDomains)
	for i, rule := range r.Custom {
		rule.Subject = cmp.Or(rule.Subject, domain.SubjectAction)
		if err := checkRule(rule, fmt.Sprintf("assurance.rules[%d]", i), normal.Custom, tools); err != nil {
			return domain.Rules{}, err
		}
		normal.Custom = append(normal.Custom, rule)
	}
	for i, typed := range r.Approvals {
		rule, err := normalApprovalRule(typed, fmt.Sprintf("assurance.approvals[%d]", i), tools)
		if err != nil {
			return domain.Rules{}, err
		}
		normal.Approvals = append(normal.Approvals, rule)
	}
	return normal, nil
}

func checkRule(r domain.Rule, field string, earlier []domain.Rule, tools []domain.ToolName) error {
	if err := domain.FirstError(domain.Require(field+".name", r.Name, domain.CheckLine), domain.Require(field+".require", r.Require, domain.CheckText)); err != nil {
		return err
	}
	if slices.ContainsFunc(earlier, func(other domain.Rule) bool { return other.Name == r.Name }) {
		return domain.Invalidf(field+".name", "%q is the name of an earlier rule", r.Name)
	}
	if r.Subject != domain.SubjectAction && r.Subject != domain.SubjectRun {
		return domain.Invalidf(field+".subject", "must be action or run")
	}
	if r.Subject == domain.SubjectRun && len(r.Tools) > 0 {
		return domain.Invalidf(field+".tools", "a rule on the run judges no tool")
	}
	for _, tool := range r.Tools {
		if !slices.Contains(tools, tool) {
			return domain.UnknownTool(field+".tools", tool, tools)
		}
	}
	if _, err := compileRule(r); err != nil {
		return domain.Invalidf(field+".require", "rule %q does not compile: %v", r.Name, err)
	}
	return nil
}

// compileRule declares each fact by its full name, so that a misspelt one stops start-up.
func compileRule(r domain.Rule) (cel.Program, error) {
	texts, byValue := cel.ListType(cel.StringType), cel.MapType(cel.StringType, cel.StringType)
	options := []cel.EnvOption{
		cel.Variable("run.title", cel.StringType), cel.Variable("run.driver", cel.StringType),
		cel.Variable("run.tools", texts), cel.Variable("run.revision", cel.IntType),
		cel.Variable("run.depth", cel.IntType), cel.Variable("run.steps", cel.IntType), cel.Variable("run.tokens", cel.IntType),
		cel.Variable("run.task_type", cel.StringType), cel.Variable("run.risk", cel.StringType), cel.Variable("run.classification", cel.StringType),
	}
	if r.Subject != domain.SubjectRun {
		options = append(options,
			cel.Variable("tool", cel.StringType), cel.Variable("target", cel.StringType), cel.Variable("recipients", texts),
			cel.Variable("class", cel.StringType), argumentsVariable,
			cel.Variable("provenance.recipients", byValue), cel.Variable("provenance.links", byValue),
			cel.Variable("provenance.reply_to_differs", cel.BoolType), cel.Variable("provenance.copied_passages", cel.IntType))
	}
	return compileCondition(r.Require, options...)
}

type compiledRule struct {
	domain.Rule
	program cel.Program
}

func (r compiledRule) judges(facts Facts) bool {
	switch {
	case facts.Action == nil || r.Subject == domain.SubjectRun:
		// A run that breaks its rules may not act either.
		return r.Subject == domain.SubjectRun
	case len(r.Tools) == 0:
		return facts.Class.HasEffect()
	default:
		return slices.Contains(r.Tools, facts.Action.Tool)
	}
}

func (r compiledRule) judge(facts Facts) domain.Check {
	holds, err := r.isTrue(facts)
	return conditionCheck("rule:"+r.Name, r.Require, r.Message, holds, err)
}

func (r compiledRule) isTrue(facts Facts) (bool, error) {
	run := facts.Run
	tools := make([]string, len(run.Tools))
	for i, tool := range run.Tools {
		tools[i] = string(tool)
	}
	values := map[string]any{
		"run.title": run.Title, "run.driver": string(run.Driver), "run.tools": tools,
		"run.revision": run.Revision, "run.depth": run.Depth(), "run.steps": run.Usage.Steps, "run.tokens": run.Usage.Tokens,
		"run.task_type": run.Contract.TaskType, "run.risk": string(run.Contract.Risk), "run.classification": string(run.Contract.Classification),
	}
	if action := facts.Action; action != nil {
		arguments, err := argumentValues(action.Arguments)
		if err != nil {
			return false, err
		}
		values["tool"], values["class"], values["target"] = string(action.Tool), string(facts.Class), string(action.Target)
		values["recipients"], values["arguments"] = action.Recipients, arguments
		traced := facts.Provenance
		values["provenance.recipients"], values["provenance.links"] = origins(traced.Recipients), origins(traced.Links)
		values["provenance.reply_to_differs"], values["provenance.copied_passages"] = len(traced.ReplyTo) > 0, len(traced.Passages)
	}
	return evalCondition(r.program, values)
}

// maxApprovers bounds how many people one rule can ask for.
const maxApprovers = 5

func normalApprovalRule(r domain.ApprovalRule, field string, tools []domain.ToolName) (domain.ApprovalRule, error) {
	errs := []error{}
	for _, tool := range r.Tools {
		if !slices.Contains(tools, tool) {
			errs = append(errs, domain.UnknownTool(field+".tools", tool, tools))
		}
	}
	for _, class := range r.Classes {
		errs = append(errs, domain.CheckOneOf(field+".classes", class, domain.ToolClasses[1:]...))
	}
	for _, role := range r.Roles {
		errs = append(errs, domain.CheckOneOf(field+".roles", role, domain.RoleOwner, domain.RoleApprover, domain.RoleAdmin))
	}
	r.People = slices.Clone(r.People)
	for i, name := range r.People {
		r.People[i] = domain.NormalName(name)
		errs = append(errs, domain.Require(field+".people", r.People[i], domain.CheckLine))
	}
	r.People = slices.Compact(slices.Sorted(slices.Values(r.People)))
	r.Roles = slices.Compact(slices.Sorted(slices.Values(r.Roles)))
	if len(r.Roles)+len(r.People) == 0 {
		r.Roles = []domain.Role{domain.RoleApprover, domain.RoleOwner}
	}
	switch r.Count = cmp.Or(r.Count, 1); {
	case r.Count < 1 || r.Count > maxApprovers:
		errs = append(errs, domain.Invalidf(field+".count", "must be from 1 to %d", maxApprovers))
	case !slices.ContainsFunc(r.Roles, domain.Role.Approves) && r.Count > len(r.Roles)+len(r.People):
		errs = append(errs, domain.Invalidf(field+".count", "is more people than the rule names"))
	}
	return r, domain.FirstError(errs...)
}

func appliesTo(r domain.ApprovalRule, action domain.Action) bool {
	return len(r.Tools)+len(r.Classes) == 0 || slices.Contains(r.Tools, action.Tool) || slices.Contains(r.Classes, action.Class)
}

// quorumFor never takes away the owner's say in their own memory and profiles, which later runs take for the owner's word.
func quorumFor(p domain.Policy, action domain.Action) (quorum domain.Quorum) {
	for _, rule := range slices.Concat(p.Approvals, p.Tenant.Approvals) {
		if appliesTo(rule, action) {
			quorum = append(quorum, rule.Approvers)
		}
	}
	if quorum != nil && (action.Tool == domain.ToolMemoryWrite || action.Tool == domain.ToolProfilePropose) {
		quorum = append(quorum, domain.OwnerAlone)
	}
	return quorum
}

// CheckApprovals refuses a rule for a tool that only reads. Nobody is asked about those, so it would protect nothing.
func CheckApprovals(r domain.Rules, offer domain.Offer) error {
	for i, rule := range r.Approvals {
		for _, tool := range rule.Tools {
			if offer.Classes[tool] == domain.ClassReadOnly {
				return domain.Invalidf(fmt.Sprintf("assurance.approvals[%d].tools", i), "%s is read_only, and is never put up for approval", tool)
			}
		}
	}
	return nil
}

// PersonImpact works out what a change to one of a tenant's people would do to its unclaimed proposals, and to later ones.
func PersonImpact(changed domain.Person, people []domain.Person, policy domain.Policy, unclaimed []domain.Proposal) domain.Impact {
	impact := domain.Impact{Unmet: []string{}}
	rest := append(slices.DeleteFunc(slices.Clone(people), func(person domain.Person) bool { return person.ID == changed.ID }), changed)
	lost := func(quorum domain.Quorum, owner domain.Owner) bool {
		return quorum.Meetable(people, owner) && !quorum.Meetable(rest, owner)
	}
	for _, proposal := range unclaimed {
		barred := !changed.HasOwnWork() || !changed.MaySend && proposal.Tool == domain.ToolMailSend
		if proposal.Owner.PersonID == changed.ID && barred || proposal.LosesApprovalOf(changed) {
			impact.Voids++
		} else if proposal.Status == domain.ProposalPending && lost(proposal.Verdict.Quorum, proposal.Owner) {
			impact.Strands++
		}
	}
	for _, rule := range slices.Concat(policy.Approvals, policy.Tenant.Approvals) {
		quorum := domain.Quorum{rule.Approvers}
		if slices.ContainsFunc(rest, func(owner domain.Person) bool { return owner.HasOwnWork() && lost(quorum, owner.Owner()) }) {
			impact.Unmet = append(impact.Unmet, quorum.String())
		}
	}
	return impact
}
