package e2e

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/testing/fakemcp"
	"github.com/countersign/countersign/internal/testing/fakemodel"
)

// reasoner does the main job with a working note, and reads so much on the way that its first turns are left out.
// It numbers its replies, since it cannot count those.
func reasoner(_ context.Context, request fakemodel.Request) fakemodel.Reply {
	turn := 0
	for _, message := range request.Messages {
		if number, err := strconv.Atoi(message.Content); err == nil && message.Role == "assistant" {
			turn = number
		}
	}
	reply := fakemodel.Reply{Text: strconv.Itoa(turn + 1)}
	switch seen := reports(request); {
	case turn == 0:
		reply.Calls = []fakemodel.Call{fakemodel.Use(domain.ToolMemoryWrite, domain.MemoryWrite{Kind: domain.MemoryWorking, Text: "Ada is waiting.", Reason: "to hand"})}
	case turn == 1:
		reply.Calls = []fakemodel.Call{fakemodel.Use(domain.ToolAskOwner, domain.Ask{Question: "When will you pay?"})}
	case turn < 8:
		reply.Calls = []fakemodel.Call{fakemodel.Use(domain.ToolDocumentRead, fields{"name": "terms.txt"})}
	case turn == 8:
		reply.Calls = []fakemodel.Call{fakemodel.Use(domain.ToolMailSearch, fields{"query": "invoice"})}
	case turn == 9:
		reply.Calls = []fakemodel.Call{fakemodel.Use(domain.ToolMailSend, domain.Mail{To: []string{"ada@example.org"}, Subject: "Re: Invoice 42",
			ReplyToID: seen[len(seen)-1].Result.Messages[0].ID, Body: "I will pay on Friday."})}
	}
	return reply
}

// Each fake fails the test on a request that its provider would refuse, such as one with reasoning that no longer holds.
func TestMainJobByEachAPIWithANoteAMemoryAndACompaction(t *testing.T) {
	t.Parallel()
	for api, tc := range map[string]struct {
		entry string
		fake  func(testing.TB, fakemodel.Script) *fakemodel.Server
	}{
		"responses": {"api: responses, model: fake", fakemodel.NewResponses},
		"messages":  {"provider: anthropic, thinking: adaptive, model: fake", fakemodel.NewAnthropic},
		"chat":      {"model: mistral-small", fakemodel.New},
	} {
		t.Run(api, func(t *testing.T) {
			t.Parallel()
			server := tc.fake(t, reasoner)
			s := newSite(t, setup{gmail: true, env: []string{"MODEL_KEY=" + fakemodel.Key},
				config: fmt.Sprintf("models:\n  - {%s, base_url: %q, api_key_env: MODEL_KEY, context_tokens: 24000, reasoning_effort: low}\n", tc.entry, server.URL)})
			s.gmail.Deliver(letter("ada", "Invoice 42", "When will the invoice be paid?"), "")
			item := s.workItem(domain.DocumentUpload{Name: "terms.txt", Text: new(strings.Repeat("Pay in time. ", 1200))})
			run := s.await(s.begin(domain.RunRequest{WorkItemID: item.ID, Driver: domain.DriverAgent}), domain.RunWaiting, domain.WaitQuestion)
			s.remember("Sign as Bo.")
			s.crash()
			questions := must(s.api.ListQuestions(t.Context(), domain.QuestionFilter{RunID: run.ID, Status: domain.QuestionPending}).All())(t)
			must(s.api.AnswerQuestion(t.Context(), questions[0].ID, domain.AnswerRequest{Answer: "On Friday"}))(t)
			s.await(run, domain.RunWaiting, domain.WaitApproval)
			s.approve(s.pending(run)[0])
			s.await(run, domain.RunCompleted, "")
			assert.Len(t, s.sent(), 1)
			s.verified(run)

			requests := server.Requests()
			require.Len(t, requests, 12, "no request was made twice")
			last := requests[11]
			for _, kept := range []string{"earlier turns are left out", "Ada is waiting.", "Sign as Bo.", "On Friday"} {
				assert.Contains(t, last.Messages[0].Content+last.Messages[1].Content, kept)
			}
			if api != "chat" {
				assert.Equal(t, 3, requests[3].Reasoned(), "the note, the memory, the restart and a shortened result cost no reasoning")
				compacted := slices.IndexFunc(requests, func(r fakemodel.Request) bool { return strings.Contains(string(r.Body), "earlier turns are left out") })
				assert.Positive(t, requests[compacted+1].Reasoned(), "reasoning from after the compaction goes back")
			}
			validByItsMakers(t, api, requests)
		})
	}
}

