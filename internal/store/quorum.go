package store

import (
	"context"
	"database/sql/driver"
	"strings"

	"github.com/countersign/countersign/domain"
)

// awaitsField lets SQL find who can still usefully approve a proposal. It has a line for each role
// and name that is wanted, and for each person who has said yes. It is empty if only the owner is asked.
type awaitsField struct{ proposal *domain.Proposal }

func (f *awaitsField) Value() (driver.Value, error) {
	if f.proposal.Verdict.Quorum == nil {
		return "", nil
	}
	var lines strings.Builder
	for _, group := range f.proposal.Lacking() {
		for _, role := range group.Roles {
			lines.WriteString(roleLine(role))
		}
		for _, name := range group.People {
			lines.WriteString(nameLine(name))
		}
	}
	for _, approval := range f.proposal.Approvals {
		lines.WriteString(approvedLine(approval.By.PersonID))
	}
	return lines.String(), nil
}

// Scan drops the column, which only repeats others.
func (*awaitsField) Scan(any) error { return nil }

func roleLine(role domain.Role) string           { return "\nrole " + string(role) + "\n" }
func nameLine(name string) string                { return "\nname " + name + "\n" }
func approvedLine(person domain.PersonID) string { return "\nyes " + string(person) + "\n" }

// markStranded notes which of the run's proposals too few people are left to approve. A change to people touches each such run.
func (r *RunTx) markStranded(ctx context.Context) (err error) {
	var members []domain.Person
	changed := false
	for _, proposal := range r.Proposals {
		asks := proposal.Status == domain.ProposalPending && proposal.Verdict.Quorum != nil
		if asks && members == nil {
			if members, err = r.Tx.Members(ctx, r.Run.Owner.TenantID); err != nil {
				return err
			}
		}
		stranded := asks && !proposal.Verdict.Quorum.Meetable(members, proposal.Owner)
		proposal.Stranded, changed = stranded, changed || asks && stranded != proposal.Stranded
	}
	// What has changed for the first of a queue has changed for the rest, even if a crash kept the change to people from touching the run.
	if read := len(r.Proposals); changed {
		if r.ReadAll(); len(r.Proposals) > read {
			return r.markStranded(ctx)
		}
	}
	return nil
}

// awaiting is Proposal.Awaits in SQL, for a proposal that has a quorum.
func awaiting(person domain.Person, args *arguments) string {
	has := func(line string) string { return "replace(awaits, " + args.add(line) + ", '') <> awaits" }
	own := "owner_id = " + args.add(person.ID)
	wanted := own + " AND (" + has(roleLine(domain.RoleOwner)) + " OR " + has(nameLine(person.Name)) + ")"
	if person.Role.Approves() {
		wanted += " OR NOT " + own + " AND (" + has(roleLine(person.Role)) + " OR " + has(roleLine(domain.RoleApprover)) + " OR " + has(nameLine(person.Name)) + ")"
	}
	return "(" + wanted + ") AND NOT " + has(approvedLine(person.ID))
}

// awaitedFrom is Proposal.Awaits in SQL, for any proposal.
func awaitedFrom(f *filter, caller domain.Caller) {
	wanted := "FALSE"
	if caller.Role == domain.TokenPersonal {
		wanted = "status = 'pending' AND (awaits = '' AND owner_id = " + f.args.add(caller.Person.ID) + " OR " + awaiting(caller.Person, &f.args) + ")"
	}
	f.conditions = append(f.conditions, wanted)
}
