package domain

import "encoding/json"

// ToolName names a tool.
type ToolName string

// The built-in tools.
const (
	ToolMailSearch   ToolName = "mail_search"
	ToolMailRead     ToolName = "mail_read"
	ToolMailSend     ToolName = "mail_send"
	ToolDocumentRead ToolName = "document_read"
	// ToolResultRead is the built-in agent's own. It reads again what the run already has, so no run needs to be given it.
	ToolResultRead ToolName = "result_read"
	ToolAskOwner   ToolName = "ask_owner"
)

// ToolClass says what a tool can do to the world.
type ToolClass string

// The classes of the built-in tools.
const (
	ClassReadOnly              ToolClass = "read_only"
	ClassExternalCommunication ToolClass = "external_communication"
)

// HasEffect reports whether a call needs a proposal and an approval.
func (c ToolClass) HasEffect() bool { return c != ClassReadOnly }

// Tool describes a tool to drivers and people.
type Tool struct {
	Name        ToolName        `json:"name"`
	Class       ToolClass       `json:"class"`
	Description string          `json:"description"`
	Schema      json.RawMessage `json:"schema" doc:"JSON Schema of the arguments."`
	Available   bool            `json:"available"`
	Reason      string          `json:"reason,omitempty" doc:"Why it is not available now."`
}

// Target names the account on which an action is done, such as gmail:owner@example.org.
type Target string
