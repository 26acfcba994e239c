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

// Page is one page of a list. NextCursor is empty on the last.
type Page[T any] struct {
	Items      []T    `json:"items" nullable:"false"`
	NextCursor string `json:"next_cursor"`
}

// PageRequest asks for one page of a list.
type PageRequest struct {
	Limit  int    `query:"limit" minimum:"1" maximum:"1000" default:"100"`
	Cursor string `query:"cursor" maxLength:"200" doc:"The next_cursor of the page before."`
}
