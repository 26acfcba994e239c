package domain

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"
)

// AuditRow is one decision on a proposal, or one change to a tenant.
type AuditRow struct {
	At      time.Time `json:"at"`
	Kind    AuditKind `json:"kind" enum:"approval,rejection,edit,settlement,grant,token,person,policy,server"`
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
	What      string         `json:"what,omitempty" doc:"A mail's subject, the start of another tool's arguments, or what changed."`
	Outcome   ProposalStatus `json:"outcome,omitempty" doc:"Where the proposal stands now."`
	Withdrawn bool           `json:"withdrawn,omitempty" doc:"The approval lapsed and the proposal went back to pending, so the outcome does not rest on it."`

	Subject   string `json:"subject,omitempty" doc:"The id of what changed, or the policy's new version."`
	Condition string `json:"condition,omitempty" doc:"That of the grant that changed."`
	Erased    bool   `json:"erased,omitempty" doc:"The proposal's content, or the grant's condition, has been erased."`
}

var decisionKinds = map[EventType]AuditKind{
	EventProposalEndorsed: AuditApproval, EventProposalApproved: AuditApproval, EventProposalRejected: AuditRejection,
	EventProposalSuperseded: AuditEdit, EventProposalExecuted: AuditSettlement, EventProposalFailed: AuditSettlement,
}

// Decision returns what an event's header says of a decision, if it is one.
func (e EventHeader) Decision() (row AuditRow, is bool) {
	if !e.Actor.Kind.Decides() && e.Actor.Kind != ActorGrant || decisionKinds[e.Type] == "" {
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
	auditArgumentLength = 200
	auditWhatLength     = 1000
)

// Describe adds what was decided on. Terms that were erased are nil, or what remains of them.
func (r *AuditRow) Describe(terms *Terms) {
	if r.Erased = terms == nil || terms.Effect == erasedNote; r.Erased {
		return
	}
	r.Target, r.Recipients = terms.Target, terms.Recipients
	if mail, is := terms.Mail(); is {
		r.What = Excerpt(mail.Subject, auditWhatLength)
		return
	}
	var parts []string
	fields := terms.fields()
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
