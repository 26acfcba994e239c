package api_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/client"
	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/store"
	"github.com/countersign/countersign/internal/testing/fakegmail"
	"github.com/countersign/countersign/internal/testing/servertest"
	"github.com/countersign/countersign/internal/testing/storetest"
	"github.com/countersign/countersign/internal/testing/usertest"
)

// shop is a server with a refund that its caller carries out, and the agent token that does so.
type shop struct {
	*servertest.Server
	till *client.Client
}

func newShop(t *testing.T, database storetest.Database) shop {
	s := servertest.New(t, servertest.Setup{Database: database, Config: `tools:
  - {name: refund, class: financial, executor: caller, schema: {type: object}}
  - {name: hasty, class: financial, executor: caller, schema: {type: object}, report_within: 1s}`})
	return shop{s, s.WithToken(domain.TokenAgent).API}
}

type amount struct {
	Cents int `json:"cents"`
}

func refund(key string, cents int) domain.CallRequest {
	request := usertest.Use("refund", amount{cents})
	request.Key = key
	return request
}

func (s shop) offer(request domain.CallRequest) domain.Call {
	s.T.Helper()
	return must(s.till.StartCall(s.T.Context(), request))(s.T)
}

func (s shop) reject(call domain.Call) {
	must(s.API.RejectProposal(s.T.Context(), call.ProposalID, domain.RejectRequest{Reason: "Too much."}))(s.T)
}

func (s shop) claim(call domain.Call) {
	s.Approve(s.Proposal(call.ProposalID))
	must(s.till.ClaimProposal(s.T.Context(), call.ProposalID))(s.T)
}

func (s shop) report(call domain.Call, outcome domain.ProposalStatus) {
	must(s.till.ReportProposal(s.T.Context(), call.ProposalID, domain.ReportRequest{Outcome: outcome}))(s.T)
}

func (s shop) withdraw(key string) (domain.Call, error) {
	return s.till.WithdrawCall(s.T.Context(), domain.WithdrawRequest{Tool: "refund", Key: key})
}

func (s shop) requireTaken(request domain.CallRequest) {
	s.T.Helper()
	require.Equal(s.T, domain.CodeKeyReused, usertest.Refusal(s.till.StartCall(s.T.Context(), request)))
}

func anew(request domain.CallRequest, invocation string) domain.CallRequest {
	request.Invocation = invocation
	return request
}

func TestKeyCarriesACounterOfferOnlyOnceNothingCanHappen(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		s, ctx := newShop(t, database), t.Context()
		first := s.offer(refund("A", 500))
		s.requireTaken(refund("A", 400))
		assert.Equal(t, first.ID, s.offer(anew(refund("A", 500), "2")).ID, "asking anew joins a call that is open")
		s.reject(first)
		assert.Contains(t, s.offer(anew(refund("A", 500), "3")).Error.Message, "Too much.", "nobody is asked twice for what they rejected")

		second := s.offer(anew(refund("A", 400), "4"))
		s.claim(second)
		s.requireTaken(refund("A", 300))
		s.report(second, domain.ProposalFailed)
		assert.Equal(t, second.ID, s.offer(refund("A", 400)).ID)
		assert.Equal(t, second.ID, s.offer(anew(refund("A", 400), "4")).ID)

		third := s.offer(anew(refund("A", 400), "5"))
		require.Equal(t, domain.CallPending, third.Status)
		s.claim(third)
		s.report(third, domain.ProposalExecuted)
		s.requireTaken(refund("A", 300))
		assert.Equal(t, third.ID, s.offer(anew(refund("A", 400), "6")).ID)
		assert.Equal(t, first.ID, s.offer(refund("A", 500)).ID, "a replay gets the outcome that it got before")
		assert.Equal(t, domain.CodeKeyReused, usertest.Refusal(s.API.SubmitCall(ctx, s.External().ID, refund("A", 300))))
		assert.Len(t, must(s.till.ListRuns(ctx, domain.RunFilter{}).All())(t), 3, "no repeat and no refusal has left a run")
		s.Verified(s.Await(domain.Run{ID: third.RunID}, domain.RunCompleted, ""))

		for _, erased := range []domain.Call{third, second} {
			must(s.API.EraseRun(ctx, erased.RunID, domain.EraseRequest{}))(t)
			s.requireTaken(refund("A", 400))
		}
	})
}

// The command call makes its calls this way.
func TestSubmitAloneMakesACounterOfferToo(t *testing.T) {
	t.Parallel()
	s := newShop(t, storetest.SQLite)
	for _, cents := range []int{500, 400, 300} {
		run, call, err := s.till.SubmitAlone(t.Context(), refund("A", cents))
		require.NoError(t, err)
		require.Equal(t, call.RunID, run)
		s.reject(call)
	}
}

