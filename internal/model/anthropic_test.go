package model_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/model"
	"github.com/countersign/countersign/internal/testing/fakemodel"
)

// thoughtful is a stream with one event a line: its type, then its other fields.
const thoughtful = `message_start "message": {"content": [], "usage": {"input_tokens": 1, "cache_read_input_tokens": 2, "cache_creation_input_tokens": 3, "output_tokens": 1}}
content_block_start "index": 0, "content_block": {"type": "thinking", "thinking": ""}
content_block_delta "index": 0, "delta": {"type": "thinking_delta", "thinking": "Hm"}
content_block_delta "index": 0, "delta": {"type": "signature_delta", "signature": "s"}
content_block_stop "index": 0
ping "unknown": true
content_block_start "index": 1, "content_block": {"type": "text", "text": ""}
content_block_delta "index": 1, "delta": {"type": "text_delta", "text": "One."}
content_block_start "index": 2, "content_block": {"type": "redacted_thinking", "data": "d"}
content_block_start "index": 3, "content_block": {"type": "text", "text": "Two."}
content_block_start "index": 4, "content_block": {"type": "tool_use", "id": "", "name": "a", "input": {}}
content_block_delta "index": 4, "delta": {"type": "input_json_delta", "partial_json": "{\"n\":"}
content_block_delta "index": 4, "delta": {"type": "input_json_delta", "partial_json": "1}"}
content_block_stop "index": 4
`

const thoughtfulBlocks = `[{"type": "thinking", "thinking": "Hm", "signature": "s"}, {"type": "text", "text": "One."},
	{"type": "redacted_thinking", "data": "d"}, {"type": "text", "text": "Two."}, {"type": "tool_use", "id": "c1", "name": "a", "input": {"n":1}}]`

func events(lines string) (stream string) {
	for line := range strings.Lines(lines) {
		name, fields, _ := strings.Cut(strings.TrimSpace(line), " ")
		stream += "event: " + name + "\ndata: {\"type\": \"" + name + "\", " + fields + "}\n\n"
	}
	return stream
}

func TestThinkingGoesBackInItsOrderWhetherStreamedOrNot(t *testing.T) {
	t.Parallel()
	for _, body := range []string{
		events(thoughtful + `message_delta "delta": {"stop_reason": "tool_use"}, "usage": {"output_tokens": 4}`),
		`{"content": ` + thoughtfulBlocks + `, "stop_reason": "tool_use",
			"usage": {"input_tokens": 1, "cache_read_input_tokens": 2, "cache_creation_input_tokens": 3, "output_tokens": 4}}`,
	} {
		reply, err := anthropic.ask(t, http.StatusOK, body)
		require.NoError(t, err)
		assert.Equal(t, model.Reply{Text: "One.Two.", Calls: []model.Call{{Name: "a", Arguments: `{"n":1}`}},
			Usage: domain.ModelUsage{Input: 1, CachedInput: 2, CacheWrite: 3, Output: 4}, Native: reply.Native, Began: true}, reply)

		turn := model.Message{Role: model.Assistant, Text: reply.Text, Native: reply.Native, Calls: []domain.MessageCall{{ID: "c1", Tool: "a", Arguments: json.RawMessage(`{"n":1}`)}}}
		assert.JSONEq(t, thoughtfulBlocks, lastBlocks(t, model.Request{Messages: []model.Message{hello.Messages[0], turn}}))

		turn.Text, turn.Calls = "Cut", nil
		assert.JSONEq(t, `[{"type": "thinking", "thinking": "Hm", "signature": "s"}, {"type": "text", "text": "Cut"}]`,
			lastBlocks(t, model.Request{Messages: []model.Message{hello.Messages[0], turn}}))
	}
}

// lastBlocks returns the content of a request's last message as it is sent.
func lastBlocks(t *testing.T, request model.Request) string {
	var sent struct {
		Messages []struct{ Content json.RawMessage }
	}
	require.NoError(t, json.Unmarshal([]byte(anthropic.sends(t, request)), &sent))
	return string(sent.Messages[len(sent.Messages)-1].Content)
}

