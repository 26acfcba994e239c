package domain

import (
	"slices"
	"time"
)

// Owner is the person, within a tenant, to whom a record belongs.
type Owner struct {
	TenantID TenantID
	UserID   UserID
}

// Role says what a token may do.
type Role string

// An owner's token is a person's credential. An agent's can ask but never decide.
const (
	RoleOwner Role = "owner"
	RoleAgent Role = "agent"
)

// Token is a credential. Only a hash of its secret is kept.
type Token struct {
	ID        TokenID    `json:"id"`
	Owner     Owner      `json:"-"`
	Name      string     `json:"name"`
	Role      Role       `json:"role" enum:"owner,agent"`
	Tools     []ToolName `json:"tools,omitzero" doc:"The tools that an agent token may give its runs."`
	Budget    Budget     `json:"budget,omitzero" doc:"The most that an agent token may give one run."`
	CreatedAt time.Time  `json:"created_at"`
	RevokedAt time.Time  `json:"revoked_at,omitzero"`
}

// IssuedToken is a new token with its secret.
type IssuedToken struct {
	Token
	Secret string `json:"token,omitempty" doc:"Shown once. A request repeated with its Idempotency-Key does not get it again."`
}

// TokenRequest asks for a token.
type TokenRequest struct {
	Name   string     `json:"name"`
	Role   Role       `json:"role,omitempty" enum:"owner,agent" doc:"Default: agent."`
	Tools  []ToolName `json:"tools,omitzero" doc:"Default: the tools that exist now."`
	Budget Budget     `json:"budget,omitzero" doc:"Default: a run's default budget."`
}

// Caller is whoever makes a request.
type Caller struct {
	Token
	UserName string
}

// RequireOwner refuses an agent token.
func (c Caller) RequireOwner(action string) error {
	if c.Role != RoleOwner {
		return Errorf(CodeForbidden, "only the owner can %s; this is an agent token", action)
	}
	return nil
}

// Sees reports whether the caller may know of a record. An agent token sees only what it made.
func (c Caller) Sees(owner Owner, createdBy TokenID) bool {
	return owner == c.Owner && (c.Role == RoleOwner || createdBy == c.ID)
}

// MayUse reports whether the caller may give a run this tool.
func (c Caller) MayUse(tool ToolName) bool {
	return c.Role == RoleOwner || slices.Contains(c.Tools, tool)
}

// Actor returns the caller as the ledger records it.
func (c Caller) Actor() Actor {
	return Actor{Kind: ActorKind(c.Role), UserID: c.Owner.UserID, Name: c.UserName, TokenID: c.ID, TokenName: c.Name}
}

// ActorKind says what sort of party did something.
type ActorKind string

// The kinds of actor. An operator is someone who stopped a workflow from Temporal's side.
const (
	ActorOwner    ActorKind = "owner"
	ActorAgent    ActorKind = "agent"
	ActorModel    ActorKind = "model"
	ActorOperator ActorKind = "operator"
	ActorSystem   ActorKind = "system"
)

// Actor is who did something, and with which credential.
type Actor struct {
	Kind      ActorKind `json:"kind" enum:"owner,agent,model,operator,system"`
	UserID    UserID    `json:"user_id,omitempty"`
	Name      string    `json:"name,omitempty"`
	TokenID   TokenID   `json:"token_id,omitempty"`
	TokenName string    `json:"token_name,omitempty"`
}

// requireOwner repeats the control plane's check where a decision is made, so that no new route can leave it out.
func (a Actor) requireOwner() error {
	if a.Kind != ActorOwner {
		return Errorf(CodeForbidden, "only the owner can decide this")
	}
	return nil
}

var system = Actor{Kind: ActorSystem}
