package domain

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// ChangeType says what changed in a tenant, outside any run.
type ChangeType string

// The changes to a person's connections. Their kind is AuditPerson, which is what every reader of an audit archive makes of these names.
const (
	ChangeAccountConnected    ChangeType = "person.account_connected"
	ChangeAccountDisconnected ChangeType = "person.account_disconnected"
)

// Change is one entry of a tenant's audit trail. It is never erased, so it holds nothing that was written in a run.
type Change struct {
	Seq     int        `json:"seq"`
	Type    ChangeType `json:"type"`
	At      time.Time  `json:"at"`
	Actor   Actor      `json:"actor"`
	Subject string     `json:"subject" doc:"The id of what changed, or the policy's new version."`
	OwnerID PersonID   `json:"owner_id,omitempty" doc:"The person whose grant, token or standing it is."`
	Tool    ToolName   `json:"tool,omitempty"`
	Detail  string     `json:"detail"`
	// The entries are chained like a run's ledger.
	PrevHash Digest `json:"prev_hash"`
	Hash     Digest `json:"hash,omitempty" doc:"SHA-256 of the RFC 8785 JSON of the entry without its hash."`
}

// Digest returns what the entry's hash must be.
func (c Change) Digest() (Digest, error) {
	c.Hash = ""
	return DigestOfJSON(c)
}

// Operator stands for whoever runs the server: its config, or a command on its machine.
var Operator = Actor{Kind: ActorOperator}

// Audited returns the entry for something that happened to the grant. Its condition is left out, since that can be erased.
func (g Grant) Audited(by Actor, what ChangeType) Change {
	uses := "any number of uses"
	if g.MaxUses > 0 {
		uses = fmt.Sprintf("at most %d uses", g.MaxUses)
	}
	if g.Amount != "" {
		uses += fmt.Sprintf(", %s at most %s a call and %s in %s", g.Amount, g.MaxAmount, g.MaxTotal, map[bool]string{true: "all", false: g.Period.String()}[g.Period == 0])
	}
	return Change{Type: what, Actor: by, Subject: string(g.ID), OwnerID: g.Owner.PersonID, Tool: g.Tool,
		Detail: fmt.Sprintf("scope %s, held by %s, %s, until %s", g.Scope, g.Holder, uses, g.ExpiresAt.Format(time.RFC3339))}
}

// Audited returns the entry for something that happened to the token.
func (t Token) Audited(by Actor, what ChangeType) Change {
	return Change{Type: what, Actor: by, Subject: string(t.ID), OwnerID: t.Owner.PersonID, Detail: fmt.Sprintf("%s token %q", t.Role, t.Name)}
}

// AuditKind sorts the rows of an audit.
type AuditKind string

// The first four are kinds of decision, and the next are kinds of change. Server is any change that is none of the others.
// No row has the last two: a filter names a whole group by them.
const (
	// AuditApproval is a person's yes, the first of two included, or an approval by a grant.
	AuditApproval AuditKind = "approval"
	// AuditRejection is a person's no.
	AuditRejection AuditKind = "rejection"
	// AuditEdit is a proposal that an edit replaced.
	AuditEdit AuditKind = "edit"
	// AuditSettlement is a person's word on an unknown outcome.
	AuditSettlement AuditKind = "settlement"
	// AuditGrant is a grant that was given, revoked, voided, suspended or reinstated. One that expires or is used up has no row for that.
	AuditGrant AuditKind = "grant"
	// AuditRoutine is a routine that was created, revised, paused, suspended, resumed, revoked or ended, or that expired.
	AuditRoutine AuditKind = "routine"
	// AuditToken is an API token that was issued, revoked, suspended or reinstated. A browser's sign-in has no row.
	AuditToken AuditKind = "token"
	// AuditPerson is a person who was added, changed or removed, a change to their passkeys, or an account that was connected or disconnected.
	AuditPerson AuditKind = "person"
	// AuditPolicy is a new version of the rules.
	AuditPolicy AuditKind = "policy"
	// AuditServer is any other change, such as the making of the tenant, a restore, the rotation of a key or a change of the models.
	AuditServer AuditKind = "server"
	// AuditDecision is a filter for approvals, rejections, edits and settlements together.
	AuditDecision AuditKind = "decision"
	// AuditChange is a filter for all other kinds together.
	AuditChange AuditKind = "change"
)

