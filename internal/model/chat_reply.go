package model

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/countersign/countersign/domain"
)

// chatReply is a reply as it arrives.
type chatReply struct {
	*draft
	calls openCalls
	// Servers have two names for the text of their reasoning.
	reasoningContent, reasoning strings.Builder
	native                      chatNative
	usage                       domain.ModelUsage
	finishReason                string
}

// add takes one event, or the whole completion.
func (r *chatReply) add(event []byte, whole bool) error {
	var chunk chatChunk
	if err := json.Unmarshal(event, &chunk); err != nil {
		return err
	}
	if isGiven(chunk.Error) {
		return &serverError{body: event}
	}
	if chunk.Usage != nil {
		r.usage = cmp.Or(chunk.Usage.split(), r.usage)
	}
	if len(chunk.Choices) == 0 {
		return nil
	}
	choice := chunk.Choices[0]
	r.finishReason = cmp.Or(strings.ToLower(choice.FinishReason), r.finishReason)
	if whole && choice.Message != nil {
		r.finishReason = cmp.Or(r.finishReason, "stop") // The document's own end shows that nothing is missing.
		r.addDelta(*choice.Message, whole)
	} else {
		r.addDelta(choice.Delta, whole)
	}
	return r.checkSize(len(r.calls))
}

func (r *chatReply) addDelta(delta chatDelta, whole bool) {
	r.addText(string(delta.Content) + delta.Refusal)
	r.countBytes(delta.ReasoningContent, string(delta.Reasoning), string(delta.Extra))
	r.reasoningContent.WriteString(delta.ReasoningContent)
	r.reasoning.WriteString(string(delta.Reasoning))
	if isGiven(delta.Extra) {
		r.native.Extra = delta.Extra
	}
	for _, detail := range delta.ReasoningDetails {
		r.countBytes(string(detail["text"]), string(detail["summary"]), string(detail["data"]), string(detail["signature"]))
		r.native.addDetail(detail)
	}
	for _, piece := range delta.ToolCalls {
		r.countBytes(piece.Function.Name, string(piece.Function.Arguments), string(piece.Extra))
		r.calls.add(piece, whole)
	}
}

func (r *chatReply) finish() (reply Reply, err error) {
	reply = Reply{Text: r.text.String(), Usage: r.usage}
	switch r.finishReason {
	case "", "error", "abort", "insufficient_system_resource":
		return Reply{}, errNoEnd
	case "length", "max_tokens", "model_length", "content_filter":
		reply.CutOff = true
	}
	r.native.ReasoningContent, r.native.CallExtras = r.reasoningContent.String(), map[int]json.RawMessage{}
	if r.native.ReasoningContent == "" && r.native.ReasoningDetails == nil { // Beside those it is only a copy.
		r.native.Reasoning = r.reasoning.String()
	}
	for position, call := range r.calls.withoutEchoes() {
		reply.Calls = append(reply.Calls, newCall(call.name, string(call.arguments), reply.CutOff))
		if call.extra != nil {
			r.native.CallExtras[position] = call.extra
		}
	}
	reply.Native, err = r.native.encode()
	return reply, err
}

// chatChunk is one event of a stream, or a whole completion. The SDK's types lack the fields
// that compatible servers add, and cannot tell a missing index from zero.
type chatChunk struct {
	Choices []struct {
		Delta        chatDelta  `json:"delta"`
		Message      *chatDelta `json:"message"`
		FinishReason string     `json:"finish_reason"`
	} `json:"choices"`
	Usage *chatUsage      `json:"usage"`
	Error json.RawMessage `json:"error"`
}

type chatDelta struct {
	Content          content           `json:"content"`
	Refusal          string            `json:"refusal"`
	ToolCalls        []callPiece       `json:"tool_calls"`
	ReasoningContent string            `json:"reasoning_content"`
	Reasoning        looseText         `json:"reasoning"`
	ReasoningDetails []reasoningDetail `json:"reasoning_details"`
	Extra            json.RawMessage   `json:"extra_content"`
}

