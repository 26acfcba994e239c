package runstate_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/runstate"
)

func TestOnlyTheWordingOfARecordedCallMayDiffer(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		tool     domain.ToolName
		recorded []string
		asked    string
		want     int
		exact    bool
	}{
		{domain.ToolMailRead, []string{`{"id":"a"}`, `{"id":"b"}`}, `{"id":"b","offset":0}`, 2, true},
		{domain.ToolMailRead, []string{`{"id":"a"}`}, `{"id":"a b"}`, 0, false},
		{domain.ToolMailRead, []string{`{"id":"a"}`}, `{"id":"a","offset":9}`, 0, false},
		{domain.ToolMailSearch, []string{`{"query":"lunch"}`, `{"query":"invoice is:unread"}`}, `{"limit":5,"query":"Invoice"}`, 2, false},
		{domain.ToolMailSearch, []string{`{"query":"invoice"}`}, `{"cursor":"next","query":"invoice"}`, 0, false},
		{domain.ToolAskOwner, []string{`{"question":"When will you pay?"}`}, `{"question":"When will you pay Ada?"}`, 1, false},
		{domain.ToolAskOwner, []string{`{"question":"When will you pay?"}`}, `{"question":"May I offer a refund?"}`, 0, false},
	} {
		var recordings []runstate.Recording
		for i, arguments := range tc.recorded {
			recordings = append(recordings, runstate.Recording{Number: i + 1, Tool: tc.tool, Arguments: json.RawMessage(arguments)})
		}
		found, exact := runstate.Nearest(recordings, json.RawMessage(tc.asked))
		if found == nil {
			found = &runstate.Recording{}
		}
		assert.Equal(t, []any{tc.want, tc.exact}, []any{found.Number, exact}, tc.asked)
	}
}

func TestActionIsMatchedByToolAndRecipientsAndThenWording(t *testing.T) {
	t.Parallel()
	mail := func(to, body string) domain.Action {
		return domain.Action{Tool: domain.ToolMailSend, Recipients: []string{to}, Arguments: json.RawMessage(`{"body":"` + body + `"}`)}
	}
	label := func(id string) domain.Action {
		return domain.Action{Tool: domain.ToolMailLabel, Arguments: json.RawMessage(`{"add":["Paid"],"id":"` + id + `"}`)}
	}
	decided := []runstate.DecidedAction{{Action: mail("ada", "You get a full refund"), Rejected: true}, {Action: mail("ada", "I will pay on Friday")}, {Action: label("m1")}}
	assert.Equal(t, runstate.Match{Decided: &decided[1], Index: 1, Closeness: 77}, runstate.MatchAction(decided, mail("ada", "I will pay on Monday")))
	assert.True(t, runstate.MatchAction(decided, mail("ada", "Have a refund")).Decided.Rejected)
	assert.Nil(t, runstate.MatchAction(decided, mail("bob", "I will pay on Friday")).Decided)
	assert.Equal(t, 2, runstate.MatchAction(decided, label("m1")).Index)
	assert.Nil(t, runstate.MatchAction(decided, label("m2")).Decided)
}

func TestTrialIsNeverGivenAnotherPage(t *testing.T) {
	t.Parallel()
	fetch := func(page string) domain.Action {
		return domain.Action{Tool: domain.ToolWebFetch, Arguments: []byte(`{"url":"https://example.org/docs/` + page + `"}`)}
	}
	decided := []runstate.DecidedAction{{Action: fetch("a"), Result: []byte(`{"text":"A"}`)}}
	for page, want := range map[string]domain.CallStatus{"a": domain.CallDone, "b": domain.CallFailed} {
		h := agent(t)
		h.turn("", sendCall)
		lease := h.acquire(domain.StepAssurance)
		h.must(func(s *runstate.RunState) error {
			return s.Simulate(lease, runstate.Candidate{Action: fetch(page), Verdict: domain.Verdict{Result: domain.Pass}}, runstate.MatchAction(decided, fetch(page)))
		})
		assert.Equal(t, want, h.calls[0].Status, page)
	}
}