var (
	decisionGroup = []AuditKind{AuditDecision, AuditApproval, AuditRejection, AuditEdit, AuditSettlement}
	changeGroup   = []AuditKind{AuditChange, AuditGrant, AuditRoutine, AuditToken, AuditPerson, AuditPolicy, AuditServer}
	// AuditKinds are the kinds that a filter can name.
	AuditKinds = slices.Concat(decisionGroup, changeGroup)
)

// Group returns AuditDecision or AuditChange.
func (k AuditKind) Group() AuditKind {
	if slices.Contains(decisionGroup, k) {
		return AuditDecision
	}
	return AuditChange
}

// Kind returns what sort of thing changed.
func (t ChangeType) Kind() AuditKind {
	if noun, _, _ := strings.Cut(string(t), "."); slices.Contains(changeGroup, AuditKind(noun)) {
		return AuditKind(noun)
	}
	return AuditServer
}

// AuditFilter narrows an audit, in the words that a person types.
type AuditFilter struct {
	Dates
	Tool     ToolName  `query:"tool" maxLength:"200"`
	Approver string    `query:"approver" maxLength:"200" doc:"The name or id of whoever decided, gave the grant or made the change."`
	Kind     AuditKind `query:"kind" enum:"decision,approval,rejection,edit,settlement,change,grant,routine,token,person,policy,server"`
}

// AuditQuery is a filter as the server understood it.
type AuditQuery struct {
	Period
	Tool       ToolName  `json:"tool,omitempty"`
	ApproverID PersonID  `json:"approver_id,omitempty"`
	Approver   string    `json:"approver,omitempty"`
	Kind       AuditKind `json:"kind,omitempty"`
}

// Reaches reports whether the query can match rows of a group.
func (q AuditQuery) Reaches(group AuditKind) bool { return q.Kind == "" || q.Kind.Group() == group }

// Matches reports whether a row is in the answer.
func (q AuditQuery) Matches(row AuditRow) bool {
	return !row.At.Before(q.From) && (q.Before.IsZero() || row.At.Before(q.Before)) &&
		(q.Tool == "" || q.Tool == row.Tool) && (q.ApproverID == "" || q.ApproverID == row.By.PersonID) &&
		(q.Kind == "" || q.Kind == row.Kind || q.Kind == row.Kind.Group())
}

// AuditRow is one decision on a proposal, or one change to a tenant.
type AuditRow struct {
	At      time.Time `json:"at"`
	Kind    AuditKind `json:"kind" enum:"approval,rejection,edit,settlement,grant,routine,token,person,policy,server"`
	Type    string    `json:"type" doc:"The type of the event or change. proposal.endorsed is an approval after which more were needed."`
	By      Actor     `json:"by" doc:"Its kind is the role in which they acted. For a grant, it names who gave that."`
	OwnerID PersonID  `json:"owner_id,omitempty"`
	Owner   string    `json:"owner,omitempty" doc:"Whose run, grant, token or standing it is."`
	RunID   RunID     `json:"run_id,omitempty" doc:"Absent from a change."`
	Seq     int       `json:"seq" doc:"Its place in the run's ledger, or in the tenant's trail of changes."`
	Tool    ToolName  `json:"tool,omitempty"`

	ProposalID ProposalID `json:"proposal_id,omitempty"`
	Digest     Digest     `json:"digest,omitempty"`
	GrantID    GrantID    `json:"grant_id,omitempty" doc:"The grant that approved it."`
	Target     Target     `json:"target,omitempty"`
	Recipients []string   `json:"recipients,omitempty"`
	// What is checked by verify, so a change to its wording needs a new AuditFormat.
	What      string         `json:"what,omitempty" doc:"The action's title, such as a mail's subject, or else the start of its arguments. For a change, what changed."`
	Outcome   ProposalStatus `json:"outcome,omitempty" doc:"Where the proposal stands now."`
	Withdrawn bool           `json:"withdrawn,omitempty" doc:"The approval lapsed and the proposal went back to pending, so the outcome does not rest on it."`

	Subject   string        `json:"subject,omitempty" doc:"The id of what changed, or the policy's new version."`
	Condition string        `json:"condition,omitempty" doc:"That of the grant that changed."`
	Choices   *GrantChoices `json:"choices,omitempty" doc:"That condition, taken apart so that it can be said in words. An archive leaves it out."`
	Erased    bool          `json:"erased,omitempty" doc:"The proposal's content, or the grant's condition, has been erased."`
}

