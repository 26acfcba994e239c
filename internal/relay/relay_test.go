package relay_test

import (
	"context"
	"errors"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/connector"
	"github.com/countersign/countersign/internal/relay"
	"github.com/countersign/countersign/internal/store"
	"github.com/countersign/countersign/internal/testing/brokertest"
	"github.com/countersign/countersign/internal/testing/fakegmail"
	"github.com/countersign/countersign/internal/testing/storetest"
)

func TestEveryAnswerOfGmailLeadsToOneMailAtMost(t *testing.T) {
	t.Parallel()
	const approved, executed, failed, unknown = domain.ProposalApproved, domain.ProposalExecuted, domain.ProposalFailed, domain.ProposalUnknown
	refuse := func(status int, reason string) fakegmail.Send {
		return fakegmail.Fail(fakegmail.Failure{Status: status, Reason: reason})
	}
	for name, tc := range map[string]struct {
		send         fakegmail.Send
		first, last  domain.ProposalStatus
		posts, mails int
	}{
		"accepted":          {fakegmail.Accept(), executed, executed, 1, 1},
		"429":               {refuse(429, ""), approved, executed, 2, 1},
		"403 rate":          {refuse(403, "userRateLimitExceeded"), approved, executed, 2, 1},
		"403 daily":         {refuse(403, "dailyLimitExceeded"), approved, executed, 2, 1},
		"401":               {refuse(401, "authError"), approved, executed, 2, 1},
		"400":               {refuse(400, "invalidArgument"), failed, failed, 1, 0},
		"404":               {refuse(404, "notFound"), failed, failed, 1, 0},
		"413":               {refuse(413, ""), failed, failed, 1, 0},
		"403 policy":        {refuse(403, "domainPolicy"), failed, failed, 1, 0},
		"408":               {refuse(408, ""), unknown, unknown, 1, 0},
		"500":               {refuse(500, ""), unknown, unknown, 1, 0},
		"dropped":           {fakegmail.Drop(), unknown, unknown, 1, 0},
		"accepted, dropped": {fakegmail.AcceptThenDrop(), unknown, executed, 1, 1},
		"accepted, 503":     {fakegmail.AcceptThen503(), unknown, executed, 1, 1},
		"accepted, garbled": {fakegmail.AcceptThenGarble(), unknown, executed, 1, 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, storetest.SQLite)
			r.gmail.ScriptSends(tc.send)
			require.NoError(t, r.act())
			assert.Equal(t, tc.first, r.status())
			r.drain(t)
			assert.Equal(t, tc.last, r.status())
			assert.Equal(t, tc.posts, r.gmail.SendPosts())
			require.Len(t, r.gmail.Accepted(), tc.mails)
			for _, sent := range r.gmail.Accepted() {
				assert.Equal(t, sent.ID, r.Proposal(r.id).Receipt.MessageID)
				assert.Equal(t, r.parent.ThreadID, sent.ThreadID)
			}
		})
	}
}

// outOfTime is an actor whose sender thaws after its time has gone, and so never connects.
type outOfTime struct{ connector.Actor }

func (a outOfTime) Prepare(ctx context.Context, owner domain.Owner, terms domain.Terms) (connector.Delivery, error) {
	delivery, err := a.Actor.Prepare(ctx, owner, terms)
	delivery.Timeout = 0
	return delivery, err
}

func TestSendThatNeverConnectedGivesItsClaimBack(t *testing.T) {
	t.Parallel()
	r := newRig(t, storetest.SQLite)
	tool := storetest.Must(r.Broker.Catalog.Tool(domain.ToolMailSend))(t)
	tool.Actor = outOfTime{tool.Actor}
	slow := relay.Relay{Store: r.Store, Catalog: storetest.Must(connector.NewCatalog(tool))(t)}
	require.NoError(t, r.Attempt(domain.StepRelay, store.Afterwards(slow.Act)))
	assert.Equal(t, domain.ProposalApproved, r.status())
	r.drain(t)
	assert.Equal(t, domain.ProposalExecuted, r.status())
	assert.Equal(t, 1, r.gmail.SendPosts())
}

func TestRateLimitIsWaitedOutUntilTheTimeThatGmailNames(t *testing.T) {
	t.Parallel()
	r := newRig(t, storetest.SQLite)
	until := r.Run().CreatedAt.Add(time.Hour).Truncate(time.Second)
	r.gmail.ScriptSends(fakegmail.Fail(fakegmail.RateLimit(until)))
	require.NoError(t, r.act())
	assert.Empty(t, r.Due().Tasks)
	assert.Equal(t, until, r.Due().WakeAt())
}

func TestRevokedConsentKeepsTheApprovalUntilTheOwnerReconnects(t *testing.T) {
	t.Parallel()
	r := newRig(t, storetest.SQLite)
	r.gmail.Revoke(r.refreshToken)
	require.Equal(t, domain.CodeConnectionNeeded, domain.CodeOf(r.act()))
	assert.Empty(t, r.Due().Tasks)
	assert.Equal(t, domain.WaitConnection, r.Run().Reason)

	r.Connect(r.gmail.IssueRefreshToken())
	r.drain(t)
	assert.Len(t, r.gmail.Accepted(), 1)
	assert.Empty(t, r.Sent())
}

func TestProofIsFoundThroughLagAndExpiredHistory(t *testing.T) {
	t.Parallel()
	r := newRig(t, storetest.SQLite)
	r.gmail.Lag()
	r.gmail.ScriptSends(fakegmail.AcceptThenDrop())
	require.NoError(t, errors.Join(r.act(), r.look(), r.look()))
	require.Equal(t, domain.ProposalUnknown, r.status())

	r.gmail.CatchUp()
	r.gmail.ExpireHistory()
	require.NoError(t, r.look())
	assert.Equal(t, domain.ReceiptReconciled, r.Proposal(r.id).Receipt.Source)
	assert.Equal(t, 1, r.gmail.SendPosts())
}

func TestLookReadsNoMailThatHasAReceipt(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		r := newRig(t, database)
		r.gmail.ScriptSends(fakegmail.Drop())
		require.NoError(t, r.act())
		for range 3 {
			later := r.Approve(r.Draft(""))
			require.NoError(t, r.act())
			require.Equal(t, domain.ProposalExecuted, r.Proposal(later).Status)
		}
		before := r.gmail.Requests()
		require.NoError(t, r.look())
		assert.Equal(t, before+1, r.gmail.Requests(), "it lists the history, and fetches no message")
		assert.Equal(t, domain.ProposalUnknown, r.status())
	})
}

func TestLocalProposalStaysLocalAndCarriesItsAttachment(t *testing.T) {
	t.Parallel()
	r := newRig(t, storetest.SQLite)
	local := brokertest.New(t, storetest.SQLite, storetest.External, domain.DocumentUpload{Name: "scan.pdf", ContentBase64: new("AP8NCgo=")})
	local.Approve(local.Draft(`, "attachments": ["scan.pdf"]`))
	local.OfferGmail(r.gmail)
	local.Connect(r.refreshToken)
	require.NoError(t, local.Attempt(domain.StepRelay, store.Afterwards((&relay.Relay{Store: local.Store, Catalog: local.Broker.Catalog}).Act)))
	assert.Zero(t, r.gmail.SendPosts())
	require.Len(t, local.Sent(), 1)
	assert.Contains(t, string(storetest.Must(os.ReadFile(local.Sent()[0]))(t)), "AP8NCgo=")
}
