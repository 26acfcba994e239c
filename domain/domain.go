// Package domain holds the types that Countersign's API speaks in: Work Items, runs, calls, proposals, grants and the ledger's events, with
// their ids, errors and digests.
//
// An owner writes a WorkItem and starts a Run on it. The run's driver, which is the built-in agent or an outside program, makes Calls of
// tools. A call that would change the world becomes a Proposal, which has a Verdict from the deterministic checks and waits for the owner's
// Decision or a Grant. Once it has been carried out it has a Receipt. Each of these changes adds an Event to the run's ledger.
//
// The package does no I/O and checks only what needs no compiler, so a client can import it cheaply. The rules that judge an action are in
// domain/policy, and the rules by which a run changes are in domain/runstate.
package domain

// Names of records. Each is a prefix and random text, such as run_5k2m….
type (
	// TenantID names an organisation.
	TenantID string
	// PersonID names a person.
	PersonID string
	// TokenID names a credential. It is not the secret.
	TokenID string
	// WorkItemID names a Work Item.
	WorkItemID string
	// RunID names a run, and its Temporal workflow.
	RunID string
	// CallID names one call of a tool.
	CallID string
	// ProposalID names a proposal.
	ProposalID string
	// VerdictID names a verdict.
	VerdictID string
	// GrantID names a grant.
	GrantID string
	// QuestionID names a question to the owner.
	QuestionID string
)

// Random returns fresh, unguessable text of lower-case letters and digits.
type Random func() string

// NewID joins a prefix and random text.
func NewID[ID ~string](prefix string, random Random) ID {
	return ID(prefix + "_" + random())
}
