package runstate

import (
	"slices"
	"time"

	"github.com/countersign/countersign/domain"
)

// Notice is one thing to tell the owner. It is made from an event's header, so it cannot hold content.
type Notice struct {
	Kind domain.NoticeKind `json:"kind"`
	// ID is that of the proposal, the question, the run, the connection or the routine, as in the inbox, or of the call that was decided.
	ID     string          `json:"id"`
	RunID  domain.RunID    `json:"run_id"`
	Owner  domain.Owner    `json:"owner"`
	Tool   domain.ToolName `json:"tool,omitempty"`
	Reason domain.Reason   `json:"reason,omitempty"`
	At     time.Time       `json:"at"`
}

// Subject returns only what tells the notice's subject from any other.
func (n Notice) Subject() Notice { return Notice{Kind: n.Kind, ID: n.ID, Owner: n.Owner} }

// page is the path of the page that shows what the notice is about.
func (n Notice) page() string {
	switch n.Kind {
	case domain.NoticeApproval, domain.NoticeUnknown, domain.NoticeNotDone:
		return "/proposals/" + n.ID
	case domain.NoticeQuestion:
		return "/questions/" + n.ID
	case domain.NoticeConnection:
		return "/settings/mail"
	case domain.NoticeRoutine:
		return "/routines/" + n.ID
	case domain.NoticeDecided:
		return "/runs/" + string(n.RunID)
	default:
		return "/runs/" + n.ID
	}
}

// Notices returns what the owner, or a program of theirs, should hear of a change, given its events.
func (s *RunState) Notices(events []domain.Event) (notices []Notice) {
	for _, event := range events {
		for _, notice := range append(s.decisions(event.EventHeader), s.notice(event.EventHeader)) {
			if notice.Kind != "" && !s.Run.InTrial() {
				notice.RunID, notice.Owner, notice.At = event.RunID, s.Run.Owner, event.At
				notices = append(notices, notice)
			}
		}
	}
	return notices
}

// decisions tells of an external driver's keyed actions that it can now claim, or that have ended other than by its own report.
func (s *RunState) decisions(event domain.EventHeader) (notices []Notice) {
	var calls []*domain.Call
	switch event.Type {
	case domain.EventProposalApproved, domain.EventRunResumed:
		for _, call := range s.Calls {
			if call.Claimable && s.Run.MayAct() && (event.Type == domain.EventRunResumed || call.ID == event.Data.CallID) {
				calls = append(calls, call)
			}
		}
	case domain.EventCallDone, domain.EventCallDenied, domain.EventCallFailed, domain.EventCallUnknown:
		if proposal := s.Proposal(event.Data.ProposalID); proposal == nil || proposal.Claim == nil || proposal.Claim.Reported == "" {
			calls = append(calls, s.Call(event.Data.CallID))
		}
	default:
	}
	for _, call := range calls {
		if s.Run.Driver == domain.DriverExternal && call != nil && call.KeyHash != "" && (call.Kind == domain.StepAssurance || call.ProposalID != "") {
			notices = append(notices, Notice{Kind: domain.NoticeDecided, ID: string(call.ID), Tool: call.Tool})
		}
	}
	return notices
}

