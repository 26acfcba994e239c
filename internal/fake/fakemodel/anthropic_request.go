package fakemodel

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

type anthropicRequest struct {
	Model     string
	MaxTokens int `json:"max_tokens"`
	Stream    bool
	System    []block
	Messages  []struct {
		Role    string
		Content []block
	}
	Tools []struct {
		Name   string
		Schema json.RawMessage `json:"input_schema"`
	}
}

type block struct {
	Type, Text, Thinking, Signature, ID, Name string
	Input                                     json.RawMessage
	ToolUseID                                 string `json:"tool_use_id"`
	Content                                   []block
}

func (a *anthropic) read(r *http.Request) (Request, error) {
	var sent anthropicRequest
	if err := json.NewDecoder(r.Body).Decode(&sent); err != nil {
		return Request{}, err
	}
	if sent.MaxTokens < 1 || !sent.Stream || r.Header.Get("Anthropic-Version") == "" {
		return Request{}, errors.New("max_tokens, stream and anthropic-version are required")
	}
	request := Request{Model: sent.Model, MaxOutputTokens: sent.MaxTokens, Stream: true, Tools: make([]Tool, len(sent.Tools))}
	for i, tool := range sent.Tools {
		request.Tools[i].Function.Name, request.Tools[i].Function.Parameters = tool.Name, tool.Schema
	}
	if len(sent.System) > 0 {
		request.Messages = []Message{{Role: "system", Content: textOf(sent.System)}}
	}
	for i, message := range sent.Messages {
		switch {
		case message.Role != []string{"user", "assistant"}[i%2]:
			return request, fmt.Errorf("message %d: roles must alternate, from the user's", i)
		case len(message.Content) == 0 || slices.ContainsFunc(message.Content, block.blank):
			return request, fmt.Errorf("message %d is empty or has an empty text block", i)
		case message.Role == "user":
			request.Messages = append(request.Messages, userMessages(message.Content)...)
		case !a.keepsThinking(i/2, message.Content):
			return request, fmt.Errorf("message %d does not return its thinking block intact", i)
		default:
			request.Messages = append(request.Messages, assistantMessage(message.Content))
		}
	}
	return request, nil
}

func (b block) blank() bool {
	return b.Type == "text" && strings.TrimSpace(b.Text) == "" || slices.ContainsFunc(b.Content, block.blank)
}

func (a *anthropic) keepsThinking(turn int, blocks []block) bool {
	if first := blocks[0]; first.Type == "thinking" {
		return first.Signature == sign(first.Thinking)
	}
	calls := assistantMessage(blocks).ToolCalls
	if len(calls) == 0 {
		return true
	}
	_, ours := a.thoughts.Load(thought(turn, calls[0].Function.Name))
	return !ours
}

// userMessages joins neighbouring text, so that a script sees the same messages in both formats.
func userMessages(blocks []block) (messages []Message) {
	for i, b := range blocks {
		switch {
		case b.Type == "tool_result":
			messages = append(messages, Message{Role: "tool", Content: textOf(b.Content), ToolCallID: b.ToolUseID})
		case i > 0 && blocks[i-1].Type == "text":
			messages[len(messages)-1].Content += "\n\n" + b.Text
		default:
			messages = append(messages, Message{Role: "user", Content: b.Text})
		}
	}
	return messages
}

func assistantMessage(blocks []block) Message {
	message := Message{Role: "assistant", Content: textOf(blocks)}
	for _, b := range blocks {
		if b.Type == "tool_use" {
			message.ToolCalls = append(message.ToolCalls, ToolCall{ID: b.ID, Type: "function", Function: Function{b.Name, string(b.Input)}})
		}
	}
	return message
}

func textOf(blocks []block) string {
	var texts []string
	for _, b := range blocks {
		if b.Type == "text" {
			texts = append(texts, b.Text)
		}
	}
	return strings.Join(texts, "\n\n")
}
