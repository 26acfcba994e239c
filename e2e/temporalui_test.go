package e2e

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/converter"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/testing/fakegmail"
	"github.com/countersign/countersign/internal/testing/fakemodel"
	"github.com/countersign/countersign/internal/testing/storetest"
	"github.com/countersign/countersign/workflows"
)

// searchThenFourMails is a model that searches the mail, and then proposes four.
func searchThenFourMails(_ context.Context, request fakemodel.Request) fakemodel.Reply {
	switch request.Turn() {
	case 0:
		return fakemodel.Calls(fakemodel.Use(domain.ToolMailSearch, fields{"query": "wombat"}))
	case 1:
		var calls []fakemodel.Call
		for i := range 4 {
			calls = append(calls, fakemodel.Use(domain.ToolMailSend, domain.Mail{To: []string{"ada@example.org"}, Subject: fmt.Sprint("The wombat, part ", i), Body: "It is well."}))
		}
		return fakemodel.Calls(calls...)
	default:
		return fakemodel.Reply{Text: "The wombat's mails wait for you."}
	}
}

// seesInFrame waits for a visible frame with this text. Temporal's UI loads each summary in a frame, and hides a label's frame until it has loaded.
func (b *browser) seesInFrame(text string) {
	b.t.Helper()
	b.holds(fmt.Sprintf(`[...document.querySelectorAll("iframe")].some(frame => frame.checkVisibility({visibilityProperty: true}) && `+
		`frame.clientWidth > 0 && frame.clientHeight > 0 && frame.contentDocument?.body?.innerText.includes(%q))`, text))
}

func TestARunTellsItsStoryInTemporal(t *testing.T) {
	t.Parallel()
	s := newSite(t, setup{database: storetest.SQLite, gmail: true, script: searchThenFourMails})
	s.gmail.ScriptSends(fakegmail.Accept(), fakegmail.Fail(fakegmail.Failure{Status: http.StatusBadRequest, Reason: "invalidArgument"}))
	run := s.begin(domain.RunRequest{WorkItemID: s.workItem().ID, Driver: domain.DriverAgent})
	s.await(run, domain.RunWaiting, domain.WaitApproval)
	pending := s.pending(run)
	require.Len(t, pending, 4)
	sent, refused, rejected, last := pending[0], pending[1], pending[2], pending[3]
	s.approve(sent)
	s.outcome(sent, domain.ProposalExecuted)
	s.approve(refused)
	s.outcome(refused, domain.ProposalFailed)
	must(s.api.RejectProposal(t.Context(), rejected.ID, domain.RejectRequest{Reason: "Enough of the wombat."}))(t)
	s.live(run, domain.WaitApproval)

	operator := s.operator()
	isFound := func(query string) {
		require.Eventually(t, func() bool {
			found, err := operator.ListWorkflow(t.Context(), &workflowservice.ListWorkflowExecutionsRequest{Query: query})
			return err == nil && len(found.GetExecutions()) == 1
		}, patience, 50*time.Millisecond, query)
	}
	isFound("CountersignStatus = 'waiting' AND CountersignReason = 'approval'")
	b := s.signedIn()
	tall := emulation.SetDeviceMetricsOverrideParams{Width: 1400, Height: 1300, DeviceScaleFactor: 1} // The timeline draws only the rows near the window.
	must(chromedp.Call(b.ctx, emulation.SetDeviceMetricsOverride, tall))(t)
	b.open("/temporal/namespaces/default/workflows/" + string(run.ID))
	for _, label := range []string{"deadline", "mail_search, step 2", "mail_send " + string(sent.ID), "mail_send " + string(refused.ID)} {
		b.seesInFrame(label)
	}
	b.click("User Metadata")
	b.seesInFrame(string(run.WorkItemID))
	b.seesInFrame("Next deadline")

	must(s.api.RejectProposal(t.Context(), last.ID, domain.RejectRequest{Reason: "Enough of the wombat."}))(t)
	assert.NotContains(t, s.replay(run, "sent_refused_and_rejected"), "wombat")
	isFound("CountersignStatus = 'completed'")

	// told has a line for each signal, and for each activity with how it ended.
	var told []string
	activities, payloads := map[int64]string{}, converter.GetDefaultDataConverter()
	for _, event := range s.closed(run).GetEvents() {
		if scheduled := event.GetActivityTaskScheduledEventAttributes(); scheduled != nil {
			var summary string
			require.NoError(t, payloads.FromPayload(event.GetUserMetadata().GetSummary(), &summary))
			about, _, _ := strings.Cut(summary, ", step")
			activities[event.GetEventId()] = scheduled.GetActivityType().GetName() + " " + about
		}
		if completed := event.GetActivityTaskCompletedEventAttributes(); completed != nil {
			told = append(told, activities[completed.GetScheduledEventId()]+": completed")
		}
		if failed := event.GetActivityTaskFailedEventAttributes(); failed != nil {
			told = append(told, activities[failed.GetScheduledEventId()]+": "+failed.GetFailure().GetApplicationFailureInfo().GetType())
		}
		if signal := event.GetWorkflowExecutionSignaledEventAttributes(); signal != nil {
			var about workflows.ProposalSignal
			require.NoError(t, payloads.FromPayloads(signal.GetInput(), &about))
			told = append(told, signal.GetSignalName()+" "+string(about.ProposalID))
		}
	}
	assert.Subset(t, told, []string{
		"ToolCall mail_search: completed",
		"Assurance mail_send: completed",
		fmt.Sprintf("approval %s", sent.ID),
		fmt.Sprintf("Relay mail_send %s: completed", sent.ID),
		fmt.Sprintf("Relay mail_send %s: refused", refused.ID),
		fmt.Sprintf("rejection %s", rejected.ID),
	})
}
