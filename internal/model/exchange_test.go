package model_test

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/model"
	"github.com/countersign/countersign/internal/testing/fakemodel"
)

func (f format) scripted(t *testing.T, replies ...fakemodel.Reply) *model.Model {
	return f.open(f.fake(t, fakemodel.Turns(replies...)).URL, key)
}

func TestTextArrivesBeforeTheReplyEndsAndTheTurnCanBeSentBack(t *testing.T) {
	t.Parallel()
	inEachFormat(t, func(t *testing.T, f format) {
		usage, hold := domain.ModelUsage{Input: 1, CachedInput: 20, CacheWrite: 300, Output: 4000}, make(chan struct{})
		server := f.fake(t, fakemodel.Turns(
			fakemodel.Reply{Text: "Läsning", Calls: []fakemodel.Call{{Name: "a", Arguments: `{"n":1}`}, {Name: "a"}, {Name: "b", Arguments: `{"n`}}, Usage: &usage, Hold: hold},
			fakemodel.Reply{Text: "Done"}))
		request, heard := hello, ""
		request.MaxOutputTokens = 77
		request.OnText = func(piece string) {
			if heard += piece; heard == "Läsning" {
				close(hold)
			}
		}
		reply, err := f.open(server.URL, key).Complete(t.Context(), request)
		require.NoError(t, err)
		calls := []model.Call{{Name: "a", Arguments: `{"n":1}`}, {Name: "a", Arguments: "{}"}, {Name: "b", Arguments: `{"n`}}
		assert.Equal(t, model.Reply{Text: "Läsning", Calls: calls, Usage: usage, Native: reply.Native, Began: true}, reply)
		assert.Equal(t, 77, server.Requests()[0].MaxOutputTokens)

		reply, err = f.open(server.URL, key).Complete(t.Context(), model.Request{Messages: []model.Message{
			hello.Messages[0],
			{Role: model.Assistant, Text: reply.Text, Native: reply.Native, Calls: []domain.MessageCall{{ID: "c1", Tool: "a", Arguments: json.RawMessage("{}")}}},
			{Role: model.Tool, CallID: "c1", Text: "Result"}, {Role: model.User, Text: "One"}, {Role: model.User, Text: "Two"},
		}})
		require.NoError(t, err)
		assert.Equal(t, model.Reply{Text: "Done", Usage: domain.ModelUsage{Input: fakemodel.TokensPerTurn}, Began: true}, reply)
		assert.Equal(t, []string{"Result", "One\n\nTwo"}, server.Requests()[1].News())
		assert.Equal(t, f.settings.API != "", server.Requests()[1].Reasoned() == 1, "the reasoning goes back")
	})
}

func TestCutOffReplyKeepsTheCallsThatItBegan(t *testing.T) {
	t.Parallel()
	inEachFormat(t, func(t *testing.T, f format) {
		for _, reason := range []string{"length", "content_filter"} {
			cut := fakemodel.Reply{Calls: []fakemodel.Call{{Name: "a", Arguments: `{"to`}}, FinishReason: reason, Usage: &domain.ModelUsage{}}
			reply, err := f.scripted(t, cut).Complete(t.Context(), hello)
			require.NoError(t, err)
			assert.Equal(t, model.Reply{Calls: []model.Call{{Name: "a", Arguments: `{"to`}}, Native: reply.Native, Began: true, CutOff: true}, reply)
		}
	})
}

func TestCancellingEndsAHeldStream(t *testing.T) {
	t.Parallel()
	inEachFormat(t, func(t *testing.T, f format) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		request := hello
		request.OnText = func(string) { cancel() }
		reply, err := f.scripted(t, fakemodel.Reply{Text: "Hi", Hold: make(chan struct{})}).Complete(ctx, request)
		require.ErrorIs(t, err, context.Canceled)
		assert.Equal(t, model.Reply{Began: true}, reply)
	})
}

func TestSilenceIsAnOutage(t *testing.T) {
	t.Parallel()
	inEachFormat(t, func(t *testing.T, f format) {
		stalling := f.scripted(t, fakemodel.Reply{Text: "Hi", Hold: make(chan struct{})})
		stalling.SetIdleTimeout(300 * time.Millisecond)
		_, err := stalling.Complete(t.Context(), hello)
		require.ErrorContains(t, err, "went silent")
		assert.Equal(t, domain.CodeUnavailable, domain.CodeOf(err))
	})
}

func TestOversizedReplyIsRefused(t *testing.T) {
	t.Parallel()
	inEachFormat(t, func(t *testing.T, f format) {
		for _, huge := range []fakemodel.Reply{{Text: strings.Repeat("a", 2<<20+1)}, {Calls: make([]fakemodel.Call, 1025)}} {
			reply, err := f.scripted(t, huge).Complete(t.Context(), hello)
			assert.Equal(t, domain.CodeRefused, domain.CodeOf(err))
			assert.Equal(t, model.Reply{Began: true}, reply)
		}
	})
}

// This test sets the environment, so it cannot run in parallel.
func TestAmbientKeyIsNotSentAndADroppedConnectionHidesTheAddress(t *testing.T) {
	for _, variable := range []string{"OPENAI_API_KEY", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"} {
		t.Setenv(variable, "ambient")
	}
	inEachFormat(t, func(t *testing.T, f format) {
		headers := make(chan http.Header, 1)
		server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			headers <- r.Header
			panic(http.ErrAbortHandler)
		}))
		defer server.Close()
		reply, err := f.open(server.URL+"/private-path", "").Complete(t.Context(), hello)
		require.Equal(t, domain.CodeUnavailable, domain.CodeOf(err))
		assert.NotContains(t, err.Error(), "private-path")
		assert.False(t, reply.Began)
		require.Len(t, headers, 1)
		header := <-headers
		assert.Empty(t, header.Get("Authorization")+header.Get("X-Api-Key"))
	})
}