func TestManyToolsAndAnOddSchemaDoNotStopAMailTask(t *testing.T) {
	t.Parallel()
	crm := fakemcp.New(t)
	crm.DefineWith("find_customer", "Finds a customer.", `{"type": "object", "$defs": {"word": {"type": "string", "maxLength": 5000}}, "oneOf": [
		{"properties": {"name": {"$ref": "#/$defs/word"}}, "required": ["name"]},
		{"properties": {"ids": {"type": "array", "uniqueItems": true, "maxItems": 1000}}, "required": ["ids"]}]}`)
	tools := "find_customer: {class: read_only}"
	for i := range 141 {
		crm.Define(fmt.Sprint("report_", i), "Gives a report.")
		tools += fmt.Sprintf(", report_%d: {class: read_only}", i)
	}
	turns := fakemodel.Turns(
		fakemodel.Calls(fakemodel.Use(domain.ToolLookup, fields{"query": "customers"})),
		fakemodel.Calls(fakemodel.Call{Name: "tool_run", Arguments: `{"name": "crm_find_customer", "arguments": {"name": "Ada", "ids": [1]}}`}),
		fakemodel.Calls(fakemodel.Call{Name: "tool_run", Arguments: `{"name": "crm_find_customer", "arguments": {"name": "Ada"}}`}),
		fakemodel.Calls(fakemodel.Use(domain.ToolMailSend, note("Hello"))),
		fakemodel.Reply{Text: "Done."})
	s := newSite(t, setup{env: []string{"CRM_TOKEN=" + fakemcp.Token},
		config: fmt.Sprintf("mcp_servers:\n  - {name: crm, url: %q, token_env: CRM_TOKEN, tools: {%s}}\n", crm.URL, tools),
		script: func(ctx context.Context, request fakemodel.Request) fakemodel.Reply {
			if request.Offers("crm_find_customer") {
				return fakemodel.Reply{Status: http.StatusBadRequest, Text: "Invalid schema for function 'crm_find_customer'"}
			}
			return turns(ctx, request)
		}})
	s.await(s.agent(), domain.RunWaiting, domain.WaitApproval)
	requests := s.model.Requests()
	assert.True(t, requests[0].Offers("mail_send"))
	assert.False(t, requests[0].Offers("crm_find_customer"))
	assert.Contains(t, requests[1].News()[0], `"name":"crm_find_customer"`)
	assert.Contains(t, requests[2].News()[0], `"invalid"`, "the real schema still judges the call")
	assert.Contains(t, requests[3].News()[0], `"done"`)
	assert.Equal(t, requests[0].Tools, requests[3].Tools)
	assert.Equal(t, 1, crm.Calls("find_customer"))

	// With few tools it is offered, and a provider may refuse even the plain copy.
	few := s.begin(domain.RunRequest{Driver: domain.DriverAgent, Tools: []domain.ToolName{domain.ToolMailSend, "crm_find_customer"}})
	s.await(few, domain.RunWaiting, domain.WaitApproval)
	assert.Equal(t, 2, crm.Calls("find_customer"))
	assert.Len(t, s.steps(few)[0].Attempts[0].Routes, 2)
}
