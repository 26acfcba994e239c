package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/display"
)

const gistLength = 200

// narrator turns events into lines of progress.
type narrator struct {
	*console
	owner domain.Owner
	// verdicts and proposals hold what has been said of each, since later events carry only its id.
	verdicts  map[domain.VerdictID]domain.Quorum
	proposals map[domain.ProposalID]domain.Proposal
	// model is the one that was called last, so that only a change is told.
	model string
	// failing holds the runs' steps whose latest attempt met an outage or a limit, and delayed the wait that was last told of each run.
	failing map[domain.Task]bool
	delayed map[domain.RunID]domain.Reason
}

func newNarrator(c *console, owner domain.Owner) *narrator {
	return &narrator{console: c, owner: owner, verdicts: map[domain.VerdictID]domain.Quorum{}, proposals: map[domain.ProposalID]domain.Proposal{},
		failing: map[domain.Task]bool{}, delayed: map[domain.RunID]domain.Reason{}}
}

func (c *console) progress(at time.Time, line string) {
	clock := at.Local().Format(time.TimeOnly) + "  "
	c.hang(clock, strings.Repeat(" ", len(clock)), line)
}

func (n *narrator) tell(event domain.Event) { n.tellAs("", event) }

// tellOfChild leaves out a descendant's turns, its reads, and the start and end that its parent tells of.
func (n *narrator) tellOfChild(ctx context.Context, event domain.Event) {
	family, _, _ := strings.Cut(string(event.Type), ".")
	if family == "proposal" || family == "verdict" || family == "child" || family == "question" || event.Type == domain.EventCallDenied ||
		event.Data.Reason == domain.PauseOwner || event.Data.Reason == domain.PauseRestored || event.Data.Reason == domain.PauseStepFailed ||
		event.Data.Reason == domain.WaitConnection || isDelay(event.Data.Reason) {
		n.tellAs(n.asker(ctx, event.RunID)+": ", event)
	}
}

func (n *narrator) tellAs(speaker string, event domain.Event) {
	content, _ := event.Detail() // Without its content, an event still says what happened.
	n.remember(event, content)
	line := cmp.Or(runLine(event), workLine(event, content), n.agentLine(event, content), n.proposalLine(event))
	if n.repeats(event) || line == "" {
		return
	}
	if content.Error != nil {
		line += ": " + display.Gist(content.Error.Message, 2*gistLength)
	}
	n.progress(event.At, speaker+line)
	switch {
	case !n.mine(n.owner):
	case event.Type == domain.EventProposalUnknown:
		n.suggest("settle %s executed|failed", event.Data.ProposalID)
	case event.Data.Reason == domain.WaitConnection:
		n.suggest("connect %s", cmp.Or(event.Data.Provider, "PROVIDER")) // An event of v0.1.0 names none.
	case event.Type == domain.EventRunWaiting && isDelay(event.Data.Reason):
		n.suggest("retry %s", event.RunID)
	}
}

func isDelay(reason domain.Reason) bool {
	return reason == domain.WaitLimit || reason == domain.WaitOutage || reason == domain.WaitHeld
}

// repeats reports whether the event only says again that a delay goes on, so that an hour's outage takes three lines.
func (n *narrator) repeats(event domain.Event) bool {
	step := domain.Task{RunID: event.RunID, Step: event.Data.Step}
	failing := n.failing[step]
	switch event.Type {
	case domain.EventAttemptFailed:
		n.failing[step] = event.Data.Code == domain.CodeUnavailable || event.Data.Code == domain.CodeRateLimited
		return failing && n.failing[step]
	case domain.EventStepStarted, domain.EventModelFailed, domain.EventModelRouted:
		return failing
	case domain.EventStepCompleted:
		if failing || event.Data.Kind == domain.StepRelay {
			delete(n.delayed, event.RunID)
		}
	case domain.EventRunWaiting:
		if reason, told := event.Data.Reason, n.delayed[event.RunID]; isDelay(reason) {
			n.delayed[event.RunID] = reason
			return reason == told
		}
	}
	return false
}

var runLines = map[domain.EventType]string{
	domain.EventRunStarted:   "Started",
	domain.EventRunPaused:    "Paused",
	domain.EventRunResumed:   "Resumed",
	domain.EventRunAdvanced:  "Recorded one step",
	domain.EventRunCompleted: "Completed",
	domain.EventRunFailed:    "Failed",
	domain.EventRunCancelled: "Cancelled",
	domain.EventRunErased:    "Erased its content",
	domain.EventRunExpired:   "Expired: its deadline has passed",
}

func runLine(event domain.Event) string {
	if event.Type == domain.EventRunDelayed {
		return "The delay is now listed in the inbox"
	}
	switch event.Data.Reason {
	case domain.WaitOutage:
		return "Waiting for the service to come back; the run goes on by itself. To try now:"
	case domain.WaitHeld:
		return "Holding the rest back, with their approvals kept, since two outcomes in a row are unknown. To try one now:"
	case domain.WaitConnection:
		return "Waiting for an account to be connected again:"
	case domain.WaitLimit:
		return "Waiting until a limit has room. To try now:"
	case domain.WaitChild:
		return "Waiting for its children"
	case domain.PauseRestored:
		return "Paused, since the records were restored from a backup"
	case domain.PauseParent:
		return "Paused with its parent"
	default:
		return runLines[event.Type]
	}
}

func workLine(event domain.Event, content domain.EventContent) string {
	data := event.Data
	switch {
	case event.Type == domain.EventStepStarted && data.Kind == domain.StepModel:
		return "Thinking"
	case event.Type == domain.EventAttemptFailed && data.Kind != domain.StepReconcile:
		return fmt.Sprintf("Attempt %d at step %d (%s) failed", data.Attempt, data.Step, data.Kind)
	case event.Type == domain.EventChildStarted:
		return "Started the child " + string(data.OtherRunID)
	case event.Type == domain.EventChildEnded:
		return fmt.Sprintf("The child %s has ended", data.OtherRunID)
	case event.Type == domain.EventCallRequested && content.Call != nil && event.Actor.Kind == domain.ActorScript:
		return "Script: " + display.Call(*content.Call)
	case event.Type == domain.EventCallDone && data.Tool == domain.ToolRunScript:
		return "The script has finished"
	case event.Type == domain.EventCallRequested && content.Call != nil:
		return display.Call(*content.Call)
	case event.Type == domain.EventCallFailed && data.ProposalID == "":
		return string(data.Tool) + " failed"
	case event.Type == domain.EventCallDenied && data.ProposalID == "":
		return string(data.Tool) + " was denied"
	case event.Type == domain.EventQuestionAnswered:
		return "Answered: " + display.Gist(content.Text, gistLength)
	default:
		return ""
	}
}
