package model

import (
	"cmp"
	"encoding/json"

	"github.com/anthropics/anthropic-sdk-go/v2"

	"github.com/countersign/countersign/domain"
)

// anthropicReply is a reply as it arrives. The SDK's Accumulate will not do: it replaces
// broken arguments with {}, which would pass for a call that the model meant.
type anthropicReply struct {
	*draft
	// prefix is the digest of the request that it answers.
	prefix     string
	blocks     []*openBlock
	open       map[int64]*openBlock
	usage      domain.ModelUsage
	stopReason anthropic.StopReason
}

type openBlock struct {
	nativeBlock
	name string
	// input is the arguments that the block began with. Streamed ones replace them.
	input              looseText
	streamed, thinking []byte
}

func (r *anthropicReply) add(event anthropic.MessageStreamEventUnion) error {
	switch event.Type {
	case "message_start":
		usage := event.Message.Usage
		r.count(usage.InputTokens, usage.CacheReadInputTokens, usage.CacheCreationInputTokens, usage.OutputTokens)
	case "content_block_start":
		return r.begin(event.Index, event.ContentBlock.RawJSON())
	case "content_block_delta":
		block, delta := r.open[event.Index], event.Delta
		if block == nil {
			return errNoEnd
		}
		r.addText(delta.Text)
		r.countBytes(delta.PartialJSON, delta.Thinking, delta.Signature)
		block.TextBytes += len(delta.Text)
		block.Signature += delta.Signature
		block.streamed, block.thinking = append(block.streamed, delta.PartialJSON...), append(block.thinking, delta.Thinking...)
	case "message_delta":
		usage := event.Usage
		r.count(usage.InputTokens, usage.CacheReadInputTokens, usage.CacheCreationInputTokens, usage.OutputTokens)
		r.stopReason = cmp.Or(event.Delta.StopReason, r.stopReason)
	}
	return r.checkSize(len(r.blocks))
}

func (r *anthropicReply) addWhole(document []byte) error {
	var message anthropic.Message
	if !json.Valid(document) || message.UnmarshalJSON(document) != nil {
		return errNoEnd
	}
	if !message.JSON.Content.Valid() {
		return &serverError{body: document}
	}
	for index, block := range message.Content {
		if err := r.begin(int64(index), block.RawJSON()); err != nil {
			return err
		}
	}
	usage := message.Usage
	r.count(usage.InputTokens, usage.CacheReadInputTokens, usage.CacheCreationInputTokens, usage.OutputTokens)
	r.stopReason = cmp.Or(message.StopReason, anthropic.StopReasonEndTurn) // The document's own end shows that nothing is missing.
	return nil
}

func (r *anthropicReply) begin(index int64, source string) error {
	var start struct {
		Type                                  blockKind
		Text, Name, Thinking, Signature, Data string
		Input                                 looseText
	}
	if err := json.Unmarshal([]byte(source), &start); err != nil {
		return err
	}
	r.addText(start.Text)
	r.countBytes(start.Name, start.Thinking, start.Signature, start.Data, string(start.Input))
	r.open[index] = &openBlock{
		nativeBlock: nativeBlock{Kind: start.Type, Signature: start.Signature, Data: start.Data, TextBytes: len(start.Text)},
		name:        start.Name, input: start.Input, thinking: []byte(start.Thinking),
	}
	r.blocks = append(r.blocks, r.open[index])
	return r.checkSize(len(r.blocks))
}

// count takes running totals. An event leaves out those that it does not change.
func (r *anthropicReply) count(input, cached, written, output int64) {
	r.usage = domain.ModelUsage{
		Input: cmp.Or(tokens(input), r.usage.Input), CachedInput: cmp.Or(tokens(cached), r.usage.CachedInput),
		CacheWrite: cmp.Or(tokens(written), r.usage.CacheWrite), Output: cmp.Or(tokens(output), r.usage.Output),
	}
}

func (r *anthropicReply) finish() (reply Reply, err error) {
	reply = Reply{Text: r.text.String(), Usage: r.usage}
	switch r.stopReason {
	case "":
		return Reply{}, errNoEnd
	case anthropic.StopReasonMaxTokens, anthropic.StopReasonModelContextWindowExceeded, anthropic.StopReasonRefusal, anthropic.StopReasonPauseTurn:
		reply.CutOff = true
	}
	native := anthropicNative{Prefix: r.prefix}
	for _, block := range r.blocks {
		if block.Kind == kindToolUse {
			reply.Calls = append(reply.Calls, newCall(block.name, cmp.Or(string(block.streamed), string(block.input)), reply.CutOff))
		}
		// Thinking that was cut off before its signature would be refused if it were sent back.
		if block.Kind != kindThinking || block.Signature != "" || !reply.CutOff {
			block.Thinking = string(block.thinking)
			native.Blocks = append(native.Blocks, block.nativeBlock)
		}
	}
	reply.Native, err = native.encode()
	return reply, err
}
