package e2e

import (
	"context"
	"encoding/json"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/testing/fakemodel"
	"github.com/countersign/countersign/internal/testing/storetest"
)

// holdTurn makes the first request of one turn hang until its caller dies.
func holdTurn(turn int, script fakemodel.Script) (held fakemodel.Script, reached, abandoned chan struct{}) {
	reached, abandoned = make(chan struct{}), make(chan struct{})
	var once atomic.Bool
	return func(ctx context.Context, request fakemodel.Request) fakemodel.Reply {
		if request.Turn() == turn && once.CompareAndSwap(false, true) {
			close(reached)
			<-ctx.Done()
			close(abandoned)
			return fakemodel.Reply{Status: http.StatusServiceUnavailable}
		}
		return script(ctx, request)
	}, reached, abandoned
}

func TestKilledDuringAModelCall(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		script, reached, _ := holdTurn(1, invoiceScript)
		job := beginMainJob(t, database, script)
		reach(t, reached)
		job.crash()
		job.approve(job.answer())
		job.finish(7)
		attempts := job.steps(job.run)[3].Attempts
		require.Len(t, attempts, 2)
		assert.Equal(t, domain.CodeLeaseLost, attempts[0].Error.Code)
		job.replay(job.run, "killed_during_a_model_call")
	})
}

func TestKilledWhileWaiting(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		job := beginMainJob(t, database, invoiceScript)
		job.await(job.run, domain.RunWaiting, domain.WaitQuestion)
		job.crash()
		proposal := job.answer()
		job.crash()
		job.approve(proposal)
		job.finish(6)
	})
}

func TestKilledBetweenApprovalAndSend(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		job := beginMainJob(t, database, invoiceScript)
		proposal, gate := job.answer(), job.gmail.HoldProfile()
		job.approve(proposal)
		reach(t, gate.Reached)
		job.crash()
		job.finish(6)
	})
}

func TestKilledWhileGmailHoldsTheRequest(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		job := beginMainJob(t, database, invoiceScript)
		proposal, gate := job.answer(), job.gmail.HoldSendReply()
		job.approve(proposal)
		reach(t, gate.Reached)
		job.crash()
		job.finish(6)
		assert.Equal(t, domain.ReceiptReconciled, job.proposal(proposal.ID).Receipt.Source)
		job.replay(job.run, "reconciled")
	})
}

func TestKilledBetweenTheClaimAndTheRequest(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		job := beginMainJob(t, database, invoiceScript)
		proposal, gate := job.answer(), job.gmail.HoldSendUnread()
		job.approve(proposal)
		reach(t, gate.Reached)
		require.Equal(t, domain.ProposalExecuting, job.proposal(proposal.ID).Status)
		job.crash()

		assert.Contains(t, job.await(job.run, domain.RunCompleted, "").Answer, `"status":"unknown"`)
		assert.Equal(t, domain.ProposalUnknown, job.proposal(proposal.ID).Status)
		job.approve(proposal)
		settled := must(job.api.SettleProposal(t.Context(), proposal.ID, domain.SettleRequest{Outcome: domain.ProposalFailed}))(t)
		assert.Equal(t, domain.ProposalFailed, settled.Status)
		job.closed(job.run)
		assert.Zero(t, job.gmail.SendPosts())
		assert.Empty(t, job.sent())
	})
}

// BenchmarkRecovery kills the server during a model call, the slowest case, since the lease must run out.
// Both times count from the start of the new process.
func BenchmarkRecovery(b *testing.B) {
	for _, database := range []storetest.Database{storetest.SQLite, storetest.Postgres} {
		b.Run(string(database), func(b *testing.B) {
			var answers, moves time.Duration
			for b.Loop() {
				script, reached, _ := holdTurn(1, invoiceScript)
				job := beginMainJob(b, database, script)
				reach(b, reached)
				job.server.kill()
				began := time.Now()
				job.start()
				must(job.api.GetRun(b.Context(), job.run.ID))(b)
				answers = max(answers, time.Since(began))
				job.until(job.run.ID, func() bool { return job.steps(job.run)[3].Status == domain.StepCompleted })
				moves = max(moves, time.Since(began))
				job.server.kill()
			}
			b.ReportMetric(answers.Seconds(), "worst-s-to-answer")
			b.ReportMetric(moves.Seconds(), "worst-s-to-move")
		})
	}
}

// BenchmarkCancel times a cancel from its request until the model's endpoint sees its caller leave.
func BenchmarkCancel(b *testing.B) {
	var worst time.Duration
	for b.Loop() {
		script, reached, abandoned := holdTurn(0, invoiceScript)
		s := newSite(b, setup{script: script})
		run := s.agent()
		reach(b, reached)
		began := time.Now()
		must(s.api.CancelRun(b.Context(), run.ID))(b)
		reach(b, abandoned)
		worst = max(worst, time.Since(began))
		s.server.kill()
	}
	b.ReportMetric(worst.Seconds(), "worst-s-to-interrupt")
}

func TestEventStreamResumesAcrossACrash(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		s := newSite(t, setup{database: database})
		run := s.external()
		proposal := s.propose(run, note("Followed"))
		ctx, stop := context.WithTimeout(t.Context(), patience)
		defer stop()
		var followed []domain.Event
		for event, err := range s.api.FollowRun(ctx, run.ID, 1) {
			if err != nil {
				continue
			}
			switch followed = append(followed, event); {
			case event.Data.Reason == domain.WaitApproval:
				s.crash()
				s.approve(proposal)
			case event.Type == domain.EventProposalExecuted:
				must(s.api.FinishRun(ctx, run.ID, domain.FinishRequest{Answer: "Sent."}))(t)
			}
		}
		require.NoError(t, ctx.Err(), "the stream did not end with the run")
		assert.Equal(t, hashes(s.events(run.ID)[1:]), hashes(followed))

		var page domain.Page[domain.Event]
		require.NoError(t, json.Unmarshal([]byte(s.raw(s.token, "GET /v1/runs/"+string(run.ID)+"/events?limit=2&cursor=1", "").Body), &page))
		assert.Equal(t, hashes(followed[:2]), hashes(page.Items))
		assert.Equal(t, "3", page.NextCursor)
	})
}

func hashes(events []domain.Event) (all []domain.Digest) {
	for _, event := range events {
		all = append(all, event.Hash)
	}
	return all
}
