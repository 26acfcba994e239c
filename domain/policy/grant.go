package policy

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"

	"github.com/countersign/countersign/domain"
)

// IssueGrant returns the grant that a request asks for, on a tool of this class that names this amount, if any.
// Its holder and target must be filled in.
func IssueGrant(request domain.GrantRequest, by domain.Actor, class domain.ToolClass, amount string, now time.Time) (domain.Grant, error) {
	if err := domain.FirstError(by.RequireOwner(), checkScope(request.GrantTerms), domain.CheckLine("target", string(request.Target))); err != nil {
		return domain.Grant{}, err
	}
	condition, err := CompileGrantCondition(request.Condition)
	switch {
	case !class.HasEffect():
		return domain.Grant{}, domain.Invalidf("tool", "%s only reads, and needs no grant", request.Tool)
	case class == domain.ClassFinancial && amount == "":
		return domain.Grant{}, domain.Invalidf("tool", "%s is financial, so each call needs your own approval, unless its entry in the config names the argument that holds its amount, as in \"amount: cents\"", request.Tool)
	case !class.Grantable() && amount == "":
		return domain.Grant{}, domain.Invalidf("tool", "%s is %s, so each call needs your own approval", request.Tool, class)
	case request.Tool == domain.ToolBrowserAct:
		return domain.Grant{}, domain.Invalidf("tool", "each request that a page sends needs your own approval; a grant for %s lets the agent visit a site", domain.ToolBrowserOpen)
	case err != nil:
		return domain.Grant{}, err
	case class == domain.ClassCodeExecution && len(condition.fields) == 0 && (request.Tool != domain.ToolCodeRun || request.Scope != domain.ScopeRun):
		return domain.Grant{}, domain.Invalidf("condition", "must say something of the arguments, since %s runs code", request.Tool)
	case request.MaxUses < 0:
		return domain.Grant{}, domain.Invalidf("max_uses", "must be 1 or more")
	}
	end, err := endOf(request.ExpiresIn, request.Until, now)
	if err := domain.FirstError(request.Check(request.Tool, amount), err); err != nil {
		return domain.Grant{}, err
	}
	request.Amount = amount
	return domain.Grant{GrantTerms: request.GrantTerms, Status: domain.GrantActive, ExpiresAt: end, CreatedBy: by, CreatedAt: now}, nil
}

// endOf returns the end of a grant or a routine, which is given as a length of time or as a moment.
func endOf(expiresIn domain.Duration, until, now time.Time) (time.Time, error) {
	switch {
	case until.IsZero() && expiresIn <= 0:
		return until, domain.Invalidf("expires_in", "must be %s", domain.DurationSyntax)
	case until.IsZero():
		return domain.After(now, expiresIn), nil
	case expiresIn != 0:
		return until, domain.Invalidf("until", "cannot go with expires_in")
	case !until.After(now) || until.Sub(now) > domain.MaxDuration:
		return until, domain.Invalidf("until", "must be in the next 366 days")
	default:
		return until.UTC().Truncate(time.Microsecond), nil
	}
}

func checkScope(terms domain.GrantTerms) error {
	switch err := domain.CheckOneOf("scope", terms.Scope, domain.ScopeRun, domain.ScopeWorkItem, domain.ScopeStanding); {
	case err != nil:
		return err
	case (terms.Scope == domain.ScopeRun) != (terms.RunID != ""):
		return domain.Invalidf("run_id", "goes with the scope run, and only with it")
	case (terms.Scope == domain.ScopeWorkItem) != (terms.WorkItemID != ""):
		return domain.Invalidf("work_item_id", "goes with the scope work_item, and only with it")
	default:
		return nil
	}
}

// maxConditionBytes is the size of a grant's condition.
const maxConditionBytes = 32 << 10