// content is a string, or the text in a list of parts.
type content string

func (c *content) UnmarshalJSON(value []byte) error {
	if value[0] != '[' {
		return json.Unmarshal(value, (*string)(c))
	}
	var parts []struct{ Text content }
	err := json.Unmarshal(value, &parts)
	for _, part := range parts {
		*c += part.Text
	}
	return err
}

type chatUsage struct {
	Prompt     float64     `json:"prompt_tokens"`
	Completion float64     `json:"completion_tokens"`
	Total      float64     `json:"total_tokens"`
	Details    cacheTokens `json:"prompt_tokens_details"`
}

type cacheTokens struct {
	Cached  float64 `json:"cached_tokens"`
	Written float64 `json:"cache_write_tokens"`
}

// split takes the cache's share out of the prompt. What the total has beyond its parts is thinking, as at Gemini.
func (u chatUsage) split() domain.ModelUsage {
	prompt := cmp.Or(tokens(u.Prompt), tokens(u.Total-u.Completion))
	cached := min(tokens(u.Details.Cached), prompt)
	written := min(tokens(u.Details.Written), prompt-cached)
	return domain.ModelUsage{Input: prompt - cached - written, CachedInput: cached, CacheWrite: written, Output: max(tokens(u.Completion), tokens(u.Total)-prompt)}
}

// callPiece is a tool call, or one delta of it.
type callPiece struct {
	Index    *int      `json:"index"`
	ID       looseText `json:"id"`
	Function struct {
		Name      string    `json:"name"`
		Arguments looseText `json:"arguments"`
	} `json:"function"`
	Extra json.RawMessage `json:"extra_content"`
}

type openCall struct {
	index     *int
	id        looseText
	name      string
	arguments []byte
	extra     json.RawMessage
	// echo marks what may be only the heading of the call before, said again. Arguments make it a call.
	echo bool
}

// openCalls puts deltas together. Neither index nor id can be trusted to be there or to differ between calls.
type openCalls []*openCall

// add takes one piece. A piece that is known to be separate never continues a call.
func (c *openCalls) add(piece callPiece, separate bool) {
	call := c.addressed(piece)
	if call == nil || separate || call.endsBefore(piece) {
		call = &openCall{index: piece.Index, echo: call != nil && !separate && call.hasHeading(piece)}
		*c = append(*c, call)
	}
	call.id, call.name = cmp.Or(call.id, piece.ID), cmp.Or(call.name, piece.Function.Name)
	call.arguments = append(call.arguments, piece.Function.Arguments...)
	if isGiven(piece.Extra) {
		call.extra = piece.Extra
	}
}

// addressed returns the latest call with the piece's index, or with its id if it has no index, or else the latest of all.
func (c openCalls) addressed(piece callPiece) *openCall {
	for _, call := range slices.Backward(c) {
		if piece.Index != nil && call.index != nil && *call.index == *piece.Index || piece.Index == nil && piece.ID != "" && call.id == piece.ID {
			return call
		}
	}
	if len(c) == 0 || piece.Index != nil && c[len(c)-1].index != nil {
		return nil
	}
	return c[len(c)-1]
}

// endsBefore reports whether a piece begins another call. A name alone does not show it: some servers repeat it in every delta.
func (c *openCall) endsBefore(piece callPiece) bool {
	return piece.Function.Name != "" && c.name != "" && (!c.hasHeading(piece) || json.Valid(c.arguments))
}

func (c *openCall) hasHeading(piece callPiece) bool {
	return piece.Function.Name == c.name && (piece.ID == "" || piece.ID == c.id)
}

func (c openCalls) withoutEchoes() openCalls {
	return slices.DeleteFunc(c, func(call *openCall) bool { return call.echo && len(call.arguments) == 0 })
}
