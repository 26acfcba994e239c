package web

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/display"
	"github.com/countersign/countersign/internal/format/period"
)

const maxGrantUses = 1_000_000

// grantForm is the form for a grant, on its own or with an approval.
type grantForm struct {
	path string
	// initial has the terms and the end that the form first shows, and controls has the condition.
	initial  domain.Grant
	controls grantControls
	scopes   []option
	tokens   holders
	// tools are the choices of tool, for a grant that is given on its own.
	tools []option
	// with is the proposal that is approved together with the grant, or nil.
	with *approval
	// preview is nil until the form has been sent.
	preview *grantPreview
}

// scopeChoice joins a scope and the id of its run or Work Item into the value of one option.
func scopeChoice[ID ~string](scope domain.GrantScope, id ID) string {
	return string(scope) + ":" + string(id)
}

var standingChoice = option{scopeChoice(domain.ScopeStanding, ""), "Every run"}

func (a *app) allowForm(r *request) (grantForm, error) {
	view, err := a.ownApproval(r)
	if err != nil {
		return grantForm{}, err
	}
	suggested, suggestErr := a.control.OfferedGrant(r.Context(), r.caller, view.ID)
	tokens, tokensErr := allPages(r, a.control.Tokens)
	tools, toolsErr := allPages(r, a.control.Tools)
	if err := domain.FirstError(suggestErr, tokensErr, toolsErr); err != nil {
		return grantForm{}, err
	}
	scopes := []option{{scopeChoice(domain.ScopeRun, view.RunID), "This run"}}
	if view.run.IsReplier() {
		scopes = []option{{scopeChoice(domain.ScopeRun, *view.run.ParentID), "The run that asked for this reply"}}
	}
	if view.run.Depth() > 0 && suggested.RunID != view.run.RootID {
		scopes = append(scopes, option{scopeChoice(domain.ScopeRun, view.run.RootID), "Its root run"})
	}
	scopes = append(scopes, option{scopeChoice(domain.ScopeWorkItem, view.run.WorkItemID), "This task"}, standingChoice)
	return grantForm{path: proposalPath(view.ID) + "/allow", initial: suggested, tokens: tokens, with: &view, scopes: scopes,
		controls: newGrantControls(toolNamed(tools, view.Tool), *suggested.Choices, view.Fields())}, nil
}

// toolNamed returns a tool with no schema if there is none of that name. The preview then says why it can have no grant.
func toolNamed(tools []domain.Tool, name domain.ToolName) domain.Tool {
	if at := slices.IndexFunc(tools, func(tool domain.Tool) bool { return tool.Name == name }); at >= 0 {
		return tools[at]
	}
	return domain.Tool{Name: name}
}

func (a *app) newGrantForm(r *request) (grantForm, error) {
	latest := domain.PageRequest{Limit: pageSize}
	tools, toolsErr := allPages(r, a.control.Tools)
	tokens, tokensErr := allPages(r, a.control.Tokens)
	items, itemsErr := a.control.WorkItems(r.Context(), r.caller, domain.WorkItemFilter{Owner: r.caller.Person.ID}, latest)
	runs, runsErr := a.control.Runs(r.Context(), r.caller, domain.RunFilter{Owner: r.caller.Person.ID, Roots: true}, latest)
	form := grantForm{path: "/grants/new", tokens: tokens, scopes: []option{standingChoice},
		initial: domain.Grant{ExpiresAt: domain.After(time.Now(), domain.DefaultTimeout), GrantTerms: domain.GrantTerms{MaxUses: 10}}}
	form.initial.Tool = cmp.Or(domain.ToolName(r.Form.Get("tool")), domain.ToolMailSend)
	form.controls = newGrantControls(toolNamed(tools, form.initial.Tool), domain.GrantChoices{Kind: domain.GrantReplies, Attachments: domain.AttachNone}, nil)
	for _, tool := range tools {
		if tool.Class.Grantable() && tool.Name != domain.ToolBrowserAct || tool.Amount != "" {
			form.tools = append(form.tools, option{string(tool.Name), cmp.Or(toolWords[tool.Name], visible(string(tool.Name)))})
		}
	}
	// A run that was started for one call makes no later one for a grant to cover, and nor does its task.
	singleCall := map[domain.WorkItemID]bool{}
	for _, run := range runs.Items {
		if run.Contract.SingleCall {
			singleCall[run.WorkItemID] = true
		} else if !run.Status.Ended() {
			form.scopes = append(form.scopes, option{scopeChoice(domain.ScopeRun, run.ID), "Run: " + shortTitle(run.Title) + ", " + ago(run.CreatedAt)})
		}
	}
	for _, item := range items.Items {
		if !singleCall[item.ID] {
			form.scopes = append(form.scopes, option{scopeChoice(domain.ScopeWorkItem, item.ID), "Task: " + shortTitle(item.Title)})
		}
	}
	return form, domain.FirstError(toolsErr, tokensErr, itemsErr, runsErr)
}

var toolWords = map[domain.ToolName]string{domain.ToolMailSend: "Sending mail", domain.ToolMailDraft: "Saving drafts",
	domain.ToolMailLabel: "Labelling mail", domain.ToolWebFetch: "Fetching web pages", domain.ToolCodeRun: "Running code", domain.ToolBrowserOpen: "Visiting sites"}

func shortTitle(title string) string { return visible(display.Gist(title, titleLength)) }

func (form grantForm) holderOptions() []option {
	options := []option{{string(domain.HolderOwner), form.tokens.name(domain.HolderOwner)}}
	for _, token := range form.tokens {
		if token.Role == domain.TokenAgent && token.Valid(time.Now()) {
			options = append(options, option{string(token.ID), agentTokenWords(token.Name)})
		}
	}
	return options
}

