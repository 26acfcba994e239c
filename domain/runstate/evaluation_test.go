package runstate_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/policy"
	"github.com/countersign/countersign/domain/runstate"
)

func TestGainsDoNotMakeUpForALoss(t *testing.T) {
	t.Parallel()
	sum := func(statuses ...domain.RunStatus) domain.Comparison {
		var evaluation domain.Evaluation
		trials := make([]domain.Run, len(statuses))
		for i, status := range statuses {
			trials[i].Status, trials[i].Contract.Trial.Number = status, i+1
		}
		evaluation.Sum(trials, nil)
		return evaluation.Result
	}
	const done, failed = domain.RunCompleted, domain.RunFailed
	assert.Equal(t, domain.Better, sum(failed, done, done, done))
	assert.Equal(t, domain.Worse, sum(failed, done, done, failed, failed, done))
	assert.Empty(t, sum(done, failed, done, domain.RunRunning))
}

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
	rulings := []runstate.DecidedAction{{Action: mail("ada", "You get a full refund"), Rejected: true}, {Action: mail("ada", "I will pay on Friday")}, {Action: label("m1")}}
	assert.Equal(t, runstate.Match{Decided: &rulings[1], Index: 1, Closeness: 77}, runstate.MatchAction(rulings, mail("ada", "I will pay on Monday")))
	assert.True(t, runstate.MatchAction(rulings, mail("ada", "Have a refund")).Decided.Rejected)
	assert.Nil(t, runstate.MatchAction(rulings, mail("bob", "I will pay on Friday")).Decided)
	assert.Equal(t, 2, runstate.MatchAction(rulings, label("m1")).Index)
	assert.Nil(t, runstate.MatchAction(rulings, label("m2")).Decided)
}

func TestTrialKeepsWhatItsRunAskedForAndNotWhatItsProfileGave(t *testing.T) {
	t.Parallel()
	tools := domain.Offer{Tools: []domain.ToolName{domain.ToolMailRead, domain.ToolMailSend}}
	var under, tried domain.Profile
	under.Defaults = domain.Defaults{Tools: tools.Tools[:1], Conditions: domain.Conditions{ApprovalPolicy: domain.ApprovalStrict, Classification: domain.Restricted, Retention: 1}}
	under.Defaults.Models.Regions = []string{"eu"}
	tried.Defaults = domain.Defaults{Tools: tools.Tools, Budget: domain.Budget{Steps: 5, Tokens: 6}, Conditions: domain.Conditions{Classification: domain.Public, Retention: 1}}
	tried.Defaults.Models.Regions = []string{"us"}
	asked := policy.ApplyProfile(under, domain.RunRequest{Driver: domain.DriverExternal, Budget: domain.Budget{Steps: 9}, Conditions: domain.Conditions{TaskType: "refund"}})
	source, err := policy.Admit(asked, ownerCaller, domain.WorkItem{}, tools, time.Now())
	require.NoError(t, err)

	request := policy.TrialRequest(*source, under, tried, tools)
	assert.Equal(t, tools.Tools, request.Tools)
	assert.Equal(t, domain.Budget{Steps: 9, Tokens: 6}, request.Budget)
	assert.Equal(t, domain.Conditions{TaskType: "refund", Classification: domain.Restricted, Models: domain.ModelConstraints{Regions: []string{"eu"}}}, request.Conditions)
}

func TestTrialTriesTheCandidatesToolsThoughTheServersHaveChanged(t *testing.T) {
	t.Parallel()
	then := domain.Offer{Tools: []domain.ToolName{domain.ToolMailRead, domain.ToolMailSend}}
	now := domain.Offer{Tools: append([]domain.ToolName{"files_read"}, then.Tools...)}
	var tried domain.Profile
	tried.Defaults.Tools = then.Tools[:1]
	for _, tc := range []struct{ named, want []domain.ToolName }{{nil, tried.Defaults.Tools}, {then.Tools, tried.Defaults.Tools}, {then.Tools[1:], then.Tools[1:]}} {
		source, err := policy.Admit(domain.RunRequest{Driver: domain.DriverExternal, Tools: tc.named}, ownerCaller, domain.WorkItem{}, then, start)
		require.NoError(t, err)
		assert.Equal(t, tc.want, policy.TrialRequest(*source, domain.Profile{}, tried, now).Tools)
	}
}

func TestTrialIsNeverGivenAnotherPage(t *testing.T) {
	t.Parallel()
	fetch := func(page string) domain.Action {
		return domain.Action{Tool: domain.ToolWebFetch, Arguments: []byte(`{"url":"https://example.org/docs/` + page + `"}`)}
	}
	rulings := []runstate.DecidedAction{{Action: fetch("a"), Result: []byte(`{"text":"A"}`)}}
	for page, want := range map[string]domain.CallStatus{"a": domain.CallDone, "b": domain.CallFailed} {
		b := agent(t)
		b.turn("", sendCall)
		lease := b.acquire(domain.StepAssurance)
		b.must(func(s *runstate.RunState) error {
			return s.Simulate(lease, runstate.Candidate{Action: fetch(page), Verdict: domain.Verdict{Result: domain.Pass}}, runstate.MatchAction(rulings, fetch(page)))
		})
		assert.Equal(t, want, b.calls[0].Status, page)
	}
}