func TestKeyGoesEitherToTheOwnersSecondTryOrToACounterOffer(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		gmail, ctx := fakegmail.New(t), t.Context()
		server := servertest.New(t, servertest.Setup{Database: database, Gmail: gmail})
		server.Connect(gmail.IssueRefreshToken())
		s := shop{server, server.API}
		mail := func(key, subject string) domain.CallRequest {
			request := usertest.Use(domain.ToolMailSend, usertest.Note(subject))
			request.Key = key
			return request
		}
		failed := func(key string) domain.Proposal {
			proposal := s.Proposal(s.offer(mail(key, "Fees of "+key)).ProposalID)
			gmail.ScriptSends(fakegmail.Fail(fakegmail.Failure{Status: http.StatusBadRequest, Reason: "invalidArgument"}))
			s.Approve(proposal)
			return s.Outcome(proposal, domain.ProposalFailed)
		}
		must(s.API.ProposeAgain(ctx, failed("A").ID))(t)
		s.requireTaken(mail("A", "Lower fees"))

		first := failed("B")
		assert.Equal(t, domain.CallPending, s.offer(mail("B", "Lower fees")).Status)
		assert.Equal(t, domain.CodeWrongState, usertest.Refusal(s.API.ProposeAgain(ctx, first.ID)))
		assert.Equal(t, domain.CodeWrongState, usertest.Refusal(turnIntoDraft(s.Server, first)))
	})
}

func TestOwnersWordOnAnUnknownOutcomeFreesNoKey(t *testing.T) {
	t.Parallel()
	s, ctx := newShop(t, storetest.SQLite), t.Context()
	request, counter := refund("A", 500), refund("A", 400)
	request.Tool, counter.Tool = "hasty", "hasty"
	call := s.offer(request)
	s.claim(call)
	require.Eventually(t, func() bool {
		_, err := s.API.SettleProposal(ctx, call.ProposalID, domain.SettleRequest{Outcome: domain.ProposalFailed})
		return err == nil
	}, time.Minute, 100*time.Millisecond)
	s.requireTaken(counter)
	s.report(call, domain.ProposalFailed)
	assert.Equal(t, domain.CallPending, s.offer(counter).Status)
}

func TestOneOfManyCounterOffersIsTaken(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		s, ctx := newShop(t, database), t.Context()
		s.reject(s.offer(refund("A", 500)))
		var racers sync.WaitGroup
		var taken atomic.Int64
		for cents := range 12 {
			run := s.External()
			racers.Go(func() {
				offer := func() (domain.Call, error) { return s.till.StartCall(ctx, refund("A", cents)) }
				if cents%2 == 0 {
					offer = func() (domain.Call, error) { return s.API.SubmitCall(ctx, run.ID, refund("A", cents)) }
				}
				if _, err := offer(); err == nil {
					taken.Add(1)
				} else {
					assert.Equal(t, domain.CodeKeyReused, client.CodeOf(err))
				}
			})
		}
		racers.Wait()
		assert.EqualValues(t, 1, taken.Load())
		assert.Len(t, must(s.API.ListProposals(ctx, domain.ProposalFilter{Status: domain.ProposalPending}).All())(t), 1)
	})
}

// The backup has only the denial. A counter-offer may have been paid since, and nothing would show it.
func TestKeyFromBeforeARestoreCarriesNoCounterOffer(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		s, ctx := newShop(t, database), t.Context()
		denied, open := s.offer(refund("denied", 500)), s.offer(refund("open", 500))
		s.reject(denied)
		require.NoError(t, s.Place.Open(t).Update(ctx, func(tx *store.Tx) error {
			_, err := tx.Restore(ctx, "in a test")
			return err
		}))
		s.till = s.API // The restore has suspended the agent token.
		must(s.withdraw("open"))(t)
		s.requireTaken(refund("denied", 400))
		s.requireTaken(refund("open", 400))
		assert.Equal(t, open.ID, s.offer(anew(refund("open", 500), "2")).ID)

		s.reject(s.offer(refund("later", 500)))
		assert.NotNil(t, s.Proposal(s.offer(refund("later", 400)).ProposalID).Doubt)
	})
}

