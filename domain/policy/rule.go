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
	// DefaultMaxRecipients is the most recipients of one action, unless the rules set max_recipients.
	DefaultMaxRecipients = 20
	// MaxRecipients is the highest max_recipients that the rules can set.
	MaxRecipients = 500
)

// NormalTenantRules is NormalRules, but leaves the number of recipients to the server unless one is given.
func NormalTenantRules(request domain.PolicyRequest, tools []domain.ToolName) (domain.Rules, error) {
	rules, err := NormalRules(request.Assurance, tools)
	rules.MaxRecipients = request.Assurance.MaxRecipients
	return rules, err
}

var domainPattern = regexp.MustCompile(`^(\*\.)?[^\s@*,;/.]+(\.[^\s@*,;/.]+)+$`)

// NormalRules checks the rules and returns them in one spelling, so that a new spelling is not a new policy.
func NormalRules(given domain.Rules, tools []domain.ToolName) (domain.Rules, error) {
	normal := domain.Rules{MaxRecipients: cmp.Or(given.MaxRecipients, DefaultMaxRecipients), ProhibitedMemory: given.ProhibitedMemory, RequirePasskeys: given.RequirePasskeys}
	if err := checkProhibitions(given.ProhibitedMemory); err != nil {
		return domain.Rules{}, err
	}
	if normal.MaxRecipients < 1 || normal.MaxRecipients > MaxRecipients {
		return domain.Rules{}, domain.Invalidf("assurance.max_recipients", "must be from 1 to %d", MaxRecipients)
	}
	for i, spelling := range given.AllowedDomains {
		name := strings.ToLower(strings.TrimPrefix(strings.TrimSpace(spelling), "@"))
		if !domainPattern.MatchString(name) {
			return domain.Rules{}, domain.Invalidf(fmt.Sprintf("assurance.allowed_domains[%d]", i), "%q is not a domain such as example.org or *.example.org", spelling)
		}
		normal.AllowedDomains = append(normal.AllowedDomains, name)
	}
	slices.Sort(normal.AllowedDomains)
	for i, rule := range given.Custom {
		rule.Subject = cmp.Or(rule.Subject, domain.SubjectAction)
		if err := checkRule(rule, fmt.Sprintf("assurance.rules[%d]", i), normal.Custom, tools); err != nil {
			return domain.Rules{}, err
		}
		normal.Custom = append(normal.Custom, rule)
	}
	for i, typed := range given.Approvals {
		rule, err := normalApprovalRule(typed, fmt.Sprintf("assurance.approvals[%d]", i), tools)
		if err != nil {
			return domain.Rules{}, err
		}
		normal.Approvals = append(normal.Approvals, rule)
	}
	return normal, nil
}

func checkRule(rule domain.Rule, field string, earlier []domain.Rule, tools []domain.ToolName) error {
	if err := domain.FirstError(domain.Require(field+".name", rule.Name, domain.CheckLine), domain.Require(field+".require", rule.Require, domain.CheckText)); err != nil {
		return err
	}
	if slices.ContainsFunc(earlier, func(other domain.Rule) bool { return other.Name == rule.Name }) {
		return domain.Invalidf(field+".name", "%q is the name of an earlier rule", rule.Name)
	}
	if rule.Subject != domain.SubjectAction && rule.Subject != domain.SubjectRun {
		return domain.Invalidf(field+".subject", "must be action or run")
	}
	if rule.Subject == domain.SubjectRun && len(rule.Tools) > 0 {
		return domain.Invalidf(field+".tools", "a rule on the run judges no tool")
	}
	for _, tool := range rule.Tools {
		if !slices.Contains(tools, tool) {
			return domain.UnknownTool(field+".tools", tool, tools)
		}
	}
	if _, err := compileRule(rule); err != nil {
		return domain.Invalidf(field+".require", "rule %q does not compile: %v", rule.Name, err)
	}
	return nil
}

// compileRule declares each fact by its full name, so that a misspelt one stops start-up.
func compileRule(rule domain.Rule) (cel.Program, error) {
	texts, byValue := cel.ListType(cel.StringType), cel.MapType(cel.StringType, cel.StringType)
	options := []cel.EnvOption{
		cel.Variable("run.title", cel.StringType), cel.Variable("run.driver", cel.StringType),
		cel.Variable("run.tools", texts), cel.Variable("run.revision", cel.IntType),
		cel.Variable("run.depth", cel.IntType), cel.Variable("run.steps", cel.IntType), cel.Variable("run.tokens", cel.IntType),
		cel.Variable("run.task_type", cel.StringType), cel.Variable("run.risk", cel.StringType), cel.Variable("run.classification", cel.StringType),
	}
	if rule.Subject != domain.SubjectRun {
		options = append(options,
			cel.Variable("tool", cel.StringType), cel.Variable("target", cel.StringType), cel.Variable("recipients", texts),
			cel.Variable("class", cel.StringType), argumentsVariable,
			cel.Variable("provenance.recipients", byValue), cel.Variable("provenance.links", byValue),
			cel.Variable("provenance.reply_to_differs", cel.BoolType), cel.Variable("provenance.copied_passages", cel.IntType))
	}
	return compileCondition(rule.Require, options...)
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
		arguments, err := judgedArguments(*action)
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

func origins(traces []domain.Trace) map[string]string {
	byValue := make(map[string]string, len(traces))
	for _, trace := range traces {
		byValue[trace.Value] = string(trace.Origin)
	}
	return byValue
}
