package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"

	"github.com/countersign/countersign/domain"
)

// IssueGrant returns the grant that a request asks for, on a tool of this class. Its holder and target must be filled in.
func IssueGrant(r domain.GrantRequest, by domain.Actor, class domain.ToolClass, now time.Time) (domain.Grant, error) {
	if err := domain.FirstError(by.RequireOwner(), checkScope(r.GrantTerms), domain.CheckLine("target", string(r.Target))); err != nil {
		return domain.Grant{}, err
	}
	condition, err := CompileGrantCondition(r.Condition)
	switch {
	case !class.HasEffect():
		return domain.Grant{}, domain.Invalidf("tool", "%s only reads, and needs no grant", r.Tool)
	case !class.Grantable():
		return domain.Grant{}, domain.Invalidf("tool", "%s is %s, so each call needs your own approval", r.Tool, class)
	case err != nil:
		return domain.Grant{}, err
	case class == domain.ClassCodeExecution && len(condition.fields) == 0:
		return domain.Grant{}, domain.Invalidf("condition", "must say something of the arguments, since %s runs code", r.Tool)
	case r.MaxUses < 0:
		return domain.Grant{}, domain.Invalidf("max_uses", "must be 1 or more")
	case r.ExpiresIn <= 0:
		return domain.Grant{}, domain.Invalidf("expires_in", "must be %s", domain.DurationSyntax)
	}
	return domain.Grant{GrantTerms: r.GrantTerms, Status: domain.GrantActive, ExpiresAt: domain.After(now, r.ExpiresIn), CreatedBy: by, CreatedAt: now}, nil
}

func checkScope(t domain.GrantTerms) error {
	switch err := domain.CheckOneOf("scope", t.Scope, domain.ScopeRun, domain.ScopeWorkItem, domain.ScopeStanding); {
	case err != nil:
		return err
	case (t.Scope == domain.ScopeRun) != (t.RunID != ""):
		return domain.Invalidf("run_id", "goes with the scope run, and only with it")
	case (t.Scope == domain.ScopeWorkItem) != (t.WorkItemID != ""):
		return domain.Invalidf("work_item_id", "goes with the scope work_item, and only with it")
	default:
		return nil
	}
}

const maxConditionBytes = 32 << 10

// GrantCondition is a grant's condition, with what it mentions.
type GrantCondition struct {
	text       string
	program    cel.Program
	fields     []string
	recipients bool
	// spelt has, for each address, host or other name that it spells out whole, the strings that do.
	spelt map[string][]string
}

// CompileGrantCondition compiles a grant's CEL, and notes which arguments and addresses it mentions.
func CompileGrantCondition(text string) (GrantCondition, error) {
	if len(text) > maxConditionBytes {
		return GrantCondition{}, domain.TooLarge("condition", len(text), maxConditionBytes)
	}
	if err := domain.Require("condition", text, domain.CheckText); err != nil {
		return GrantCondition{}, err
	}
	program, tree, err := compileExpression(text, argumentsVariable, cel.Variable("recipients", cel.ListType(cel.StringType)))
	if err == nil {
		err = requireBool(tree)
	}
	if err != nil {
		return GrantCondition{}, domain.Invalidf("condition", "does not compile: %s", domain.Excerpt(err.Error(), 1000))
	}
	condition := GrantCondition{text: text, program: program, spelt: map[string][]string{}}
	ast.PreOrderVisit(tree.NativeRep().Expr(), ast.NewExprVisitor(func(node ast.Expr) {
		if field, isField := argumentField(node); isField {
			condition.fields = append(condition.fields, field)
		}
		if text, isText := node.AsLiteral().(types.String); isText {
			name := cmp.Or(domain.HostOf(string(text)), string(text))
			if address, err := domain.ParseAddress("", string(text)); err == nil {
				name = strings.ToLower(address.Address)
			}
			condition.spelt[name] = append(condition.spelt[name], string(text))
		}
		condition.recipients = condition.recipients || node.AsIdent() == "recipients"
	}))
	return condition, nil
}

// argumentField reads arguments.x, arguments.?x and arguments["x"].
func argumentField(node ast.Expr) (string, bool) {
	if node.Kind() == ast.SelectKind {
		return node.AsSelect().FieldName(), node.AsSelect().Operand().AsIdent() == "arguments"
	}
	call := node.AsCall()
	if !slices.Contains([]string{operators.Index, operators.OptIndex, operators.OptSelect}, call.FunctionName()) ||
		call.Args()[0].AsIdent() != "arguments" || call.Args()[1].Kind() != ast.LiteralKind {
		return "", false
	}
	field, isText := call.Args()[1].AsLiteral().Value().(string)
	return field, isText
}

