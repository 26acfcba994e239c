package domain

// ActorKind says what sort of party did something.
type ActorKind string

// The kinds of actor. A person is the owner in their own affairs, and has their role in anyone else's.
// An operator works on the server's machine or in Temporal. A grant acts in the name of the person who gave it.
const (
	ActorOwner    ActorKind = "owner"
	ActorAdmin    ActorKind = "admin"
	ActorApprover ActorKind = "approver"
	ActorViewer   ActorKind = "viewer"
	ActorAgent    ActorKind = "agent"
	ActorGrant    ActorKind = "grant"
	ActorModel    ActorKind = "model"
	ActorScript   ActorKind = "script"
	ActorOperator ActorKind = "operator"
	ActorSystem   ActorKind = "system"
)

// Decides reports whether this is a person who could have a say in a proposal.
func (k ActorKind) Decides() bool { return k == ActorOwner || k == ActorAdmin || k == ActorApprover }

// Actor is who did something, and with which credential.
type Actor struct {
	Kind      ActorKind `json:"kind" enum:"owner,admin,approver,viewer,agent,grant,model,script,operator,system"`
	PersonID  PersonID  `json:"person_id,omitempty"`
	Name      string    `json:"name,omitempty"`
	TokenID   TokenID   `json:"token_id,omitempty"`
	TokenName string    `json:"token_name,omitempty"`
	Issuer    Issuer    `json:"issuer,omitempty" doc:"The identity provider from which the credential came."`
}

// requireOwner repeats the control plane's check where a decision is made, so that no new route can leave it out.
func (a Actor) requireOwner() error {
	if a.Kind != ActorOwner {
		return Errorf(CodeForbidden, "only the owner can decide this")
	}
	return nil
}

var system = Actor{Kind: ActorSystem}

// Actor returns the caller in their own affairs.
func (c Caller) Actor() Actor {
	kind := ActorAgent
	if c.Role == TokenPersonal {
		kind = ActorOwner
	}
	return Actor{Kind: kind, PersonID: c.Owner.PersonID, Name: c.Person.Name, TokenID: c.ID, TokenName: c.Name, Issuer: c.Issuer}
}

// Official returns the caller in their role.
func (c Caller) Official() Actor {
	by := c.Actor()
	if c.Role == TokenPersonal {
		by.Kind = ActorKind(c.Person.Role)
	}
	return by
}

// ActorFor returns the caller in the affairs of this owner.
func (c Caller) ActorFor(owner Owner) Actor {
	if owner == c.Owner && c.Person.Role.Owns() {
		return c.Actor()
	}
	by := c.Official()
	if by.Kind == ActorOwner || owner == c.Owner || owner.TenantID != c.Owner.TenantID {
		by.Kind = ActorViewer
	}
	return by
}
