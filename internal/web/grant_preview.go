package web

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"slices"

	"github.com/countersign/countersign/domain"
)

// shownCovered is how many past proposals a preview lists.
const shownCovered = 20

// grantPreview is a preview, ready to be shown.
type grantPreview struct {
	domain.GrantPreview
	// request has every default filled in, so that saving it leaves nothing to be chosen anew.
	request domain.GrantRequest
	// listed puts those that the owner rejected first.
	listed   []domain.Proposal
	rejected int
	// coversThis and ungrantable are about the proposal with which the grant is given.
	coversThis  bool
	ungrantable string
}

// seal goes with the button that saves. It differs if the terms, the account or the tool's definition do.
func (p grantPreview) seal() string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%#v %s", p.request, p.Grant.Definition)))
}

// grantFormPage shows a grant's form, then its preview, and saves only the grant of which it has shown the preview.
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
		if r.text("previewed") != form.preview.seal() {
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
	if with := form.with; with != nil { // It may be older than those that were tried.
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
