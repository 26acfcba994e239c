package domain

import (
	"slices"
	"strings"
)

// AuditKind sorts the rows of an audit.
type AuditKind string

// Four kinds of decision and five of change. Server is any change that is none of the others.
// No row has the last two: a filter names a whole group by them.
const (
	AuditApproval   AuditKind = "approval"
	AuditRejection  AuditKind = "rejection"
	AuditEdit       AuditKind = "edit"
	AuditSettlement AuditKind = "settlement"
	AuditGrant      AuditKind = "grant"
	AuditToken      AuditKind = "token"
	AuditPerson     AuditKind = "person"
	AuditPolicy     AuditKind = "policy"
	AuditServer     AuditKind = "server"
	AuditDecision   AuditKind = "decision"
	AuditChange     AuditKind = "change"
)

var (
	decisionGroup = []AuditKind{AuditDecision, AuditApproval, AuditRejection, AuditEdit, AuditSettlement}
	changeGroup   = []AuditKind{AuditChange, AuditGrant, AuditToken, AuditPerson, AuditPolicy, AuditServer}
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
	Kind     AuditKind `query:"kind" enum:"decision,approval,rejection,edit,settlement,change,grant,token,person,policy,server"`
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
