package doctor_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/config"
	"github.com/countersign/countersign/internal/model"
	"github.com/countersign/countersign/internal/ops/doctor"
	"github.com/countersign/countersign/internal/testing/fakemcp"
	"github.com/countersign/countersign/internal/testing/fakemodel"
	"github.com/countersign/countersign/internal/testing/storetest"
)

func (p *patient) use(settings model.Settings, given domain.ModelSpec) {
	p.Models = []doctor.Model{{Entry: config.Model{Name: "main", Model: settings.Model}, Model: model.New(settings, given)}}
}

func TestModelIsOKOnlyIfItCallsATool(t *testing.T) {
	t.Parallel()
	p := newPatient(t, storetest.SQLite)
	p.finds("model", doctor.Warned, "there is none")
	broken := httptest.NewServer(http.HandlerFunc(fakemcp.Drop))
	defer broken.Close()
	for api, start := range map[model.API]func(testing.TB, fakemodel.Script) *fakemodel.Server{
		model.Chat: fakemodel.New, model.Responses: fakemodel.NewResponses, model.Messages: fakemodel.NewAnthropic,
	} {
		scripted := func(reply fakemodel.Reply) string {
			server := start(t, fakemodel.Turns(reply))
			server.ScriptsPing = true
			return server.URL
		}
		sound := start(t, nil)
		for _, tc := range []struct {
			url, key string
			status   doctor.Status
			words    string
		}{
			{sound.URL, fakemodel.Key, doctor.Passed, "it called a tool; its window is taken to be 128000 tokens"},
			{scripted(fakemodel.Reply{Text: "Hello!"}), fakemodel.Key, doctor.Failed, `did not call the tool that it was asked to; it said "Hello!"`},
			{scripted(fakemodel.Reply{Status: http.StatusBadRequest, Text: "It is retired."}), fakemodel.Key, doctor.Failed, "It is retired."},
			{sound.URL, "wrong", doctor.Failed, "Incorrect API key provided: [the API key]"},
			{sound.URL + "/elsewhere", fakemodel.Key, doctor.Failed, "the whole path"},
			{broken.URL, fakemodel.Key, doctor.Failed, "could not be reached"},
		} {
			p.use(model.Settings{API: api, BaseURL: tc.url, Model: fakemodel.Name, Key: tc.key}, domain.ModelSpec{})
			p.finds("model main", tc.status, tc.words)
		}
		assert.Len(t, sound.Requests(), 1)
	}
}

func TestModelsWindowIsHeldAgainstItsServers(t *testing.T) {
	t.Parallel()
	p := newPatient(t, storetest.SQLite)
	// One document serves as the list of models and as the reply.
	small := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"data": [{"id": "m", "max_model_len": 4096}], "choices": [{"message": {"tool_calls": [{"function": {"name": "ping"}}]}}]}`)
	}))
	defer small.Close()
	p.use(model.Settings{BaseURL: small.URL, Model: "m"}, domain.ModelSpec{})
	p.finds("model main", doctor.Warned, "its window of 4096 tokens holds only short tasks")
	p.use(model.Settings{BaseURL: small.URL, Model: "m"}, domain.ModelSpec{ContextTokens: 32000})
	p.finds("model main", doctor.Failed, "its server has only 4096")
}
