package model_test

import (
	"encoding/json"
	"math"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/model"
)

const finished = `data: {"choices": [{"delta": {}, "finish_reason": "stop"}], "error": null}` + "\n\ndata: [DONE]\n\n"

func chunks(deltas ...string) (stream string) {
	for _, delta := range deltas {
		stream += `data: {"choices": [{"delta": ` + delta + `, "finish_reason": null}]}` + "\n\n"
	}
	return stream
}

func TestRepliesOfCompatibleServersAreRead(t *testing.T) {
	t.Parallel()
	call := []model.Call{{Name: "a", Arguments: `{"n":1}`}}
	for body, want := range map[string]model.Reply{
		`{"choices": [{"message": {"content": "Hi"}}]}`:                                                       {Text: "Hi"},
		"\n " + `{"choices": [{"message": {"content": [{"type": "text", "text": "Hi"}]}}]}`:                   {Text: "Hi"},
		`{"choices": [{"message": {"content": null, "refusal": "No"}}]}`:                                      {Text: "No"},
		`{"choices": [{"message": {"content": "H"}, "finish_reason": "length"}]}`:                             {Text: "H", CutOff: true},
		`{"choices": [{"message": {"tool_calls": [{"function": {"name": "a", "arguments": "{\"n\":1}"}}]}}]}`: {Calls: call},
		`{"choices": [{"message": {"tool_calls": [{"function": {"name": "a", "arguments": {"n":1}}}]}}]}`:     {Calls: call},
		": waiting\n\n" + chunks(`{"content": "H"}`, `{"content": "i"}`) + finished:                           {Text: "Hi"},
		`data: {"choices": [{"delta": {"content": "Hi"}, "finish_reason": "stop"}]}`:                          {Text: "Hi"},
	} {
		reply, err := openAI.ask(t, http.StatusOK, body)
		require.NoError(t, err, body)
		want.Began = true
		assert.Equal(t, want, reply, body)
	}
}

func TestUsageIsSplitWithoutOverlap(t *testing.T) {
	t.Parallel()
	for usage, want := range map[string]domain.ModelUsage{
		`null`:                                  {},
		`{"total_tokens": -1}`:                  {},
		`{"total_tokens": 9223372036854775807}`: {Input: math.MaxInt32},
		`{"prompt_tokens": 3, "completion_tokens": 4}`:                         {Input: 3, Output: 4},
		`{"prompt_tokens": 3, "completion_tokens": 4, "total_tokens": 17}`:     {Input: 3, Output: 14},
		`{"prompt_tokens": 9, "prompt_tokens_details": {"cached_tokens": 7}}`:  {Input: 2, CachedInput: 7},
		`{"prompt_tokens": 9, "prompt_tokens_details": {"cached_tokens": 70}}`: {CachedInput: 9},
	} {
		reply, err := openAI.ask(t, http.StatusOK, `data: {"choices": [], "usage": `+usage+"}\n\n"+finished)
		require.NoError(t, err, usage)
		assert.Equal(t, want, reply.Usage, usage)
	}
}

func TestCallDeltasAreJoinedWhateverTheirIndexAndID(t *testing.T) {
	t.Parallel()
	// Each delta is written as: fields|name|arguments.
	for name, deltas := range map[string][]string{
		"interleaved":          {`"index":0,"id":"x",|a|`, `"index":1,"id":"x",|a|[`, `"index":0,||[1]`, `"index":1,||2]`},
		"no index":             {`"id":"x",|a|[`, `"id":"y",|a|[`, `"id":"x",||1]`, `||2]`},
		"neither index nor id": {`|a|[`, `||1]`, `|a|[2]`},
		"one index, two ids":   {`"index":0,"id":"x",|a|[1]`, `"index":0,"id":"y",|a|[2]`},
		"one index, one id":    {`"index":0,"id":"x",|a|`, `"index":0,||[1]`, `"index":0,"id":"x",|a|`, `"index":0,||[2]`},
		"name in every delta":  {`"index":0,|a|[`, `"index":0,|a|1]`, `"index":0,|a|`, `"index":1,|a|[2]`},
	} {
		stream := ""
		for _, delta := range deltas {
			parts := strings.Split(delta, "|")
			stream += chunks(`{"tool_calls": [{` + parts[0] + `"function": {"name": "` + parts[1] + `", "arguments": "` + parts[2] + `"}}]}`)
		}
		reply, err := openAI.ask(t, http.StatusOK, stream+finished)
		require.NoError(t, err, name)
		assert.Equal(t, []model.Call{{Name: "a", Arguments: "[1]"}, {Name: "a", Arguments: "[2]"}}, reply.Calls, name)
	}
}

func TestOpenAIStreamThatDoesNotFinishIsNoReply(t *testing.T) {
	t.Parallel()
	for _, ending := range []string{"", "data: [DONE]\n\n", strings.Replace(finished, "stop", "error", 1), `data: {"error": "gone"}`} {
		reply, err := openAI.ask(t, http.StatusOK, chunks(`{"tool_calls": [{"function": {"name": "a", "arguments": "{}"}}]}`)+ending)
		assert.Equal(t, domain.CodeUnavailable, domain.CodeOf(err), ending)
		assert.Equal(t, model.Reply{Began: true}, reply, ending)
	}
}

func TestReasoningAndSignaturesGoBackWhereTheyCameFrom(t *testing.T) {
	t.Parallel()
	reply, err := openAI.ask(t, http.StatusOK, chunks(
		`{"reasoning_content": "Let ", "reasoning_details": [{"type": "reasoning.text", "index": 0, "text": "Let "}]}`,
		`{"reasoning_content": "me", "reasoning_details": [{"type": "reasoning.text", "index": 0, "text": "me", "signature": "s"}]}`,
		`{"reasoning_details": [{"type": "reasoning.encrypted", "data": "d"}]}`,
		`{"tool_calls": [{"function": {"name": "a"}}, {"function": {"name": "b"}, "extra_content": {"google": {"thought_signature": "t"}}}]}`,
	)+finished)
	require.NoError(t, err)
	none := json.RawMessage("{}")
	body := openAI.sends(t, model.Request{Messages: []model.Message{
		{Role: model.Assistant, Native: reply.Native, Calls: []domain.MessageCall{{ID: "c1", Tool: "a", Arguments: none}, {ID: "c2", Tool: "b", Arguments: none}}},
	}})
	assert.JSONEq(t, `[{"role": "assistant", "reasoning_content": "Let me",
		"reasoning_details": [{"type": "reasoning.text", "index": 0, "text": "Let me", "signature": "s"}, {"type": "reasoning.encrypted", "data": "d"}],
		"tool_calls": [
			{"id": "c1", "type": "function", "function": {"name": "a", "arguments": "{}"}},
			{"id": "c2", "type": "function", "function": {"name": "b", "arguments": "{}"}, "extra_content": {"google": {"thought_signature": "t"}}}]}]`, field(t, body, "messages"))
}

func TestOutputBoundHasTheNameThatTheServerKnows(t *testing.T) {
	t.Parallel()
	for baseURL, name := range map[string]string{"": "max_completion_tokens", "https://eu.api.openai.com/v1": "max_completion_tokens", "http://models.example.org": "max_tokens"} {
		body, err := model.NewOpenAI(baseURL, "m", key).Body(model.Request{MaxOutputTokens: 9})
		require.NoError(t, err)
		assert.JSONEq(t, `{"model": "m", "stream_options": {"include_usage": true}, "`+name+`": 9}`, string(body))
	}
}
