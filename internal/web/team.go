package web

import (
	"cmp"
	"net/url"
	"slices"
	"time"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/display"
)

func personPath(id domain.PersonID) string { return "/team/people/" + url.PathEscape(string(id)) }

// team is all that the team page shows.
type team struct {
	people []domain.Person
	policy domain.Policy
	issuer domain.Issuer
}

func (a *app) teamPage(r *request) error {
	people, peopleErr := every(r, a.control.People)
	policy, policyErr := a.control.Policy(r.Context(), r.caller)
	if err := cmp.Or(peopleErr, policyErr); err != nil {
		return err
	}
	return r.render(teamView(r, team{slices.DeleteFunc(people, domain.Person.Removed), *policy, a.control.Issuer()}))
}

func (a *app) personPage(r *request) error {
	person, err := a.control.Person(r.Context(), r.caller, pathID[domain.PersonID](r))
	if err != nil {
		return err
	}
	impactOf, err := a.control.PersonImpacts(r.Context(), r.caller)
	if err != nil {
		return err
	}
	removed := *person
	removed.RemovedAt = time.Now()
	return r.render(personView(r, *person, a.control.Issuer(), impactOf(removed), changeWarnings(*person, impactOf)))
}

// changeWarnings says what each change that a person's form offers would do to the actions that are waiting.
func changeWarnings(person domain.Person, impactOf func(domain.Person) domain.Impact) (warnings []string) {
	warn := func(change string, role domain.Role, maySend bool) {
		changed := person
		changed.Role, changed.MaySend = role, maySend
		if impact := impactOf(changed); !impact.None() {
			warnings = append(warnings, display.Impact(change, impact))
		}
	}
	warn("Taking away their right to send", person.Role, false)
	for _, role := range domain.Roles {
		warn("Changing their role to "+string(role), role, person.MaySend)
	}
	return warnings
}

// addPerson answers with a page and not a redirect, since their token is kept nowhere.
func (a *app) addPerson(r *request) error {
	added, err := a.control.AddPerson(r.Context(), r.caller, r.key(),
		domain.PersonRequest{Name: r.text("name"), Email: r.text("email"), Role: domain.Role(r.text("role")), MaySend: r.PostForm.Has("may_send")})
	if err != nil {
		return r.refused(err, a.teamPage)
	}
	return r.render(welcomeView(r, added, a.control.PublicURL))
}

// changePerson leaves the address alone if the form had no field for it.
func (a *app) changePerson(r *request) (string, error) {
	change := domain.PersonChange{Role: domain.Role(r.text("role")), MaySend: new(r.PostForm.Has("may_send")), Was: r.text("was")}
	if r.PostForm.Has("email") {
		change.Email = new(r.text("email"))
	}
	_, err := a.control.ChangePerson(r.Context(), r.caller, pathID[domain.PersonID](r), change)
	if domain.CodeOf(err) == domain.CodeWrongState {
		clear(r.PostForm) // The form is shown again as things now stand, so that sending it again cannot undo the other change.
	}
	return "/team", err
}

func (a *app) removePerson(r *request) (string, error) {
	_, err := a.control.RemovePerson(r.Context(), r.caller, pathID[domain.PersonID](r))
	return "/team", err
}

func (a *app) renewToken(r *request) error {
	person, err := a.control.Person(r.Context(), r.caller, pathID[domain.PersonID](r))
	if err != nil {
		return err
	}
	issued, err := a.control.ReplaceToken(r.Context(), r.caller, r.key(), person.ID)
	if err != nil {
		return r.refused(err, a.personPage)
	}
	person.Email = "" // The page is about the token, even if it has been shown already.
	return r.render(welcomeView(r, domain.NewPerson{Person: *person, Token: issued.Secret}, a.control.PublicURL))
}

func standingWords(person domain.Person) string {
	words := sentence(string(person.Role))
	switch {
	case person.Role.HasOwnWork() && person.MaySend:
		words += " · may send mail"
	case person.Role.HasOwnWork():
		words += " · may not send mail"
	}
	return words + ifSet(person.Email, func(email string) string { return " · " + spelled(email) })
}
