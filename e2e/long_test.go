package e2e

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	"google.golang.org/protobuf/proto"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/format/extract"
	"github.com/countersign/countersign/internal/testing/fakemodel"
)

const (
	longTurns    = 250
	callsPerTurn = 7
	bigDocument  = 5 << 20
)

// marathon proposes a mail, reads all of a 5 MB document, and then keeps searching, so that it has local and ordinary activities. Since compaction
// takes its early turns away, it counts by what it wrote last.
func marathon(_ context.Context, request fakemodel.Request) fakemodel.Reply {
	turn := 0
	for _, message := range request.Messages {
		if message.Role == "assistant" {
			turn, _ = strconv.Atoi(message.Content)
		}
	}
	reply := fakemodel.Reply{Text: strconv.Itoa(turn + 1)}
	if turn == 0 {
		reply.Calls = append(reply.Calls, fakemodel.Use(domain.ToolMailSend, note("Early")))
	}
	for i := turn * callsPerTurn; turn < longTurns && i < (turn+1)*callsPerTurn; i++ {
		call := fakemodel.Call{Name: "mail_search", Arguments: `{"query": "invoice"}`}
		if offset := i * extract.TextPageLength; offset < bigDocument {
			call = fakemodel.Call{Name: "document_read", Arguments: fmt.Sprintf(`{"name": "big.txt", "offset": %d}`, offset)}
		}
		reply.Calls = append(reply.Calls, call)
	}
	return reply
}

func TestTwoThousandStepsKilledTwice(t *testing.T) {
	t.Parallel()
	s, ctx := newSite(t, setup{script: marathon}), t.Context()
	item := s.workItem(domain.DocumentUpload{Name: "big.txt", Text: new(strings.Repeat("haystack", bigDocument/8))})
	run := s.begin(domain.RunRequest{WorkItemID: item.ID, Driver: domain.DriverAgent, Budget: domain.Budget{Steps: 3000},
		ApprovalTimeout: domain.Duration(domain.Day), Conditions: domain.Conditions{Context: domain.ContextPolicy{MaxTokens: 16_000}}})
	must(s.api.SteerRun(ctx, run.ID, domain.SteerRequest{Message: "Never mention the price."}))(t)

	following, stop := context.WithTimeout(ctx, 8*time.Minute)
	defer stop()
	completed, recorded := map[int]int{}, 0
	for event, err := range s.api.FollowRun(following, run.ID, 0) {
		require.NoError(t, following.Err())
		if err == nil && event.Type == domain.EventModelRouted {
			recorded = max(recorded, len(event.Content))
		}
		if err == nil && event.Type == domain.EventStepCompleted {
			completed[event.Data.Step]++
			if len(completed) == 600 || len(completed) == 1400 {
				s.crash()
			}
		}
		if event.Data.Reason == domain.WaitApproval {
			break
		}
	}
	require.Len(t, completed, 1+longTurns*(1+callsPerTurn)+1)
	for step, times := range completed {
		require.Equal(t, 1, times, "step %d", step)
	}
	assert.Less(t, recorded, 600, "the record of a projection grows with the run")

	requests := s.model.Requests()
	for _, request := range requests {
		size := 0
		for _, message := range request.Messages {
			size += len(message.Content)
		}
		require.Less(t, size, 16_000*3)
	}
	for _, kept := range []string{item.Instructions, "Never mention the price.", "(pending): mail_send"} {
		assert.Contains(t, requests[len(requests)-1].Messages[1].Content, kept)
	}

	proposal := s.pending(run)[0]
	assert.Equal(t, domain.Timer{Kind: domain.TimerExpiry, At: proposal.ExpiresAt}, s.live(run, domain.WaitApproval).Timers[0])
	s.approve(proposal)
	s.await(run, domain.RunCompleted, "")
	assert.Len(t, s.sent(), 1)
	s.verified(run)

	executions, operator := 0, s.operator()
	for execution, first := "", true; first || execution != ""; first = false {
		events := operator.GetWorkflowHistory(ctx, string(run.ID), execution, false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT)
		for executions++; events.HasNext(); {
			event := must(events.Next())(t)
			require.Less(t, proto.Size(event), 4000)
			require.NotContains(t, string(must(proto.Marshal(event))(t)), "haystack")
			if started := event.GetWorkflowExecutionStartedEventAttributes(); started != nil {
				execution = started.GetContinuedExecutionRunId()
			}
		}
	}
	assert.Greater(t, executions, 2)
}

func TestAgentReadsOnWhereAResultWasCut(t *testing.T) {
	t.Parallel()
	s := newSite(t, setup{script: func(_ context.Context, request fakemodel.Request) fakemodel.Reply {
		news := request.News()[0]
		switch _, hint, cut := strings.Cut(news, "For more: result_read with call_id "); {
		case request.Turn() == 0:
			return fakemodel.Calls(fakemodel.Use(domain.ToolDocumentRead, fields{"name": "a.txt"}))
		case cut && request.Offers("result_read"):
			id, _, _ := strings.Cut(hint, ",")
			return fakemodel.Calls(fakemodel.Call{Name: "result_read", Arguments: `{"call_id": "` + id + `", "offset": 14500}`})
		default:
			return fakemodel.Reply{Text: news}
		}
	}})
	item := s.workItem(domain.DocumentUpload{Name: "a.txt", Text: new(strings.Repeat("x", 15_000) + " needle")})
	run := s.begin(domain.RunRequest{WorkItemID: item.ID, Driver: domain.DriverAgent, Conditions: domain.Conditions{Context: domain.ContextPolicy{MaxTokens: 8000}}})
	assert.Contains(t, s.await(run, domain.RunCompleted, "").Answer, "needle")
	assert.NotContains(t, s.model.Requests()[1].News()[0], "needle")
	assert.Equal(t, []domain.Range{{From: 2, To: 2}}, s.steps(run)[2].Attempts[0].Routes[0].Projection.Shortened)
}
