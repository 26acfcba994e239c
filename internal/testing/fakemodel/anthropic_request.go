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
		Name, Description string
		Schema            json.RawMessage `json:"input_schema"`
	}
}

type block struct {
	Type, Text, Thinking, Signature, ID, Name string
	Input                                     json.RawMessage
	ToolUseID                                 string `json:"tool_use_id"`
	Content                                   []block
}

// digest covers what a thinking block is bound to: the system prompt, the tools and the first so many messages.
// Marks for the cache are not decoded, so they may move.
func (r anthropicRequest) digest(messages int) string {
	r.MaxTokens, r.Messages = 0, r.Messages[:messages]
	text, _ := json.Marshal(r)
	return sign(string(text))
}

func (anthropic) read(body []byte, header http.Header) (Request, error) {
	var sent anthropicRequest
	if err := json.Unmarshal(body, &sent); err != nil {
		return Request{}, err
	}
	if sent.MaxTokens < 1 || !sent.Stream || header.Get("Anthropic-Version") == "" {
		return Request{}, errors.New("max_tokens, stream and anthropic-version are required")
	}
	request := Request{Model: sent.Model, MaxOutputTokens: sent.MaxTokens, Stream: true, Tools: make([]Tool, len(sent.Tools)), prefix: sent.digest(len(sent.Messages))}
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
		case message.Content[0].Type == "thinking" && message.Content[0].Signature != sign(sent.digest(i), message.Content[0].Thinking):
			return request, fmt.Errorf("messages.%d.content.0: the thinking block has changed, or is bound to a different conversation", i)
		default:
			request.Messages = append(request.Messages, assistantMessage(message.Content))
		}
	}
	return request, nil
}

func (b block) blank() bool {
	return b.Type == "text" && strings.TrimSpace(b.Text) == "" || slices.ContainsFunc(b.Content, block.blank)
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
	message := Message{Role: "assistant", Content: textOf(blocks), reasoned: blocks[0].Type == "thinking"}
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
