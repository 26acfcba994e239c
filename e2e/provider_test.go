package e2e

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/fake/fakemodel"
)

// The fake fails the test if a transcript comes back without the thinking that it signed.
func TestAnthropicThinkingSurvivesAKill(t *testing.T) {
	t.Parallel()
	claude := fakemodel.NewAnthropic(t, func(_ context.Context, request fakemodel.Request) fakemodel.Reply {
		switch request.Turn() {
		case 0:
			return fakemodel.Calls(fakemodel.Use(domain.ToolMailSearch, fields{"query": "invoice"}), fakemodel.Use(domain.ToolMailSearch, fields{"query": "receipt"}))
		case 1:
			return fakemodel.Calls(fakemodel.Use(domain.ToolAskOwner, domain.Ask{Question: "Is that all?"}))
		default:
			return fakemodel.Reply{Text: "Heard: " + request.News()[0]}
		}
	})
	s := newSite(t, setup{})
	s.env = append(s.env, "CLAUDE_KEY="+fakemodel.Key)
	s.config = fmt.Sprintf("models:\n  - {provider: anthropic, base_url: %q, model: claude-fake, api_key_env: CLAUDE_KEY, thinking: adaptive}\n", claude.URL)
	s.crash()

	run := s.agent()
	s.await(run, domain.RunWaiting, domain.WaitQuestion)
	s.crash()
	questions := must(s.api.ListQuestions(t.Context(), domain.QuestionFilter{RunID: run.ID, Status: domain.QuestionPending}).All())(t)
	require.Len(t, questions, 1)
	must(s.api.AnswerQuestion(t.Context(), questions[0].ID, domain.AnswerRequest{Answer: "Nothing more"}))(t)

	assert.Contains(t, s.await(run, domain.RunCompleted, "").Answer, "Nothing more")
	requests := claude.Requests()
	require.Len(t, requests, 3)
	assert.Equal(t, 2, requests[2].Turn(), "both earlier turns went back, so their thinking was checked")
}
