package web

import (
	"cmp"
	"fmt"

	"github.com/countersign/countersign/domain"
)

// saveProfile first shows how a next version differs. The form then carries a mark of what was shown, and is saved if that still holds.
func (a *app) saveProfile(r *request) error {
	content, err := r.profile()
	if err != nil {
		return r.refused(err, a.profileFormPage)
	}
	review, err := a.control.DiffProfile(r.Context(), r.caller, domain.ProfileChoice{Profile: &content})
	switch {
	case err != nil:
		return r.refused(err, a.profileFormPage)
	case r.PostForm.Has("propose"):
		return form(func(r *request) (string, error) { return a.proposeProfile(r, content) }, a.profileFormPage)(r)
	case review.Replaces > 0 && len(review.Differences) > 0 && r.text("reviewed") != reviewMark(*review):
		return a.profileForm(r, review)
	}
	return form(func(r *request) (string, error) {
		saved, err := a.control.SaveProfile(r.Context(), r.caller, r.key(), content)
		if err != nil {
			return "", err
		}
		return profilePath(saved.Name, saved.Version), nil
	}, a.profileFormPage)(r)
}

func (r *request) profile() (domain.ProfileRequest, error) {
	terms, err := r.terms()
	return domain.ProfileRequest{Name: cmp.Or(r.PathValue("name"), r.line("name")), Instructions: r.line("instructions"),
		Functions: r.text("functions"), Defaults: terms}, err
}

func reviewMark(review domain.ProfileDiff) string {
	digest, _ := domain.DigestOfJSON(review.Candidate) // It has been checked.
	return fmt.Sprint(review.Replaces, ":", digest)
}

func (a *app) proposeProfile(r *request, content domain.ProfileRequest) (string, error) {
	call, err := a.control.ProposeProfile(r.Context(), r.caller, r.key(), domain.ProfileProposal{ProfileChange: content.Change()})
	switch {
	case err != nil:
		return "", err
	case call.Error != nil:
		return "", call.Error
	case call.ProposalID == "": // It has yet to be checked.
		return runPath(call.RunID), nil
	default:
		return proposalPath(call.ProposalID), nil
	}
}

func (a *app) rollBack(r *request) (string, error) {
	current, err := a.control.RollBack(r.Context(), r.caller, r.key(), r.PathValue("name"), domain.RollbackRequest{Version: r.position("to")})
	if err != nil {
		return "", err
	}
	return profilePath(current.Name, current.Version), nil
}

// reviewOf returns what a proposal of a profile would change, and nil for any other. It is also nil for a visitor who has no say in it.
func (a *app) reviewOf(r *request, view approval) (review *domain.ProfileDiff, err error) {
	if view.Tool == domain.ToolProfilePropose && view.run.ErasedAt.IsZero() {
		review, err = a.control.DiffProfile(r.Context(), r.caller, domain.ProfileChoice{ProposalID: view.ID})
	}
	return review, optional(err)
}

func profileChanges(review domain.ProfileDiff) (changed []change) {
	for _, difference := range review.Differences {
		changed = append(changed, change{difference.Field, wordDiff(difference.From, difference.To)})
	}
	return changed
}

func loosenings(review domain.ProfileDiff) (lines []string) {
	for _, difference := range review.Differences {
		if difference.Loosens != "" {
			lines = append(lines, difference.Field+": "+difference.Loosens)
		}
	}
	return lines
}