// GrantCondition is a grant's condition, compiled, with the arguments and addresses that it mentions. A grant covers a proposal
// if it Reaches the action, its condition Fits, and HeldBack gives no reason against it.
type GrantCondition struct {
	text       string
	program    cel.Program
	fields     []string
	recipients bool
	files      bool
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
	program, tree, err := compileExpression(text, argumentsVariable, cel.Variable("recipients", cel.ListType(cel.StringType)), cel.Variable("files", cel.ListType(cel.StringType)))
	if err == nil {
		err = requireBool(tree)
	}
	if err != nil {
		return GrantCondition{}, domain.Invalidf("condition", "does not compile: %s", domain.Excerpt(err.Error(), 1000))
	}
	condition := GrantCondition{text: text, program: program, spelt: map[string][]string{}}
	shadowed := false // A loop's own variable may have the name files.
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
		condition.files = condition.files || node.AsIdent() == "files"
		if node.Kind() == ast.ComprehensionKind {
			shadowed = shadowed || slices.Contains([]string{node.AsComprehension().IterVar(), node.AsComprehension().IterVar2()}, "files")
		}
	}))
	condition.files = condition.files && !shadowed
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
	arguments, err := judgedArguments(action)
	if err != nil {
		return false
	}
	holds, _ := evalCondition(c.program, map[string]any{"arguments": arguments, "recipients": action.Recipients, "files": action.WrittenFiles()})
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
	// To name a recipient is to know them. Whether they may be told what was read is for HeldBack to say.
	provenance.Borrowed = slices.Clone(provenance.Borrowed)
	for i, b := range provenance.Borrowed {
		if b.Reason == domain.BorrowedToStranger {
			provenance.Borrowed[i].WarnsOf = slices.DeleteFunc(slices.Clone(b.WarnsOf), func(reader string) bool { return c.needs(reader, action) })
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
func Reaches(grant domain.Grant, run domain.Run, action domain.Action) bool {
	if ancestors := run.Contract.Delegation.Ancestors; run.IsReplier() && grant.RunID != run.ID { // It stands in for its parent.
		run.ID, run.Contract.Delegation.Ancestors = ancestors[len(ancestors)-1], ancestors[:len(ancestors)-1]
	}
	inScope := grant.Scope == domain.ScopeStanding || grant.Scope == domain.ScopeWorkItem && grant.WorkItemID == run.WorkItemID ||
		grant.Scope == domain.ScopeRun && slices.Contains(run.Contract.Delegation.Ancestors, grant.RunID)
	inScope = inScope && (run.Depth() == 0 || grant.Inherit) || grant.Scope == domain.ScopeRun && grant.RunID == run.ID
	return inScope && grant.Owner == run.Owner && grant.Holder == run.Holder() &&
		grant.Tool == action.Tool && grant.Definition == action.Definition && grant.Target == action.Target
}

// Fits reports whether the proposal is of the kind that the condition allows. See also HeldBack.
func (c GrantCondition) Fits(proposal *domain.Proposal) bool {
	return proposal.Ungrantable() == "" && len(c.unmentioned(proposal.Action)) == 0 && c.isTrue(proposal.Action)
}

// Allows reports whether an action is within a grant's own terms. It needs nothing of the run, so evidence can be held to it.
func Allows(grant domain.Grant, action domain.Action) bool {
	condition, err := CompileGrantCondition(grant.Condition)
	return err == nil && grant.Tool == action.Tool && grant.Definition == action.Definition && grant.Target == action.Target &&
		len(condition.unmentioned(action)) == 0 && condition.isTrue(action) && grant.AllowsEach(action)
}

// HeldBack says why a grant does not cover a proposal that fits its condition, or returns "".
func HeldBack(grant domain.Grant, condition GrantCondition, proposal *domain.Proposal) string {
	for _, unshared := range proposal.Provenance.Unshared {
		named := unshared.Reader == string(grant.Target) || condition.needs(unshared.Reader, proposal.Action)
		if !grant.MayDisclose || !named {
			return fmt.Sprintf("its writer had read %s, which %s was not meant to see", unshared.Source, unshared.Reader)
		}
	}
	// A condition that pins the text, or names a document, did not mean to allow whatever a run may write into a file.
	if written := proposal.WrittenFiles(); len(written) > 0 && !condition.files {
		return fmt.Sprintf("it attaches %q, which a run wrote, and the grant's condition does not mention files", written[0])
	}
	for _, trace := range proposal.Provenance.Recipients {
		if trace.Origin == domain.OriginMentioned {
			return fmt.Sprintf("%s is %s", trace.Value, trace.Explain())
		}
	}
	if trace, found := proposal.Provenance.FromCorrespondent(); found {
		return fmt.Sprintf("%s is neither in your words nor in the conversation", trace.Value)
	}
	return ""
}

// MayDiscloseTo reports whether a grant that has covered a visit to a host lets that host learn whatever the run reads.
func MayDiscloseTo(grant domain.Grant, host string) bool {
	condition, err := CompileGrantCondition(grant.Condition)
	return err == nil && grant.MayDisclose && len(condition.spelt[host]) > 0
}

// PreviewGrant tries the grant on past proposals.
func PreviewGrant(grant domain.Grant, recipientFields []string, past []domain.Proposal, runs map[domain.RunID]domain.Run) (domain.GrantPreview, error) {
	condition, err := CompileGrantCondition(grant.Condition)
	if err != nil {
		return domain.GrantPreview{}, err
	}
	preview := domain.GrantPreview{Grant: grant, Examined: len(past), Covered: []domain.PastProposal{}, MustBeEmpty: []string{}}
	for _, name := range recipientFields {
		if !condition.recipients && !slices.Contains(condition.fields, name) {
			preview.MustBeEmpty = append(preview.MustBeEmpty, name)
		}
	}
	for _, p := range past {
		ofOthers := slices.DeleteFunc(slices.Clone(p.Warnings), func(warning domain.Warning) bool { return warning.ProposalID == "" })
		p.Provenance = condition.TrustRecipients(p.Action, p.CurrentProvenance())
		p.Warnings = append(p.Provenance.Warnings(), ofOthers...)
		run, ofItsHolder := runs[p.RunID], grant
		ofItsHolder.Holder = run.Holder()
		switch {
		case !Reaches(ofItsHolder, run, p.Action) || !condition.Fits(&p) || !grant.AllowsEach(p.Action):
		case grant.Holder != run.Holder():
			preview.OtherHolders++
		case HeldBack(grant, condition, &p) != "":
			preview.HeldBack++
		default:
			preview.Covered = append(preview.Covered, domain.PastProposal{ID: p.ID, RunID: p.RunID, Effect: p.Effect, Status: p.Status, CreatedAt: p.CreatedAt})
		}
	}
	return preview, nil
}

// SuggestGrant returns a cautious grant for calls that are similar to a proposal. It never names an address that was
// flagged, since those that a condition spells out count as the owner's.
func SuggestGrant(proposal *domain.Proposal, run domain.Run) (domain.GrantRequest, error) {
	if err := proposal.RequireSuggestible(); err != nil {
		return domain.GrantRequest{}, err
	}
	action, scope := proposal.Action, run.ID
	action.Recipients = proposal.UnflaggedRecipients()
	if run.IsReplier() { // It ends with its one reply.
		scope = *run.ParentID
	}
	request := domain.GrantRequest{ExpiresIn: domain.DefaultTimeout, GrantTerms: domain.GrantTerms{Tool: proposal.Tool, Condition: suggestCondition(action),
		Scope: domain.ScopeRun, RunID: scope, Holder: run.Holder(), Target: proposal.Target, MaxUses: 10}}
	if proposal.Tool == domain.ToolCodeRun { // Any code, for as long as the run can last.
		request.Condition, request.MaxUses, request.ExpiresIn = "true", 0, domain.Duration(max(run.Deadline.Sub(run.CreatedAt).Round(time.Hour), time.Hour))
	}
	return request, nil
}

// suggestCondition pins whom the action reaches, if anyone, and otherwise the arguments that look like names and not like content.
func suggestCondition(action domain.Action) string {
	choices := domain.GrantChoices{To: action.Recipients, Written: action.WrittenFiles()}
	if action.Tool.WritesMail() {
		choices.Kind, choices.Attachments = suggestMail(action)
	}
	if address, err := url.Parse(action.Fetches()); err == nil && address.Host != "" {
		return domain.GrantChoices{Arguments: []domain.ArgumentLimit{domain.LimitText("url", domain.TestStartsWith, address.Scheme+"://"+address.Host+"/")}}.Condition()
	}
	fields := action.Fields()
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		value := fields[name]
		pinned := len(action.Recipients) == 0 && name != "id" && nameLike(value)
		if slices.Contains(action.RecipientFields, name) {
			pinned = !domain.OnlyAddresses(value)
		}
		if !domain.BlankJSON(value) && (pinned || action.Class == domain.ClassCodeExecution) {
			choices.Arguments = append(choices.Arguments, domain.ArgumentLimit{Name: name, Test: domain.TestIs, Value: value})
		}
	}
	return choices.Condition()
}

// suggestMail returns the narrowest kind and attachments that cover a mail.
func suggestMail(action domain.Action) (kind domain.GrantKind, attachments domain.GrantAttachments) {
	if action.Reply != nil {
		kind = domain.GrantReplies
	} else if action.Forwards() == "" {
		kind = domain.GrantNoForwards
	}
	if len(action.Attachments) == 0 {
		attachments = domain.AttachNone
	} else if action.Forwards() == "" && !slices.ContainsFunc(action.Attachments, domain.Document.IsFromMail) {
		attachments = domain.AttachDocuments
	}
	return kind, attachments
}

var prose = regexp.MustCompile(`\\n|^"[^/]* [^/]*"$`)

func nameLike(value json.RawMessage) bool { return len(value) <= 300 && !prose.Match(value) }

// GrantQuotes reports whether the grant was given after a proposal was made, and its condition has one of that proposal's values in it.
func GrantQuotes(grant domain.Grant, proposal domain.Proposal) bool {
	if grant.Tool != proposal.Tool || grant.CreatedAt.Before(proposal.CreatedAt) {
		return false
	}
	values := slices.Concat(proposal.Recipients, proposal.Strings())
	if address, err := url.Parse(proposal.Fetches()); err == nil && address.Host != "" {
		values = append(values, address.Scheme+"://"+address.Host+"/")
	}
	return slices.ContainsFunc(values, func(value string) bool {
		quoted, _ := domain.Canonical(value) // Text always encodes.
		return value != "" && (strings.Contains(grant.Condition, string(quoted)) || strings.Contains(grant.Condition, "'"+value+"'"))
	})
}
