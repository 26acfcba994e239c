package domain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/countersign/countersign/domain/internal/list"
)

// Policy is one version of the rules that a tenant is under. An action must pass both sets.
type Policy struct {
	Version int `json:"version"`
	Rules   `json:"server" doc:"From the server's config."`
	Tenant  Rules `json:"tenant" doc:"From the tenant's admins."`
}

// PolicyRequest replaces a tenant's own rules.
type PolicyRequest struct {
	Assurance Rules `json:"assurance" doc:"As in the config."`
	Replaces  int   `json:"replaces,omitempty" doc:"The version that the caller last read. If there is a newer one, the request is refused."`
}

// Rules are settings for Assurance.
type Rules struct {
	// AllowedDomains are the only domains that recipients may be at. `"*.example.org"` allows subdomains. Default: any.
	AllowedDomains []string `json:"allowed_domains,omitempty"`
	// MaxRecipients is the most distinct addresses that one action may have, up to [policy.MaxRecipients]. Default: [policy.DefaultMaxRecipients].
	MaxRecipients int `json:"max_recipients,omitempty"`
	// Custom are your own checks. One that does not compile stops the start, and one that errors fails the verdict.
	Custom []Rule `json:"rules,omitempty"`
	// ProhibitedMemory is text that is never kept as memory, beside credentials. A new entry removes no older memory.
	ProhibitedMemory []Prohibition `json:"prohibited_memory,omitempty"`
	// Approvals are the rules for who approves what. Every one that matches an action must be met. Default: its owner alone.
	Approvals []ApprovalRule `json:"approvals,omitempty"`
	// RequirePasskeys refuses the yes of a person who has no passkey, and any grant that is not signed.
	RequirePasskeys bool `json:"require_passkeys,omitempty"`
}

// NamedTools returns every tool that a rule names.
func (r Rules) NamedTools() (named []ToolName) {
	for _, rule := range r.Custom {
		named = append(named, rule.Tools...)
	}
	for _, rule := range r.Approvals {
		named = append(named, rule.Tools...)
	}
	return named
}

// RuleSubject says what a rule judges.
type RuleSubject string

// A rule judges calls unless it says otherwise.
const (
	SubjectAction RuleSubject = "action"
	SubjectRun    RuleSubject = "run"
)

// Rule is a condition in CEL that must hold.
type Rule struct {
	// Name is the name of its check in a verdict. It is required.
	Name string `json:"name"`
	// Subject is `action`, or `run` for a rule that judges the run and every call as well. Default: `action`.
	Subject RuleSubject `json:"subject,omitempty"`
	// Tools are the tools whose calls it judges. Default: every tool with an effect.
	Tools []ToolName `json:"tools,omitempty"`
	// Require is the condition, in CEL. It is required.
	//
	// A rule's `require` has CEL's string and list extensions, optional values, and these names. A rule on the run has only those that begin with
	// `run`.
	//
	//	tool, class, target                             Strings. The target is the account, such as `gmail:you@example.org`.
	//	arguments                                       A map of the call's arguments.
	//	recipients                                      A list of every bare address, Bcc too, in lower case.
	//	provenance.recipients, provenance.links         Maps from each address or link to its origin.
	//	provenance.reply_to_differs                     Whether the message that is answered has a Reply-To other than its sender.
	//	provenance.copied_passages                      How many long passages come from other mail.
	//	run.task_type, run.risk, run.classification     Strings from the run's contract, which its owner chooses.
	//	run.title, run.driver                           Strings.
	//	run.tools                                       A list of names.
	//	run.revision, run.depth, run.steps, run.tokens  Integers. A root has depth 0. Steps and tokens are those used so far.
	Require string `json:"require"`
	// Message is what the driver is told if it does not hold.
	Message string `json:"message,omitempty"`
}

// Prohibition is text that must never be kept as memory.
type Prohibition struct {
	// Name is what a refusal says in place of the text.
	Name string `json:"name"`
	// Pattern is a regular expression. Letter case is ignored.
	Pattern string `json:"pattern"`
}

// ApprovalRule says who must approve some actions. One that names no tool and no class is for all of them.
type ApprovalRule struct {
	// Tools are the tools that it is for. With no `classes` either, it is for every action.
	Tools []ToolName `json:"tools,omitempty"`
	// Classes are the classes that it is for, beside those tools.
	Classes   []ToolClass `json:"classes,omitempty"`
	Approvers `yaml:",inline"`
}

// Approvers are the people of whom some must say yes.
type Approvers struct {
	Roles  []Role   `json:"roles,omitempty" enum:"owner,approver,admin" doc:"The roles that may approve: owner, approver or admin. The owner is the run's own. The others are anyone else with that role, and an admin is also an approver. Default: owner and approver, if there are no people."`
	People []string `json:"people,omitempty" doc:"The people who may approve, by name. To decide another's proposal, they must be approvers or admins."`
	Count  int      `json:"count,omitempty" doc:"How many different people. Default: 1."`
}