var decisionKinds = map[EventType]AuditKind{
	EventProposalEndorsed: AuditApproval, EventProposalApproved: AuditApproval, EventProposalRejected: AuditRejection,
	EventProposalSuperseded: AuditEdit, EventProposalExecuted: AuditSettlement, EventProposalFailed: AuditSettlement,
}

// Decision returns what an event's header says of a decision, if it is one.
func (e EventHeader) Decision() (row AuditRow, is bool) {
	if !e.Actor.Kind.CanDecide() && e.Actor.Kind != ActorGrant || decisionKinds[e.Type] == "" {
		return row, false
	}
	row = AuditRow{At: e.At, Kind: decisionKinds[e.Type], Type: string(e.Type), By: e.Actor, RunID: e.RunID, Seq: e.Seq,
		Tool: e.Data.Tool, ProposalID: e.Data.ProposalID, Digest: e.Data.Digest}
	if e.Actor.Kind == ActorGrant {
		row.GrantID = e.Data.GrantID
	}
	return row, true
}

// Withdraws reports whether the event undoes the approvals that its proposal had.
func (e EventHeader) Withdraws() bool {
	return e.Type == EventProposalUncovered || e.Type == EventProposalRestored
}

// In characters.
const (
	// auditArgumentLength is how many characters of each argument an audit row has, for an action with no title.
	auditArgumentLength = 200
	// auditWhatLength is how many it has of all of them.
	auditWhatLength = 1000
)

// Describe adds what was decided on. Terms that were erased are nil, or redacted.
func (r *AuditRow) Describe(terms *Terms) {
	if r.Erased = terms == nil || terms.Erased(); r.Erased {
		return
	}
	r.Target, r.Recipients = terms.Target, terms.Recipients
	if title, ok := terms.Title(); ok {
		r.What = Excerpt(title, auditWhatLength)
		return
	}
	var parts []string
	fields := terms.Fields()
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		text := string(fields[name])
		_ = json.Unmarshal(fields[name], &text) // What is not text stays JSON.
		parts = append(parts, name+": "+Excerpt(text, auditArgumentLength))
	}
	r.What = Excerpt(strings.Join(parts, ", "), auditWhatLength)
}

// TrailEntry is a change, with what is looked up for it and is no part of its hash.
type TrailEntry struct {
	Change
	Owner, Condition string
}

// Row returns the change as the audit lists it.
func (e TrailEntry) Row() AuditRow {
	row := AuditRow{At: e.At, Kind: e.Type.Kind(), Type: string(e.Type), By: e.Actor, OwnerID: e.OwnerID, Owner: e.Owner, Seq: e.Seq,
		Tool: e.Tool, What: e.Detail, Subject: e.Subject, Erased: e.Condition == erasedCondition}
	if !row.Erased {
		row.Condition = e.Condition
	}
	return row
}

// TrailHead is the latest entry of a tenant's trail of changes.
type TrailHead struct {
	Seq  int    `json:"seq"`
	Hash Digest `json:"hash"`
}

// Dates name a period, in the words that a person types.
type Dates struct {
	From string `query:"from" maxLength:"100" doc:"The first day, month or moment, such as 2026-03-01, 1 Mar 2026, 2026-03, yesterday or RFC 3339."`
	To   string `query:"to" maxLength:"100" doc:"The last, all of which is included."`
	Zone string `query:"zone" maxLength:"100" doc:"The time zone of from and to, such as Europe/Paris. Default: UTC."`
}

// Period is a stretch of time. A zero bound is none.
type Period struct {
	From   time.Time `json:"from,omitzero"`
	Before time.Time `json:"before,omitzero" doc:"The first moment that is not included."`
}
