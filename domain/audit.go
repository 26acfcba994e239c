package domain

import (
	"fmt"
	"time"
)

// ChangeType says what changed in a tenant, outside any run.
type ChangeType string

// The changes that are audited.
const (
	ChangeTenantCreated ChangeType = "tenant.created"
	ChangePersonAdded   ChangeType = "person.added"
	ChangePersonChanged ChangeType = "person.changed"
	ChangePersonRemoved ChangeType = "person.removed"
	ChangePolicy        ChangeType = "policy.changed"
	ChangeGrantGiven    ChangeType = "grant.given"
	ChangeGrantRevoked  ChangeType = "grant.revoked"
	ChangeGrantVoid     ChangeType = "grant.void"
	ChangeTokenIssued   ChangeType = "token.issued"
	ChangeTokenRevoked  ChangeType = "token.revoked"

	ChangeKeyRotated      ChangeType = "key.rotated"
	ChangeRestored        ChangeType = "records.restored"
	ChangeGrantSuspended  ChangeType = "grant.suspended"
	ChangeGrantReinstated ChangeType = "grant.reinstated"
	ChangeTokenSuspended  ChangeType = "token.suspended"
	ChangeTokenReinstated ChangeType = "token.reinstated"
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
	return Change{Type: what, Actor: by, Subject: string(g.ID), OwnerID: g.Owner.PersonID, Tool: g.Tool,
		Detail: fmt.Sprintf("scope %s, held by %s, %s, until %s", g.Scope, g.Holder, uses, g.ExpiresAt.Format(time.RFC3339))}
}

// Audited returns the entry for something that happened to the token.
func (t Token) Audited(by Actor, what ChangeType) Change {
	return Change{Type: what, Actor: by, Subject: string(t.ID), OwnerID: t.Owner.PersonID, Detail: fmt.Sprintf("%s token %q", t.Role, t.Name)}
}