func TestWithdrawnCallIsNeverClaimed(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		s, ctx := newShop(t, database), t.Context()
		assert.Equal(t, domain.CodeNotFound, usertest.Refusal(s.withdraw("A")))
		call := s.offer(refund("A", 500))
		other := domain.WithdrawRequest{Tool: "refund", Key: "A", Arguments: refund("A", 400).Arguments}
		assert.Equal(t, domain.CodeKeyReused, usertest.Refusal(s.till.WithdrawCall(ctx, other)))
		edit := must(s.API.EditProposal(ctx, call.ProposalID, domain.EditRequest{Arguments: other.Arguments}))(t)
		s.Approve(edit)
		for range 2 {
			assert.Equal(t, domain.CodeWithdrawn, must(s.withdraw("A"))(t).Error.Code)
		}
		assert.Equal(t, domain.CodeWrongState, usertest.Refusal(s.till.ClaimProposal(ctx, edit.ID)))
		assert.True(t, s.Proposal(edit.ID).NotDone, "the owner hears that what they approved was not done")
		assert.Equal(t, domain.CallDenied, s.offer(refund("A", 500)).Status)
		s.Verified(s.Await(domain.Run{ID: call.RunID}, domain.RunCompleted, ""))

		// In a run with other work, it reaches a call that waits behind others, and only that one.
		run := s.External()
		for _, key := range []string{"first", "second", "third"} {
			s.Submit(run, refund(key, 1))
		}
		must(s.API.WithdrawCall(ctx, domain.WithdrawRequest{Tool: "refund", Key: "third"}))(t)
		assert.Len(t, s.Pending(run), 2)

		for round := range 8 {
			key := fmt.Sprint("race", round)
			raced := s.offer(refund(key, 1))
			s.Approve(s.Proposal(raced.ProposalID))
			var claiming sync.WaitGroup
			var claim domain.Code
			claiming.Go(func() { claim = usertest.Refusal(s.till.ClaimProposal(ctx, raced.ProposalID)) })
			withdrawal := usertest.Refusal(s.withdraw(key))
			claiming.Wait()
			assert.Contains(t, [][2]domain.Code{{"", domain.CodeAlreadyClaimed}, {domain.CodeWrongState, ""}}, [2]domain.Code{claim, withdrawal})
		}
	})
}

func TestCallWithoutARunNeedsAKeyAndItsTool(t *testing.T) {
	t.Parallel()
	s, ctx := newShop(t, storetest.SQLite), t.Context()
	assert.Equal(t, "key", usertest.Blamed(s.till.StartCall(ctx, refund("", 1))))
	assert.Equal(t, "invocation", usertest.Blamed(s.till.StartCall(ctx, anew(refund("A", 1), "a\nb"))))
	assert.Equal(t, "tool", usertest.Blamed(s.API.StartCall(ctx, domain.CallRequest{Tool: domain.ToolRunScript, Key: "A"})))
	call := s.offer(refund("A", 1))
	narrow := client.New(s.URL, must(s.API.CreateToken(ctx, domain.TokenRequest{Name: "narrow", Tools: []domain.ToolName{"hasty"}}))(t).Secret)
	assert.Equal(t, domain.CodeForbidden, usertest.Refusal(narrow.StartCall(ctx, refund("A", 1))))
	assert.Equal(t, domain.CodeNotFound, usertest.Refusal(narrow.GetKeyedCall(ctx, call.ID, 0)))

	s.Approve(s.Proposal(call.ProposalID))
	assert.True(t, s.offer(refund("A", 1)).Claimable)
	assert.False(t, must(s.WithToken(domain.TokenAgent).API.StartCall(ctx, refund("A", 1)))(t).Claimable)
}

func TestGovernPendsWithdrawsAndCounters(t *testing.T) {
	t.Parallel()
	s := newShop(t, storetest.SQLite)
	var paid []int
	govern := func(ctx context.Context, key string, cents int, noWait bool) (domain.Call, error) {
		_, err := client.Govern(ctx, s.till, client.Governed[amount]{Tool: "refund", Key: key, Arguments: amount{cents}, NoWait: noWait},
			func(_ context.Context, approved amount) (int, error) {
				paid = append(paid, approved.Cents)
				return approved.Cents, nil
			})
		if stands, is := errors.AsType[*client.CallError](err); is {
			return stands.Call, err
		}
		return domain.Call{}, err
	}
	call, err := govern(t.Context(), "A", 500, true)
	require.ErrorIs(t, err, client.ErrPending)
	s.reject(call)
	call, err = govern(t.Context(), "A", 500, true)
	require.ErrorIs(t, err, client.ErrDenied)
	assert.Contains(t, call.Error.Message, "Too much.")
	call, _ = govern(t.Context(), "A", 200, true)
	s.Approve(s.Proposal(call.ProposalID))
	for range 2 {
		must(govern(t.Context(), "A", 200, true))(t)
	}

	ctx, cancel := context.WithCancel(t.Context())
	var waiting sync.WaitGroup
	waiting.Go(func() { _, err = govern(ctx, "B", 500, false) })
	require.Eventually(t, func() bool { return len(must(s.till.ListRuns(t.Context(), domain.RunFilter{}).All())(t)) == 3 }, time.Minute, 10*time.Millisecond)
	cancel()
	waiting.Wait()
	require.ErrorIs(t, err, context.Canceled)
	call, _ = govern(t.Context(), "B", 500, false)
	assert.Equal(t, domain.CodeWithdrawn, call.Error.Code)

	call, _ = govern(t.Context(), "C", 500, true)
	s.Approve(s.Proposal(call.ProposalID))
	_, err = govern(ctx, "C", 500, true)
	require.ErrorIs(t, err, context.Canceled)
	_, err = govern(t.Context(), "C", 500, true)
	require.ErrorIs(t, err, client.ErrDenied, "a context that had already ended withdraws the call that an earlier try left")
	assert.Equal(t, []int{200}, paid)
}