// Quorum is every group from which a proposal needs approval. With none, it needs its owner's.
type Quorum []Approvers

// OwnerAlone is who approves an action that no rule is for.
var OwnerAlone = Approvers{Roles: []Role{RoleOwner}, Count: 1}

func (a Approvers) admit(by Actor) bool {
	return by.Kind.CanDecide() && (slices.Contains(a.Roles, Role(by.Kind)) || slices.Contains(a.People, by.Name) ||
		by.Kind == ActorAdmin && slices.Contains(a.Roles, RoleApprover))
}

// Lacking returns the groups that these people leave short, each with how many more it needs.
func (q Quorum) Lacking(approvals []Decision) (lacking Quorum) {
	for _, group := range list.Or(q, Quorum{OwnerAlone}) {
		counted := map[PersonID]bool{}
		for _, approval := range approvals {
			if group.admit(approval.By) {
				counted[approval.By.PersonID] = true
			}
		}
		if group.Count -= len(counted); group.Count > 0 {
			lacking = append(lacking, group)
		}
	}
	return lacking
}

// Admits reports whether this person is in any of the groups.
func (q Quorum) Admits(by Actor) bool {
	return slices.ContainsFunc(list.Or(q, Quorum{OwnerAlone}), func(group Approvers) bool { return group.admit(by) })
}

// MetBy reports whether one person's yes is enough. A grant is no more than its owner's yes.
func (q Quorum) MetBy(by Actor) bool {
	if by.Kind == ActorGrant {
		by.Kind = ActorOwner
	}
	return len(q.Lacking([]Decision{{By: by}})) == 0
}

// Meetable reports whether enough of these people could approve an action of this owner.
func (q Quorum) Meetable(people []Person, owner Owner) bool {
	var all []Decision
	for _, person := range people {
		if !person.Removed() {
			all = append(all, Decision{By: person.actorFor(owner)})
		}
	}
	return len(q.Lacking(all)) == 0
}

// MeetableByAnyone reports whether the actions of at least one of these people could get the approvals.
func (q Quorum) MeetableByAnyone(people []Person) bool {
	return slices.ContainsFunc(people, func(owner Person) bool { return owner.HasOwnWork() && q.Meetable(people, owner.Owner()) })
}

var approverWords = map[Role]string{RoleOwner: "the run's owner", RoleApprover: "an approver", RoleAdmin: "an admin"}

// String says who is wanted, as in "2 different people, each an approver or the run's owner".
func (q Quorum) String() string {
	var groups []string
	for _, group := range list.Or(q, Quorum{OwnerAlone}) {
		var who []string
		for _, role := range group.Roles {
			who = append(who, approverWords[role])
		}
		words := strings.Join(append(who, group.People...), " or ")
		if group.Count > 1 {
			words = fmt.Sprintf("%d different people, each %s", group.Count, words)
		}
		groups = append(groups, words)
	}
	return strings.Join(groups, "; and ")
}

// Lacking returns who must still approve a pending proposal.
func (p *Proposal) Lacking() Quorum { return p.Verdict.Quorum.Lacking(p.Approvals) }

// LackingAfter returns who would still have to approve once this person had.
func (p *Proposal) LackingAfter(by Actor) Quorum {
	return p.Verdict.Quorum.Lacking(append(slices.Clone(p.Approvals), Decision{By: by}))
}

// ApprovedBy reports whether this person's yes is on the proposal.
func (p *Proposal) ApprovedBy(person PersonID) bool {
	return slices.ContainsFunc(p.Approvals, func(approval Decision) bool { return approval.By.PersonID == person })
}

// Awaits reports whether this person's yes would bring the proposal closer.
func (p *Proposal) Awaits(by Actor) bool {
	return p.Status == ProposalPending && !p.ApprovedBy(by.PersonID) && p.Lacking().Admits(by)
}

// actorFor returns the person as a decision on this owner's proposal would name them.
func (p Person) actorFor(owner Owner) Actor {
	return Caller{Token: Token{Owner: p.Owner(), Role: TokenPersonal}, Person: p}.ActorFor(owner)
}

// LosesApprovalOf reports whether the person said yes in a role that they no longer have.
func (p *Proposal) LosesApprovalOf(person Person) bool {
	now := person.actorFor(p.Owner)
	return slices.ContainsFunc(p.Approvals, func(approval Decision) bool {
		lost := func(group Approvers) bool { return group.admit(approval.By) && (person.Removed() || !group.admit(now)) }
		return approval.By.PersonID == person.ID && slices.ContainsFunc(p.Verdict.Quorum, lost)
	})
}
