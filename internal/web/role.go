package web

import (
	"github.com/countersign/countersign/domain"
)

// What follows only decides what a page offers. Whether something is allowed is for internal/control to say.

// works reports whether the visitor has work of their own.
func (r *request) works() bool { return r.caller.Person.Role.HasOwnWork() }

func (r *request) admin() bool { return r.caller.Person.Role == domain.RoleAdmin }

// holds reports whether this owner's records are the visitor's to change.
func (r *request) holds(owner domain.Owner) bool { return r.caller.Owns(owner, "") }

// whose names the owner of a record, unless that is the visitor.
func (r *request) whose(owner domain.Owner) string {
	if owner == r.caller.Owner {
		return ""
	}
	return spelled(r.names[owner.PersonID])
}

// meetTeam learns who is in the visitor's tenant. Those who were removed count, since their records stay.
func (a *app) meetTeam(r *request) error {
	people, err := every(r, a.control.People)
	r.names = make(map[domain.PersonID]string, len(people))
	for _, person := range people {
		r.names[person.ID] = person.Name
	}
	return err
}

// inTeam is false where one person works alone, whose pages say nothing of people.
func (r *request) inTeam() bool { return len(r.names) > 1 }

// only keeps a page from those who could not send its form.
func only(require func(domain.Caller, string) error, serve handler) handler {
	return func(r *request) error {
		if err := require(r.caller, "use this page"); err != nil {
			return err
		}
		return serve(r)
	}
}

// optional lets a page do without a part that is not for this visitor.
func optional(err error) error {
	if domain.CodeOf(err) == domain.CodeForbidden {
		return nil
	}
	return err
}

var roleMeanings = map[domain.Role]string{
	domain.RoleAdmin:    "has work of their own, reads and can stop everyone’s, and manages people and rules",
	domain.RoleOwner:    "has work of their own, and sees no other",
	domain.RoleApprover: "reads everyone’s work, and decides what the rules give them",
	domain.RoleViewer:   "reads everyone’s work, and changes nothing",
}
