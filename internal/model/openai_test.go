package model_test

import (
	"io"
	"maps"
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/model"
)

const key = "example-key"

var hello = model.Request{Messages: []model.Message{{Role: model.User, Text: "Hello"}}}

// ask makes one call to a server that answers so. Whatever the answer, it must get exactly one request.
func ask(t *testing.T, status int, body string) (model.Reply, error) {
	t.Helper()
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		maps.Copy(w.Header(), http.Header{"Content-Type": {"application/json"}, "Retry-After": {"3600"}, "Location": {"/elsewhere"}})
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}))
	defer server.Close()
	reply, err := model.NewOpenAI(server.URL, "qwen3", key).Complete(t.Context(), hello)
	assert.EqualValues(t, 1, requests.Load())
	return reply, err
}

func TestErrorIsCodedByStatusAndKeepsItsWordsButNotTheKey(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		status int
		body   string
		code   domain.Code
		ending string
	}{
		{400, `{"error": {"message": "too long", "code": 400}}`, domain.CodeRefused, "400 Bad Request: too long"},
		{401, `{"error": {"message": "bad key ` + key + `"}}`, domain.CodeRefused, "bad key [the API key]"},
		{404, `{"error": "model 'qwen3' not found"}`, domain.CodeRefused, ": model 'qwen3' not found"},
		{307, ``, domain.CodeRefused, "Temporary Redirect: "},
		{408, `{}`, domain.CodeUnavailable, "{}"},
		{429, `{"error": "busy"}`, domain.CodeRateLimited, "busy"},
		{429, `{"error": {"message": "no credit", "code": "insufficient_quota"}}`, domain.CodeRefused, "no credit"},
		{500, "a\x00b\xff", domain.CodeUnavailable, "a\uFFFDb\uFFFD"},
		{502, strings.Repeat("a", 495) + key, domain.CodeUnavailable, "a[the …"},
		{200, `<html>`, domain.CodeUnavailable, "check its base_url"},
		{200, `null`, domain.CodeUnavailable, "null"},
		{200, `{"error": {"message": "upstream is down"}}`, domain.CodeUnavailable, "upstream is down"},
	} {
		_, err := ask(t, tc.status, tc.body)
		require.Error(t, err, tc)
		cause := domain.AsError(err)
		assert.Equal(t, tc.code, cause.Code, tc)
		assert.True(t, strings.HasSuffix(cause.Message, tc.ending), cause.Message)
		assert.Equal(t, tc.code == domain.CodeRateLimited, cause.RetryAt.After(time.Now()), tc)
	}
}

func TestRepliesOfCompatibleServersAreRead(t *testing.T) {
	t.Parallel()
	call := []model.Call{{Name: "mail_read", Arguments: `{"id":"a"}`}}
	for body, want := range map[string]model.Reply{
		`{"choices": [{"message": {"content": "Hi"}}], "usage": {"prompt_tokens": 3, "completion_tokens": 4}}`:             {Text: "Hi", Tokens: 7},
		`{"choices": [{"message": {"content": null, "refusal": "No"}}], "usage": {"total_tokens": -1}}`:                    {Text: "No"},
		`{"choices": [{"message": {}}], "usage": {"total_tokens": 9223372036854775807}}`:                                   {Tokens: math.MaxInt32},
		`{"choices": [{"message": {"content": "H"}, "finish_reason": "length"}]}`:                                          {Text: "H", CutOff: true},
		`{"choices": [{"message": {"tool_calls": [{"function": {"name": "mail_read", "arguments": "{\"id\":\"a\"}"}}]}}]}`: {Calls: call},
		`{"choices": [{"message": {"tool_calls": [{"function": {"name": "mail_read", "arguments": {"id":"a"}}}]}}]}`:       {Calls: call},
	} {
		reply, err := ask(t, http.StatusOK, body)
		require.NoError(t, err, body)
		assert.Equal(t, want, reply, body)
	}
}

// This test sets the environment, so it cannot run in parallel.
func TestAmbientKeyIsNotSentAndADroppedConnectionHidesTheAddress(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", "ambient")
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		assert.Empty(t, r.Header.Get("Authorization"))
		panic(http.ErrAbortHandler)
	}))
	defer server.Close()
	_, err := model.NewOpenAI(server.URL+"/private-path", "qwen3", "").Complete(t.Context(), hello)
	require.Equal(t, domain.CodeUnavailable, domain.CodeOf(err))
	assert.NotContains(t, err.Error(), "private-path")
}