// isTrue is false for a condition that cannot be evaluated.
func (c GrantCondition) isTrue(action domain.Action) bool {
	arguments, err := argumentValues(action.Arguments)
	if err != nil {
		return false
	}
	holds, _ := evalCondition(c.program, map[string]any{"arguments": arguments, "recipients": action.Recipients})
	return holds
}

// unmentioned returns the recipient fields that the action fills and of which the condition says nothing.
// To mention recipients is to mention each field that holds only mail addresses.
func (c GrantCondition) unmentioned(action domain.Action) (names []string) {
	fields := action.Fields()
	for _, name := range action.RecipientFields {
		if !domain.BlankJSON(fields[name]) && !slices.Contains(c.fields, name) && (!c.recipients || !domain.OnlyAddresses(fields[name])) {
			names = append(names, name)
		}
	}
	return names
}

// TrustRecipients makes a recipient the owner's if the condition holds because it spells that address out.
// It does not overrule a task that forbids the address.
func (c GrantCondition) TrustRecipients(action domain.Action, provenance domain.Provenance) domain.Provenance {
	if len(c.spelt) == 0 || !c.isTrue(action) {
		return provenance
	}
	provenance.Recipients = slices.Clone(provenance.Recipients)
	for i, trace := range provenance.Recipients {
		if !trace.Origin.Given() && trace.Origin != domain.OriginRuledOut && c.needs(trace.Value, action) {
			provenance.Recipients[i] = domain.Trace{Value: trace.Value, Origin: domain.OriginOwner, Source: "the condition of the owner's grant"}
		}
	}
	return provenance
}

// needs reports whether the condition would fail with another address in this one's place.
// One that names an address in order to rule it out would not, even where a new spelling has slipped past it.
func (c GrantCondition) needs(address string, action domain.Action) bool {
	text := c.text
	for _, spelling := range c.spelt[address] {
		for _, quote := range []string{`"`, `'`} {
			text = strings.ReplaceAll(text, quote+spelling+quote, quote+"nobody@example.invalid"+quote)
		}
	}
	if text == c.text {
		return false
	}
	without, err := CompileGrantCondition(text)
	return err == nil && !without.isTrue(action)
}

// Reaches reports whether the grant is for this run, tool and account.
func Reaches(g domain.Grant, run domain.Run, action domain.Action) bool {
	if ancestors := run.Contract.Delegation.Ancestors; run.IsReplier() && g.RunID != run.ID { // It stands in for its parent.
		run.ID, run.Contract.Delegation.Ancestors = ancestors[len(ancestors)-1], ancestors[:len(ancestors)-1]
	}
	inScope := g.Scope == domain.ScopeStanding || g.Scope == domain.ScopeWorkItem && g.WorkItemID == run.WorkItemID ||
		g.Scope == domain.ScopeRun && slices.Contains(run.Contract.Delegation.Ancestors, g.RunID)
	inScope = inScope && (run.Depth() == 0 || g.Inherit) || g.Scope == domain.ScopeRun && g.RunID == run.ID
	return inScope && g.Owner == run.Owner && g.Holder == run.Holder() &&
		g.Tool == action.Tool && g.Definition == action.Definition && g.Target == action.Target
}

// Fits reports whether the proposal is of the kind that the condition allows. See also Grant.heldBack.
func (c GrantCondition) Fits(proposal *domain.Proposal) bool {
	return proposal.Ungrantable() == "" && len(c.unmentioned(proposal.Action)) == 0 && c.isTrue(proposal.Action)
}

// HeldBack says why a grant does not cover a proposal that fits its condition, or returns "".
func HeldBack(g domain.Grant, condition GrantCondition, proposal *domain.Proposal) string {
	for _, unshared := range proposal.Provenance.Unshared {
		named := unshared.Reader == string(g.Target) || condition.needs(unshared.Reader, proposal.Action)
		if !g.MayDisclose || !named {
			return fmt.Sprintf("its writer had read %s, which %s was not meant to see", unshared.Source, unshared.Reader)
		}
	}
	for _, trace := range proposal.Provenance.Recipients {
		if trace.Origin == domain.OriginMentioned {
			return fmt.Sprintf("%s is %s", trace.Value, trace.Explain())
		}
	}
	return ""
}
