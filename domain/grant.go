package domain

import (
	"slices"
	"time"
)

// Grant is the owner's approval, given in advance, of the calls that fit its terms. Each such call still passes Assurance
// and becomes a proposal, which the grant then approves in the owner's name at the cost of one use.
type Grant struct {
	ID    GrantID `json:"id"`
	Owner Owner   `json:"-"`
	GrantTerms
	Definition Digest      `json:"definition,omitempty" doc:"The tool as it was defined when the grant was given."`
	Uses       int         `json:"uses" doc:"How many calls it has approved."`
	Status     GrantStatus `json:"status" enum:"active,suspended,spent,expired,revoked,void"`
	ExpiresAt  time.Time   `json:"expires_at"`
	CreatedBy  Actor       `json:"created_by"`
	CreatedAt  time.Time   `json:"created_at"`
	EndedBy    *Actor      `json:"ended_by,omitempty"`
	EndedAt    time.Time   `json:"ended_at,omitzero"`
	Passkey    *Proof      `json:"passkey,omitempty" doc:"The owner's own signature of its terms."`
	// Spending is what counts against MaxTotal.
	Spending []Spending `json:"-"`
	// These are worked out for whoever reads the grant. They are not stored, and no ledger has them.
	Spent        Money         `json:"spent,omitempty" doc:"What counts against max_total now."`
	Choices      *GrantChoices `json:"choices,omitempty" doc:"The condition, taken apart so that it can be said in words."`
	EndedBecause GrantEnd      `json:"ended_because,omitempty" enum:"used_up,time_up,run_ended,revoked,token_revoked,tool_changed,role_lost,erased,restored"`
}

// GrantEnd says why a grant has ended.
type GrantEnd string

// The first three go with the statuses spent and expired, the next two with revoked, and the rest with void.
const (
	// EndUsedUp means that it was used as often as it allowed.
	EndUsedUp GrantEnd = "used_up"
	// EndTimeUp means that its time ran out.
	EndTimeUp GrantEnd = "time_up"
	// EndRunEnded means that the one run that it was for ended.
	EndRunEnded GrantEnd = "run_ended"
	// EndRevoked means that its owner revoked it.
	EndRevoked GrantEnd = "revoked"
	// EndTokenRevoked means that the agent token that held it was revoked.
	EndTokenRevoked GrantEnd = "token_revoked"
	// EndToolChanged means that its tool was changed or removed.
	EndToolChanged GrantEnd = "tool_changed"
	// EndRoleLost means that its owner was removed, or given a role with no work of its own.
	EndRoleLost GrantEnd = "role_lost"
	// EndErased means that the work that it quoted was erased.
	EndErased GrantEnd = "erased"
	// EndRestored means that a restore forgot how much of its uses or its total was left.
	EndRestored GrantEnd = "restored"
)

// GrantTerms say which calls a grant covers.
type GrantTerms struct {
	Tool        ToolName   `json:"tool" doc:"The one tool that it covers. If that tool changes, the grant is void."`
	Condition   string     `json:"condition" doc:"CEL over arguments and recipients. A recipient field that it does not mention must be empty."`
	Scope       GrantScope `json:"scope" enum:"run,work_item,standing" doc:"One run, with which it ends; the runs of one Work Item; or every run."`
	RunID       RunID      `json:"run_id,omitempty" doc:"For the scope run."`
	WorkItemID  WorkItemID `json:"work_item_id,omitempty" doc:"For the scope work_item."`
	Holder      Holder     `json:"holder,omitempty" doc:"owner, or an agent token's id. Default: owner; for the scope run, whoever started it."`
	Target      Target     `json:"target,omitempty" doc:"Default: the account that the tool uses now."`
	Inherit     bool       `json:"inherit,omitempty" doc:"Also covers the children of the runs in its scope."`
	MayDisclose bool       `json:"may_disclose,omitempty" doc:"Also covers a writer that has read what a recipient was not meant to see, but only for the recipients that the condition spells out."`
	MaxUses     int        `json:"max_uses,omitempty" minimum:"1" maximum:"1000000" doc:"Default: no limit."`
	MoneyLimits
}

// GrantRequest asks for a grant.
type GrantRequest struct {
	GrantTerms
	ExpiresIn Duration  `json:"expires_in,omitempty" doc:"How long it lasts. Give this or until."`
	Until     time.Time `json:"until,omitzero" doc:"When it ends, at most 366 days from now."`
}

// Life returns how long the grant may last, which is what a passkey signs. For a fixed end it is rounded up to whole hours,
// so that it is the same when the request is repeated with its signature.
func (r GrantRequest) Life(now time.Time) Duration {
	if r.Until.IsZero() {
		return r.ExpiresIn
	}
	return Duration((r.Until.Sub(now) + time.Hour - 1).Truncate(time.Hour))
}

// GrantScope says which runs a grant reaches.
type GrantScope string

// One run, every run of one Work Item, or every run.
const (
	ScopeRun      GrantScope = "run"
	ScopeWorkItem GrantScope = "work_item"
	ScopeStanding GrantScope = "standing"
)

// GrantStatus is where a grant stands.
type GrantStatus string

// A grant is void once its tool has changed, and suspended after a restore or a change of passkeys. Spent and expired are worked out when it is read.
const (
	GrantActive    GrantStatus = "active"
	GrantSuspended GrantStatus = "suspended"
	GrantSpent     GrantStatus = "spent"
	GrantExpired   GrantStatus = "expired"
	GrantRevoked   GrantStatus = "revoked"
	GrantVoid      GrantStatus = "void"
)