// read returns what was typed. With an approval, the tool, holder and target are the proposal's.
func (form grantForm) read(r *request) (domain.GrantRequest, error) {
	condition, conditionErr := form.controls.read(r)
	terms := domain.GrantTerms{Tool: form.initial.Tool, Holder: form.initial.Holder, Target: form.initial.Target, Condition: condition,
		Inherit: r.PostForm.Has("inherit"), MayDisclose: r.PostForm.Has("may_disclose")}
	if form.with == nil {
		terms.Holder = domain.Holder(r.line("holder"))
	}
	scope, id, _ := strings.Cut(r.line("scope"), ":")
	if terms.Scope = domain.GrantScope(scope); terms.Scope == domain.ScopeRun {
		terms.RunID = domain.RunID(id)
	} else {
		terms.WorkItemID = domain.WorkItemID(id)
	}
	uses, usesErr := r.number("max_uses", maxGrantUses)
	life, lifeErr := r.duration("expires_in")
	money, moneyErr := form.controls.readMoney(r)
	terms.MaxUses, terms.MoneyLimits = uses, money
	request := domain.GrantRequest{GrantTerms: terms, ExpiresIn: life}
	if life == 0 && lifeErr == nil {
		request.Until, lifeErr = period.Until("until", r.line("until"), time.Now().In(r.caller.Person.Zone()))
	}
	return request, domain.FirstError(moneyErr, conditionErr, usesErr, lifeErr)
}

// showsAdvanced reports whether a field under Advanced is in use or at fault, so that nothing that counts is folded away.
func (form grantForm) showsAdvanced(r *request) bool {
	return r.typed("condition", form.controls.condition) != "" || r.line("expires_in") != "" || r.PostForm.Has("inherit") || r.PostForm.Has("may_disclose") ||
		r.hasErrorIn("condition")
}

// shownCovered is how many past proposals a preview lists.
const shownCovered = 20

// grantPreview is a preview, ready to be shown.
type grantPreview struct {
	domain.GrantPreview
	// request has every default filled in, so that saving it leaves nothing to be chosen anew.
	request domain.GrantRequest
	// listed are past proposals that the grant would have covered. Those that the owner rejected come first.
	listed   []domain.Proposal
	rejected int
	// coversThis and ungrantable are about the proposal with which the grant is given.
	coversThis  bool
	ungrantable string
}

// fingerprint identifies what was previewed, and is sent back by the button that saves. It changes if the terms, the account
// or the tool's definition do.
func (p grantPreview) fingerprint() string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%#v %s", p.request, p.Grant.Definition)))
}

// grantFormPage shows a grant's form and then its preview. It saves the grant only if it is still the one that was
// previewed.
func (a *app) grantFormPage(load func(*request) (grantForm, error)) handler {
	return func(r *request) error {
		form, err := load(r)
		if err != nil {
			return err
		}
		page := func(r *request) error { return r.render(grantFormView(r, form)) }
		if r.Method != http.MethodPost {
			return page(r)
		}
		if form.preview, err = a.previewGrant(r, form); err != nil {
			return r.refused(err, page)
		}
		if r.text("previewed") != form.preview.fingerprint() {
			return page(r)
		}
		next, err := a.saveGrant(r, form)
		if err != nil {
			form.preview = nil
			return r.refused(err, page)
		}
		http.Redirect(r.w, r.Request, next, http.StatusSeeOther)
		return nil
	}
}

func (a *app) previewGrant(r *request, form grantForm) (*grantPreview, error) {
	request, err := form.read(r)
	if err != nil {
		return nil, err
	}
	tried, err := a.control.PreviewGrant(r.Context(), r.caller, request)
	if err != nil {
		return nil, err
	}
	request.GrantTerms = tried.Grant.GrantTerms
	preview := &grantPreview{GrantPreview: tried, request: request}
	if with := form.with; with != nil { // This proposal may be older than those that the preview examined.
		if preview.coversThis, preview.ungrantable, err = a.control.WouldCover(r.Context(), r.caller, tried.Grant, with.ID); err != nil {
			return nil, err
		}
	}
	var rejected, others []domain.ProposalID
	for _, past := range tried.Covered {
		if past.Status == domain.ProposalRejected {
			rejected = append(rejected, past.ID)
		} else {
			others = append(others, past.ID)
		}
	}
	preview.rejected = len(rejected)
	for _, id := range slices.Concat(rejected, others)[:min(len(tried.Covered), shownCovered)] {
		proposal, err := a.control.Proposal(r.Context(), r.caller, id)
		if err != nil {
			return nil, err
		}
		preview.listed = append(preview.listed, *proposal)
	}
	return preview, nil
}

func (a *app) saveGrant(r *request, form grantForm) (string, error) {
	ctx, request := r.Context(), form.preview.request
	if form.with == nil {
		grant, err := a.control.CreateGrant(ctx, r.caller, r.key(), request)
		if err != nil {
			return "", err
		}
		return grantPath(grant.ID), nil
	}
	approved, err := a.control.Approve(ctx, r.caller, form.with.ID, approvalOf(r, &request))
	if err != nil {
		return "", err
	}
	// A repeated approval succeeds and saves no grant, so look for it.
	newest, err := a.control.Grants(ctx, r.caller, domain.GrantFilter{Tool: request.Tool}, domain.PageRequest{Limit: pageSize})
	if err != nil {
		return "", err
	}
	for _, grant := range newest.Items {
		if grant.GrantTerms == request.GrantTerms && grant.EndedAt.IsZero() && !grant.CreatedAt.Before(approved.CreatedAt) {
			return proposalPath(approved.ID) + "?given=" + string(grant.ID), nil
		}
	}
	return "", domain.Errorf(domain.CodeWrongState, "the proposal had already been approved, so this grant was not saved")
}
