package fakemodel

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/http"

	"github.com/countersign/countersign/domain"
)

// stopReasons translates a Reply's FinishReason.
var stopReasons = map[string]string{"stop": "end_turn", "tool_calls": "tool_use", "length": "max_tokens", "content_filter": "refusal"}

// anthropic is the Messages API. It always streams.
type anthropic struct{}

func thought(turn int, firstTool string) string {
	return fmt.Sprintf("Turn %d <calls> for %q.\n", turn, firstTool)
}

func sign(parts ...string) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", parts)))
}

func (anthropic) key(header http.Header) string { return header.Get("X-Api-Key") }

func (anthropic) answer(out wire, request Request, reply Reply) {
	usage := cmp.Or(reply.Usage, &domain.ModelUsage{Input: TokensPerTurn})
	out.event(object{"type": "message_start", "message": object{"type": "message", "role": "assistant", "content": []object{}, "usage": object{
		"input_tokens": usage.Input, "cache_read_input_tokens": usage.CachedInput, "cache_creation_input_tokens": usage.CacheWrite,
	}}})
	index, stop := 0, "end_turn"
	send := func(start object, deltas ...object) {
		out.event(object{"type": "content_block_start", "index": index, "content_block": start})
		for _, delta := range deltas {
			out.event(object{"type": "content_block_delta", "index": index, "delta": delta})
		}
		out.event(object{"type": "content_block_stop", "index": index})
		index++
	}
	if len(reply.Calls) > 0 {
		thinking := thought(request.Turn(), reply.Calls[0].Name)
		send(object{"type": "thinking", "thinking": ""}, append(deltas("thinking_delta", "thinking", thinking), object{"type": "signature_delta", "signature": sign(request.prefix, thinking)})...)
		stop = "tool_use"
	}
	if reply.Text != "" {
		send(object{"type": "text", "text": ""}, deltas("text_delta", "text", reply.Text)...)
	}
	if !out.hold(reply.Hold) {
		return
	}
	for _, call := range reply.Calls {
		send(object{"type": "tool_use", "id": "toolu_0", "name": call.Name, "input": object{}}, deltas("input_json_delta", "partial_json", call.Arguments)...)
	}
	stop = cmp.Or(stopReasons[reply.FinishReason], reply.FinishReason, stop)
	out.event(object{"type": "message_delta", "delta": object{"stop_reason": stop}, "usage": object{"output_tokens": usage.Output}})
	out.event(object{"type": "message_stop"})
}

func deltas(kind, field, text string) (pieces []object) {
	for _, piece := range halves(text) {
		pieces = append(pieces, object{"type": kind, field: piece})
	}
	return pieces
}
