package policy

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/countersign/countersign/domain"
)

// maxApprovers bounds how many people one rule can ask for.
const maxApprovers = 5

func normalApprovalRule(r domain.ApprovalRule, field string, tools []domain.ToolName) (domain.ApprovalRule, error) {
	errs := []error{}
	for _, tool := range r.Tools {
		if !slices.Contains(tools, tool) {
			errs = append(errs, domain.UnknownTool(field+".tools", tool, tools))
		}
	}
	for _, class := range r.Classes {
		errs = append(errs, domain.CheckOneOf(field+".classes", class, domain.ToolClasses[1:]...))
	}
	for _, role := range r.Roles {
		errs = append(errs, domain.CheckOneOf(field+".roles", role, domain.RoleOwner, domain.RoleApprover, domain.RoleAdmin))
	}
	r.People = slices.Clone(r.People)
	for i, name := range r.People {
		r.People[i] = domain.NormalName(name)
		errs = append(errs, domain.Require(field+".people", r.People[i], domain.CheckLine))
	}
	r.People = slices.Compact(slices.Sorted(slices.Values(r.People)))
	r.Roles = slices.Compact(slices.Sorted(slices.Values(r.Roles)))
	if len(r.Roles)+len(r.People) == 0 {
		r.Roles = []domain.Role{domain.RoleApprover, domain.RoleOwner}
	}
	switch r.Count = cmp.Or(r.Count, 1); {
	case r.Count < 1 || r.Count > maxApprovers:
		errs = append(errs, domain.Invalidf(field+".count", "must be from 1 to %d", maxApprovers))
	case !slices.ContainsFunc(r.Roles, domain.Role.Approves) && r.Count > len(r.Roles)+len(r.People):
		errs = append(errs, domain.Invalidf(field+".count", "is more people than the rule names"))
	}
	return r, domain.FirstError(errs...)
}

func appliesTo(r domain.ApprovalRule, action domain.Action) bool {
	return len(r.Tools)+len(r.Classes) == 0 || slices.Contains(r.Tools, action.Tool) || slices.Contains(r.Classes, action.Class)
}

// quorumFor never takes away the owner's say in their own memory and profiles, which later runs take for the owner's word.
func quorumFor(p domain.Policy, action domain.Action) (quorum domain.Quorum) {
	for _, rule := range slices.Concat(p.Approvals, p.Tenant.Approvals) {
		if appliesTo(rule, action) {
			quorum = append(quorum, rule.Approvers)
		}
	}
	if quorum != nil && (action.Tool == domain.ToolMemoryWrite || action.Tool == domain.ToolProfilePropose) {
		quorum = append(quorum, domain.OwnerAlone)
	}
	return quorum
}

// CheckApprovals refuses a rule for a tool that only reads. Nobody is asked about those, so it would protect nothing.
func CheckApprovals(r domain.Rules, offer domain.Offer) error {
	for i, rule := range r.Approvals {
		for _, tool := range rule.Tools {
			if offer.Classes[tool] == domain.ClassReadOnly {
				return domain.Invalidf(fmt.Sprintf("assurance.approvals[%d].tools", i), "%s is read_only, and is never put up for approval", tool)
			}
		}
	}
	return nil
}

// PersonImpact works out what a change to one of a tenant's people would do to its unclaimed proposals, and to later ones.
func PersonImpact(changed domain.Person, people []domain.Person, policy domain.Policy, unclaimed []domain.Proposal) domain.Impact {
	impact := domain.Impact{Unmet: []string{}}
	rest := append(slices.DeleteFunc(slices.Clone(people), func(person domain.Person) bool { return person.ID == changed.ID }), changed)
	lost := func(quorum domain.Quorum, owner domain.Owner) bool {
		return quorum.Meetable(people, owner) && !quorum.Meetable(rest, owner)
	}
	for _, proposal := range unclaimed {
		barred := !changed.HasOwnWork() || !changed.MaySend && proposal.Tool == domain.ToolMailSend
		if proposal.Owner.PersonID == changed.ID && barred || proposal.LosesApprovalOf(changed) {
			impact.Voids++
		} else if proposal.Status == domain.ProposalPending && lost(proposal.Verdict.Quorum, proposal.Owner) {
			impact.Strands++
		}
	}
	for _, rule := range slices.Concat(policy.Approvals, policy.Tenant.Approvals) {
		quorum := domain.Quorum{rule.Approvers}
		if slices.ContainsFunc(rest, func(owner domain.Person) bool { return owner.HasOwnWork() && lost(quorum, owner.Owner()) }) {
			impact.Unmet = append(impact.Unmet, quorum.String())
		}
	}
	return impact
}
