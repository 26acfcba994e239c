package model_test

import (
	"cmp"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/model"
	"github.com/countersign/countersign/internal/testing/fakemodel"
)

const key = fakemodel.Key

var hello = model.Request{Messages: []model.Message{{Role: model.User, Text: "Hello"}}}

// format is one API with its fake.
type format struct {
	settings model.Settings
	fake     func(testing.TB, fakemodel.Script) *fakemodel.Server
}

var (
	chat      = format{model.Settings{Model: "m"}, fakemodel.New}
	responses = format{model.Settings{Model: "m", API: model.Responses}, fakemodel.NewResponses}
	anthropic = format{model.Settings{Model: "m", API: model.Messages}, fakemodel.NewAnthropic}
)

func inEachFormat(t *testing.T, test func(*testing.T, format)) {
	t.Run("chat", func(t *testing.T) { test(t, chat) })
	t.Run("responses", func(t *testing.T) { test(t, responses) })
	t.Run("anthropic", func(t *testing.T) { test(t, anthropic) })
}

// open returns a model that is at url, even if its settings name a maker's address.
func (f format) open(url, key string) *model.Model {
	settings := f.settings
	settings.BaseURL, settings.Key = cmp.Or(settings.BaseURL, url), key
	opened := model.New(settings, domain.ModelSpec{Name: "m"})
	if f.settings.BaseURL != "" {
		opened.Divert(url)
	}
	return opened
}

func (f format) with(change func(*model.Settings)) format {
	change(&f.settings)
	return f
}

func (f format) at(baseURL string) format {
	return f.with(func(s *model.Settings) { s.BaseURL = baseURL })
}

// canned starts a server with one answer, and returns the bodies that it is sent.
func canned(t *testing.T, status int, header http.Header, body string) (url string, sent chan []byte) {
	sent = make(chan []byte, 10)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		request, _ := io.ReadAll(r.Body)
		sent <- request
		maps.Copy(w.Header(), header)
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}))
	t.Cleanup(server.Close)
	return server.URL, sent
}

// ask makes one call to a server that answers so. Whatever the answer, it must get exactly one request.
func (f format) ask(t *testing.T, status int, body string) (model.Reply, error) {
	t.Helper()
	url, sent := canned(t, status, http.Header{"Retry-After": {"3600"}, "Location": {"/elsewhere"}}, body)
	reply, err := f.open(url, key).Complete(t.Context(), hello)
	require.Len(t, sent, 1)
	return reply, err
}

// sends returns the body in which a request goes out.
func (f format) sends(t *testing.T, request model.Request) string {
	t.Helper()
	url, sent := canned(t, http.StatusBadRequest, nil, "")
	_, err := f.open(url, key).Complete(t.Context(), request)
	require.Len(t, sent, 1, err)
	return string(<-sent)
}

func field(t *testing.T, body, name string) string {
	t.Helper()
	var fields map[string]json.RawMessage
	require.NoError(t, json.Unmarshal([]byte(body), &fields))
	return string(fields[name])
}

func called(id domain.CallID, tool domain.ToolName) domain.MessageCall {
	return domain.MessageCall{ID: id, Tool: tool, Arguments: json.RawMessage("{}")}
}