// InForce reports whether the grant covers calls, or would if it were reinstated.
func (s GrantStatus) InForce() bool { return s == GrantActive || s == GrantSuspended }

// Holder says whose runs a grant covers: HolderOwner, or the id of one agent token.
type Holder string

// HolderOwner is the runs that the owner started in person.
const HolderOwner Holder = "owner"

// Holder returns who started the run.
func (r Run) Holder() Holder {
	if r.Contract.Actor.Kind == ActorOwner {
		return HolderOwner
	}
	return Holder(r.TokenID)
}

// GrantFilter narrows a list of grants.
type GrantFilter struct {
	Status GrantStatus `query:"status" enum:"active,suspended,spent,expired,revoked,void"`
	Tool   ToolName    `query:"tool"`
}

// StatusAt returns where the grant stands at a time.
func (g Grant) StatusAt(now time.Time) GrantStatus {
	switch {
	case !g.Status.InForce():
		return g.Status
	case !now.Before(g.ExpiresAt):
		return GrantExpired
	case g.MaxUses > 0 && g.Uses >= g.MaxUses:
		return GrantSpent
	default:
		return g.Status
	}
}

// Revoke ends a grant, and with it the cover of whatever has not been claimed. Revoking again is harmless.
func (g *Grant) Revoke(by Actor, now time.Time) error {
	err := by.RequireOwner()
	if err == nil {
		g.EndWithHolder(by, now)
	}
	return err
}

// EndWithHolder revokes a grant whose token has ended, whoever ended that.
func (g *Grant) EndWithHolder(by Actor, now time.Time) {
	if g.Status.InForce() {
		g.Status, g.EndedBy, g.EndedAt = GrantRevoked, &by, now
	}
}

// Reinstate lets a suspended grant cover calls again. Its status must be as it stands now.
func (g *Grant) Reinstate(by Actor) error {
	if err := by.RequireOwner(); err != nil {
		return err
	}
	if g.Status != GrantSuspended {
		return Errorf(CodeWrongState, "the grant is %s; only a suspended one can be reinstated", g.Status)
	}
	g.Status = GrantActive
	return nil
}

// Void ends a grant whose tool has changed.
func (g *Grant) Void(now time.Time) {
	if g.Status.InForce() {
		g.Status, g.EndedBy, g.EndedAt = GrantVoid, new(System), now
	}
}

// Restore makes a grant safe whose record has been put back to an earlier time. One that limits its uses or its total ends,
// since nobody knows how much of that is left. Any other is suspended, since it may have been revoked.
func (g *Grant) Restore(now time.Time) {
	switch {
	case !g.StatusAt(now).InForce():
	case g.MaxUses > 0 || g.MaxTotal > 0:
		g.Status, g.EndedBy, g.EndedAt = GrantVoid, new(Operator), now
	default:
		g.Status = GrantSuspended
	}
}

// GrantPreview is what a grant would have done, had it been there all along and had no limit.
type GrantPreview struct {
	Grant        Grant          `json:"grant" doc:"As it would be saved, with no id."`
	Examined     int            `json:"examined" doc:"How many of the tool's latest proposals were tried."`
	Covered      []PastProposal `json:"covered" nullable:"false" doc:"Newest first."`
	HeldBack     int            `json:"held_back,omitempty" doc:"How many more fit its terms, but would have waited because of what their writer had read, or for a recipient that was only mentioned."`
	OtherHolders int            `json:"other_holders,omitempty" doc:"How many more fit its terms, but were in runs that its holder did not start."`
	MustBeEmpty  []string       `json:"must_be_empty" nullable:"false" doc:"The recipient fields of which the condition says nothing."`
}

// PastProposal is a proposal in brief.
type PastProposal struct {
	ID        ProposalID     `json:"id"`
	RunID     RunID          `json:"run_id"`
	Effect    string         `json:"effect"`
	Status    ProposalStatus `json:"status"`
	CreatedAt time.Time      `json:"created_at"`
}

// UnflaggedRecipients returns the recipients that have no warning.
func (p *Proposal) UnflaggedRecipients() []string {
	return slices.DeleteFunc(slices.Clone(p.Recipients), p.CurrentProvenance().flags)
}

// RequireSuggestible refuses a proposal from which no grant should be suggested.
func (p *Proposal) RequireSuggestible() error {
	if p.Amount != "" {
		return Errorf(CodeWrongState, "no grant is suggested for money; choose its limits yourself")
	}
	if len(p.Recipients) > 0 && len(p.UnflaggedRecipients()) == 0 || p.Provenance.buildsOnLink() {
		return Errorf(CodeWrongState, "no grant is suggested for an address that has a warning; if you trust it, write the grant yourself")
	}
	return p.RequireGrantableKind()
}

// RequireGrantableKind refuses a proposal if no grant could cover a similar one, whatever its arguments.
func (p *Proposal) RequireGrantableKind() error {
	switch {
	case !p.Grantable():
		return Errorf(CodeWrongState, "no grant covers a tool of class %s", p.Class)
	case p.Held != nil:
		return Errorf(CodeWrongState, "no grant covers a request that a page made")
	case !p.Verdict.Quorum.MetBy(Actor{Kind: ActorOwner}):
		return Errorf(CodeWrongState, "no grant covers what needs %s", p.Verdict.Quorum)
	default:
		return nil
	}
}

// Ungrantable says why no grant could cover the proposal, or returns "".
func (p *Proposal) Ungrantable() string {
	switch err := p.RequireGrantableKind(); {
	case err != nil:
		return AsError(err).Message
	case p.Replaces != "":
		return "no grant covers an edit"
	case len(p.Warnings) > 0:
		return "no grant covers a proposal with a warning"
	default:
		return ""
	}
}