func (s *RunState) notice(event domain.EventHeader) Notice {
	data, run := event.Data, s.Run
	switch event.Type {
	case domain.EventProposalCreated, domain.EventProposalUncovered, domain.EventProposalRestored:
		// A grant may have approved it in the same change.
		if proposal := s.Proposal(data.ProposalID); proposal != nil && proposal.Status == domain.ProposalPending {
			return Notice{Kind: domain.NoticeApproval, ID: string(proposal.ID), Tool: proposal.Tool}
		}
	case domain.EventProposalUnknown:
		return Notice{Kind: domain.NoticeUnknown, ID: string(data.ProposalID), Tool: data.Tool}
	case domain.EventProposalExecuted, domain.EventProposalFailed, domain.EventProposalVoid, domain.EventProposalExpired:
		if proposal := s.Proposal(data.ProposalID); proposal != nil && proposal.NotDone {
			return Notice{Kind: domain.NoticeNotDone, ID: string(proposal.ID), Tool: proposal.Tool}
		}
	case domain.EventQuestionAsked:
		return Notice{Kind: domain.NoticeQuestion, ID: string(data.QuestionID)}
	case domain.EventRunPaused:
		// A child pauses with its parent, and ends by itself when its budget is spent.
		if data.Reason != domain.PauseOwner && data.Reason != domain.PauseRecorded && (run.ParentID == nil || run.Reason == domain.PauseStepFailed) {
			return Notice{Kind: domain.NoticePause, ID: string(run.ID), Reason: data.Reason}
		}
	case domain.EventRunDelayed:
		return Notice{Kind: domain.NoticeDelay, ID: string(run.ID), Reason: data.Reason}
	case domain.EventAttemptFailed:
		if data.Provider != "" && !run.Status.Ended() {
			return Notice{Kind: domain.NoticeConnection, ID: string(data.Provider)}
		}
	case domain.EventType("run." + run.Status):
		if run.Status.Ended() && run.ParentID == nil {
			return Notice{Kind: domain.NoticeKind(run.Status), ID: string(run.ID)}
		}
	}
	return Notice{}
}

// maxListed is the most notices that a message lists. It counts all of them.
const maxListed = 50

// BatchRoom is how many of a burst's notices one batch may take. A program needs the id of each call that was decided,
// so a burst with such a notice goes in batches that list everything.
func BatchRoom(burst []Notice) int {
	if slices.ContainsFunc(burst, func(notice Notice) bool { return notice.Kind == domain.NoticeDecided }) {
		return min(len(burst), maxListed)
	}
	return len(burst)
}

// WebhookBatchID names a batch. It is the webhook-id of every try.
type WebhookBatchID string

// WebhookBatch is one message to a webhook: the notices of one burst. One without any is a test.
type WebhookBatch struct {
	ID WebhookBatchID `json:"id"`
	At time.Time      `json:"at"`
	// Link is a page's plain address. It carries no credential.
	Link    string                    `json:"link"`
	Counts  map[domain.NoticeKind]int `json:"counts"`
	Notices []Notice                  `json:"notices"`
}

// NewWebhookBatch gathers notices, and tells of each thing once. It links to the page of the one thing, or else to the inbox.
func NewWebhookBatch(notices []Notice, publicURL string, now time.Time, random domain.Random) WebhookBatch {
	batch := WebhookBatch{ID: domain.NewID[WebhookBatchID]("msg", random), At: now, Link: publicURL + "/", Counts: map[domain.NoticeKind]int{}, Notices: []Notice{}}
	told := map[Notice]bool{}
	// Of two notices about one thing, the later has the present reason.
	for _, notice := range slices.Backward(notices) {
		if thing := notice.Subject(); !told[thing] {
			told[thing] = true
			batch.Counts[notice.Kind]++
			batch.Notices = append(batch.Notices, notice)
		}
	}
	slices.Reverse(batch.Notices)
	batch.Notices = batch.Notices[:min(len(told), maxListed)]
	if len(told) == 1 {
		batch.Link = publicURL + batch.Notices[0].page()
	}
	return batch
}

// Size counts the things that the batch tells of.
func (b WebhookBatch) Size() (size int) {
	for _, count := range b.Counts {
		size += count
	}
	return size
}

// A burst of notices is over after burstQuiet without a new one. One that goes on is cut after burstLimit.
const (
	// burstQuiet is how long there must be no news before a message is made.
	burstQuiet = 3 * time.Second
	// burstLimit is the longest that news is gathered for one message.
	burstLimit = 30 * time.Second
)

// BurstWait is how much longer a burst is gathered, given the times of its first and last notices.
func BurstWait(first, last, now time.Time) time.Duration {
	return max(0, min(last.Add(burstQuiet).Sub(now), first.Add(burstLimit).Sub(now)))
}

// WebhookDue is what is due for a webhook: a message to post, a wait for a burst to end, or nothing.
type WebhookDue struct {
	Webhook domain.WebhookID `json:"webhook"`
	Batch   WebhookBatchID   `json:"bulletin,omitempty"`
	Wait    time.Duration    `json:"wait,omitempty"`
}
