package web

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/display"
)

const maxGrantUses = 1_000_000

// grantForm is the form for a grant, on its own or with an approval.
type grantForm struct {
	path    string
	initial domain.GrantRequest
	scopes  []option
	tokens  holders
	// tools is for a grant on its own, and with for one that comes with an approval.
	tools []option
	with  *approval
	// preview is nil until the form has been sent.
	preview *grantPreview
}

// scopeChoice is a scope and what it names, as the value of one option.
func scopeChoice[ID ~string](scope domain.GrantScope, id ID) string {
	return string(scope) + ":" + string(id)
}

var standingChoice = option{scopeChoice(domain.ScopeStanding, ""), "Standing: every run"}

func (a *app) allowForm(r *request) (grantForm, error) {
	view, err := a.heldApproval(r)
	if err != nil {
		return grantForm{}, err
	}
	suggested, suggestErr := a.control.SuggestGrant(r.Context(), r.caller, view.ID)
	tokens, tokensErr := every(r, a.control.Tokens)
	scopes := []option{{scopeChoice(domain.ScopeRun, view.RunID), "This run"}}
	if view.run.IsReplier() {
		scopes = []option{{scopeChoice(domain.ScopeRun, *view.run.ParentID), "The run that asked for this reply"}}
	}
	if view.run.Depth() > 0 && suggested.RunID != view.run.RootID {
		scopes = append(scopes, option{scopeChoice(domain.ScopeRun, view.run.RootID), "Its root run"})
	}
	scopes = append(scopes, option{scopeChoice(domain.ScopeWorkItem, view.run.WorkItemID), "This Work Item"}, standingChoice)
	return grantForm{path: proposalPath(view.ID) + "/allow", initial: suggested, tokens: tokens, with: &view, scopes: scopes}, cmp.Or(suggestErr, tokensErr)
}

func (a *app) newGrantForm(r *request) (grantForm, error) {
	latest := domain.PageRequest{Limit: pageSize}
	tools, toolsErr := every(r, a.control.Tools)
	tokens, tokensErr := every(r, a.control.Tokens)
	items, itemsErr := a.control.WorkItems(r.Context(), r.caller, domain.WorkItemFilter{Owner: r.caller.Person.ID}, latest)
	runs, runsErr := a.control.Runs(r.Context(), r.caller, domain.RunFilter{Owner: r.caller.Person.ID, Roots: true}, latest)
	form := grantForm{path: "/grants/new", tokens: tokens, scopes: []option{standingChoice},
		initial: domain.GrantRequest{ExpiresIn: domain.DefaultTimeout, GrantTerms: domain.GrantTerms{MaxUses: 10}}}
	for _, tool := range tools {
		if tool.Class.Grantable() {
			form.tools = append(form.tools, option{string(tool.Name), spelled(string(tool.Name))})
		}
	}
	for _, run := range slices.DeleteFunc(runs.Items, func(run domain.Run) bool { return run.Status.Ended() }) {
		form.scopes = append(form.scopes, option{scopeChoice(domain.ScopeRun, run.ID), "Run: " + shortTitle(run.Title) + ", " + ago(run.CreatedAt)})
	}
	for _, item := range items.Items {
		form.scopes = append(form.scopes, option{scopeChoice(domain.ScopeWorkItem, item.ID), "Work Item: " + shortTitle(item.Title)})
	}
	return form, cmp.Or(toolsErr, tokensErr, itemsErr, runsErr)
}

func shortTitle(title string) string { return spelled(display.Gist(title, titleLength)) }

func (form grantForm) holderOptions() []option {
	options := []option{{string(domain.HolderOwner), form.tokens.name(domain.HolderOwner)}}
	for _, token := range form.tokens {
		if token.Role == domain.TokenAgent && token.Valid(time.Now()) {
			options = append(options, option{string(token.ID), tokenName(token.Name)})
		}
	}
	return options
}

// read returns what was typed. With an approval, the tool, holder and target are the proposal's.
func (form grantForm) read(r *request) (domain.GrantRequest, error) {
	terms := domain.GrantTerms{Tool: form.initial.Tool, Holder: form.initial.Holder, Target: form.initial.Target, Condition: r.line("condition"),
		Inherit: r.PostForm.Has("inherit"), MayDisclose: r.PostForm.Has("may_disclose")}
	if form.with == nil {
		terms.Tool, terms.Holder = domain.ToolName(r.line("tool")), domain.Holder(r.line("holder"))
	}
	scope, id, _ := strings.Cut(r.line("scope"), ":")
	if terms.Scope = domain.GrantScope(scope); terms.Scope == domain.ScopeRun {
		terms.RunID = domain.RunID(id)
	} else {
		terms.WorkItemID = domain.WorkItemID(id)
	}
	uses, usesErr := r.number("max_uses", maxGrantUses)
	life, lifeErr := r.duration("expires_in")
	terms.MaxUses = uses
	return domain.GrantRequest{GrantTerms: terms, ExpiresIn: life}, cmp.Or(usesErr, lifeErr)
}
