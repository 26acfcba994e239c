// Package model talks to language models.
package model

import (
	"context"
	"encoding/json"

	"github.com/countersign/countersign/domain"
)

// Provider is one model behind one endpoint. It makes one request and never retries: Temporal does.
type Provider interface {
	Complete(context.Context, Request) (Reply, error)
}

// Model is a provider under the name that runs know it by.
type Model struct {
	Provider
	Name string
	// ContextTokens is the size of its window.
	ContextTokens int
}

// Role says who speaks.
type Role string

// The roles of a conversation.
const (
	System    Role = "system"
	User      Role = "user"
	Assistant Role = "assistant"
	Tool      Role = "tool"
)

// Message is one entry of a conversation.
type Message struct {
	Role Role
	Text string
	// Calls are an assistant's. CallID is the call that a tool message answers.
	Calls  []domain.MessageCall
	CallID domain.CallID
}

// Function is a tool as the model sees it.
type Function struct {
	Name        domain.ToolName
	Description string
	Schema      json.RawMessage
}

// Request is one turn's input.
type Request struct {
	Messages  []Message
	Functions []Function
}

// Reply is one turn's output. The provider's own call ids are dropped: they can be empty or repeated.
type Reply struct {
	Text  string
	Calls []Call
	// Tokens is input and output together, or zero if the provider does not say.
	Tokens int
	// CutOff is set if the reply stopped at a limit or a filter.
	CutOff bool
}

// Call is a tool call as the model wrote it. The arguments may not be JSON.
type Call struct {
	Name      string
	Arguments string
}
