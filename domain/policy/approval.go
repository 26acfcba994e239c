package policy

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/countersign/countersign/domain"
)

// maxApprovers is the most people that one approval rule can ask for.
const maxApprovers = 5

func normalApprovalRule(rule domain.ApprovalRule, field string, tools []domain.ToolName) (domain.ApprovalRule, error) {
	errs := []error{}
	for _, tool := range rule.Tools {
		if !slices.Contains(tools, tool) {
			errs = append(errs, domain.UnknownTool(field+".tools", tool, tools))
		}
	}
	for _, class := range rule.Classes {
		errs = append(errs, domain.CheckOneOf(field+".classes", class, domain.ToolClasses[1:]...))
	}
	for _, role := range rule.Roles {
		errs = append(errs, domain.CheckOneOf(field+".roles", role, domain.RoleOwner, domain.RoleApprover, domain.RoleAdmin))
	}
	rule.People = slices.Clone(rule.People)
	for i, name := range rule.People {
		rule.People[i] = domain.NormalName(name)
		errs = append(errs, domain.Require(field+".people", rule.People[i], domain.CheckLine))
	}
	rule.People = slices.Compact(slices.Sorted(slices.Values(rule.People)))
	rule.Roles = slices.Compact(slices.Sorted(slices.Values(rule.Roles)))
	if len(rule.Roles)+len(rule.People) == 0 {
		rule.Roles = []domain.Role{domain.RoleApprover, domain.RoleOwner}
	}
	switch rule.Count = cmp.Or(rule.Count, 1); {
	case rule.Count < 1 || rule.Count > maxApprovers:
		errs = append(errs, domain.Invalidf(field+".count", "must be from 1 to %d", maxApprovers))
	case !slices.ContainsFunc(rule.Roles, domain.Role.Approves) && rule.Count > len(rule.Roles)+len(rule.People):
		errs = append(errs, domain.Invalidf(field+".count", "is more people than the rule names"))
	}
	return rule, domain.FirstError(errs...)
}

func appliesTo(rule domain.ApprovalRule, action domain.Action) bool {
	return len(rule.Tools)+len(rule.Classes) == 0 || slices.Contains(rule.Tools, action.Tool) || slices.Contains(rule.Classes, action.Class)
}

// quorumFor returns who must approve an action. The owner always keeps a say in their own memory and profiles,
// since later runs take those for the owner's words.
func quorumFor(rules domain.Policy, action domain.Action) (quorum domain.Quorum) {
	for _, rule := range slices.Concat(rules.Approvals, rules.Tenant.Approvals) {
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
func CheckApprovals(rules domain.Rules, offer domain.Offer) error {
	for i, rule := range rules.Approvals {
		for _, tool := range rule.Tools {
			if offer.Classes[tool] == domain.ClassReadOnly {
				return domain.Invalidf(fmt.Sprintf("assurance.approvals[%d].tools", i), "%s is read_only, and is never put up for approval", tool)
			}
		}
	}
	return nil
}

// PersonImpact works out what a change to one of a tenant's people would do to its unclaimed proposals, and to later ones.
func PersonImpact(changed domain.Person, people []domain.Person, rules domain.Policy, unclaimed []domain.Proposal) domain.Impact {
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
	for _, rule := range slices.Concat(rules.Approvals, rules.Tenant.Approvals) {
		quorum := domain.Quorum{rule.Approvers}
		if slices.ContainsFunc(rest, func(owner domain.Person) bool { return owner.HasOwnWork() && lost(quorum, owner.Owner()) }) {
			impact.Unmet = append(impact.Unmet, quorum.String())
		}
	}
	return impact
}