// The fake fails the test if it is sent thinking that is bound to another conversation.
func TestThinkingIsDroppedFromTheFirstChangeOn(t *testing.T) {
	t.Parallel()
	server := fakemodel.NewAnthropic(t, fakemodel.Turns(fakemodel.Calls(fakemodel.Call{Name: "a"})))
	claude := anthropic.open(server.URL, key)
	turn := func(request *model.Request) (reasoned int) {
		reply, err := claude.Complete(t.Context(), *request)
		require.NoError(t, err)
		id := domain.CallID(fmt.Sprint("c", len(server.Requests())))
		request.Messages = append(request.Messages,
			model.Message{Role: model.Assistant, Native: reply.Native, Calls: []domain.MessageCall{called(id, "a")}}, model.Message{Role: model.Tool, CallID: id, Text: "Result"})
		requests := server.Requests()
		return requests[len(requests)-1].Reasoned()
	}
	for name, tc := range map[string]struct {
		change func(*model.Request)
		kept   int
	}{
		"nothing":           {func(*model.Request) {}, 3},
		"the system prompt": {func(r *model.Request) { r.Messages[0].Text += "." }, 0},
		"the tools": {func(r *model.Request) {
			r.Functions = []model.Function{{Name: "b", Schema: []byte(`{"type":"object"}`)}}
		}, 0},
		"the second result": {func(r *model.Request) { r.Messages[5].Text = "Res" }, 2},
		"the first turn":    {func(r *model.Request) { r.Messages = slices.Delete(r.Messages, 2, 4) }, 0},
	} {
		request := model.Request{Messages: []model.Message{{Role: model.System, Text: "Rules"}, hello.Messages[0]}}
		for range 3 {
			turn(&request)
		}
		tc.change(&request)
		assert.Equal(t, tc.kept, turn(&request), name)
		assert.Equal(t, tc.kept+1, turn(&request), "thinking from after a change of %s is kept", name)
	}
}

func TestAnthropicStreamThatDoesNotFinishIsNoReply(t *testing.T) {
	t.Parallel()
	for _, ending := range []string{"", `message_stop "a": 1`, `error "error": {"type": "overloaded_error"}`, `content_block_delta "index": 9`} {
		reply, err := anthropic.ask(t, http.StatusOK, events(thoughtful+ending))
		assert.Equal(t, domain.CodeUnavailable, domain.CodeOf(err), ending)
		assert.Equal(t, model.Reply{Began: true}, reply, ending)
	}
}

func TestThinkingCutOffBeforeItsSignatureIsNotKept(t *testing.T) {
	t.Parallel()
	reply, err := anthropic.ask(t, http.StatusOK, `{"content": [{"type": "thinking", "thinking": "Hm"}], "stop_reason": "max_tokens"}`)
	require.NoError(t, err)
	assert.Equal(t, model.Reply{Began: true, CutOff: true}, reply)
}

func TestTranscriptAlternatesHasNoBlankTextAndIsMarkedForCaching(t *testing.T) {
	t.Parallel()
	const mark = `"cache_control": {"type": "ephemeral"}`
	assert.JSONEq(t, `{"model": "m", "max_tokens": 9, "stream": true,
		"tools": [{"name": "a", "description": "Does a.", "input_schema": {"type": "object", "additionalProperties": false}}],
		"system": [{"type": "text", "text": "Rules", `+mark+`}],
		"messages": [
			{"role": "user", "content": [{"type": "text", "text": "Task"}, {"type": "text", "text": "More", `+mark+`}]},
			{"role": "assistant", "content": [{"type": "tool_use", "id": "c1", "name": "a", "input": {}}, {"type": "tool_use", "id": "c2", "name": "a", "input": {}}]},
			{"role": "user", "content": [
				{"type": "tool_result", "tool_use_id": "c1", "content": [{"type": "text", "text": "Result"}]},
				{"type": "tool_result", "tool_use_id": "c2"}, {"type": "text", "text": "Stop", `+mark+`}]}]}`,
		anthropic.sends(t, model.Request{
			MaxOutputTokens: 9,
			Functions:       []model.Function{{Name: "a", Description: "Does a.", Schema: json.RawMessage(`{"type": "object", "additionalProperties": false}`)}},
			Messages: []model.Message{
				{Role: model.System, Text: "Rules"}, {Role: model.User, Text: "Task"}, {Role: model.Assistant, Text: " \n"}, {Role: model.User, Text: "More"},
				{Role: model.Assistant, Calls: []domain.MessageCall{{ID: "c1", Tool: "a", Arguments: json.RawMessage("{}")}, {ID: "c2", Tool: "a", Arguments: json.RawMessage("[]")}}},
				{Role: model.Tool, CallID: "c1", Text: "Result"}, {Role: model.Tool, CallID: "c2"}, {Role: model.User, Text: "Stop"}, {Role: model.User},
			},
		}))
}

func TestThinkingIsAskedForWithinTheOutputBound(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		thinking model.Thinking
		bound    int
		want     string
	}{
		{model.Adaptive, 8000, `{"type":"adaptive"}`},
		{model.Extended, 8000, `{"budget_tokens":4000,"type":"enabled"}`},
		{model.Extended, 1500, `{"budget_tokens":1024,"type":"enabled"}`},
		{model.Extended, 1024, ""},
	} {
		f := anthropic.with(func(s *model.Settings) { s.Thinking = tc.thinking })
		assert.Equal(t, tc.want, field(t, f.sends(t, model.Request{Messages: hello.Messages, MaxOutputTokens: tc.bound}), "thinking"))
	}
}
