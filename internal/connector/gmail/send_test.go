package gmail_test

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/connector/gmail"
	"github.com/countersign/countersign/internal/format/email"
	"github.com/countersign/countersign/internal/testing/fakegmail"
)

// tooLargeForJSON is over the fake's limit on a JSON request.
var tooLargeForJSON = []email.Attachment{{Name: "large", Content: make([]byte, 3<<20)}}

func failWith(status int, reason string) fakegmail.Send {
	return fakegmail.Fail(fakegmail.Failure{Status: status, Reason: reason})
}

func TestSendPostsOnceWhateverHappens(t *testing.T) {
	t.Parallel()
	routes := map[string][]byte{"JSON": compose(t, email.Draft{}), "upload": compose(t, email.Draft{Attachments: tooLargeForJSON})}
	for name, tc := range map[string]struct {
		send     fakegmail.Send
		code     domain.Code
		accepted int
	}{
		"accepted":          {fakegmail.Accept(), "", 1},
		"accepted, dropped": {fakegmail.AcceptThenDrop(), domain.CodeOutcomeUnknown, 1},
		"accepted, 503":     {fakegmail.AcceptThen503(), domain.CodeOutcomeUnknown, 1},
		"accepted, garbled": {fakegmail.AcceptThenGarble(), domain.CodeOutcomeUnknown, 1},
		"dropped":           {fakegmail.Drop(), domain.CodeOutcomeUnknown, 0},
		"200 with no id":    {failWith(200, ""), domain.CodeOutcomeUnknown, 0},
		"408":               {failWith(408, ""), domain.CodeOutcomeUnknown, 0},
		"500":               {failWith(500, "rateLimitExceeded"), domain.CodeOutcomeUnknown, 0},
		"429":               {failWith(429, ""), domain.CodeRateLimited, 0},
		"403 rate":          {failWith(403, "userRateLimitExceeded"), domain.CodeRateLimited, 0},
		"403 daily":         {failWith(403, "dailyLimitExceeded"), domain.CodeRateLimited, 0},
		"403 scope":         {failWith(403, "insufficientPermissions"), domain.CodeConnectionNeeded, 0},
		"403 policy":        {failWith(403, "domainPolicy"), domain.CodeRefused, 0},
		"400":               {failWith(400, "invalidArgument"), domain.CodeRefused, 0},
		"404":               {failWith(404, "notFound"), domain.CodeRefused, 0},
		"413":               {failWith(413, ""), domain.CodeRefused, 0},
		"401":               {failWith(401, "authError"), domain.CodeUnavailable, 0},
	} {
		for route, raw := range routes {
			t.Run(name+" by "+route, func(t *testing.T) {
				t.Parallel()
				fake, account := connect(t)
				_, err := account.Identify(t.Context())
				require.NoError(t, err)
				fake.ScriptSends(tc.send)

				_, err = account.Send(t.Context(), raw, "")
				assert.Equal(t, tc.code, domain.CodeOf(err), err)
				assert.Equal(t, 1, fake.SendPosts())
				assert.Len(t, fake.Accepted(), tc.accepted)
			})
		}
	}
}

func TestReplyArrivesUnchangedInItsThread(t *testing.T) {
	t.Parallel()
	fake, account := connect(t)
	parent, err := account.Read(t.Context(), fake.Deliver(incoming("Lunch"), "").ID)
	require.NoError(t, err)
	for i, files := range [][]email.Attachment{nil, tooLargeForJSON} {
		raw := compose(t, email.Draft{Subject: "Re: Lunch", InReplyTo: parent.MessageID, Attachments: files})
		sent, err := account.Send(t.Context(), raw, parent.ThreadID)
		require.NoError(t, err)
		accepted := fake.Accepted()[i]
		assert.Equal(t, email.Sent{ID: accepted.ID, ThreadID: parent.ThreadID}, sent)
		assert.True(t, bytes.Equal(raw, accepted.Raw))
	}
}

func TestRateLimitSaysWhenToRetry(t *testing.T) {
	t.Parallel()
	fake, account := connect(t)
	until := time.Now().Add(time.Hour)
	for _, failure := range []fakegmail.Failure{
		fakegmail.RateLimit(until),
		{Status: 429, RetryAfter: "3600"},
		{Status: 429, RetryAfter: until.UTC().Format(http.TimeFormat)},
	} {
		fake.ScriptSends(fakegmail.Fail(failure))
		_, err := account.Send(t.Context(), compose(t, email.Draft{}), "")
		require.Equal(t, domain.CodeRateLimited, domain.CodeOf(err))
		assert.WithinDuration(t, until, domain.AsError(err).RetryAt, time.Minute)
	}
}

func TestSendRefreshesOnceAfterA401(t *testing.T) {
	t.Parallel()
	fake, account := connect(t)
	unauthorized := failWith(401, "authError")
	fake.ScriptSends(unauthorized, fakegmail.Accept(), unauthorized, unauthorized)
	for _, want := range []domain.Code{domain.CodeUnavailable, "", domain.CodeUnavailable, domain.CodeConnectionNeeded} {
		_, err := account.Identify(t.Context())
		require.NoError(t, err)
		_, err = account.Send(t.Context(), compose(t, email.Draft{}), "")
		assert.Equal(t, want, domain.CodeOf(err))
	}
	assert.Equal(t, 3, fake.Refreshes())
	assert.Len(t, fake.Accepted(), 1)
}

func TestSendWithoutConsentPostsNothing(t *testing.T) {
	t.Parallel()
	fake := fakegmail.New(t)
	revoked := fake.IssueRefreshToken()
	fake.Revoke(revoked)
	for _, token := range []string{revoked, fake.IssueRefreshToken(fakegmail.ScopeReadonly)} {
		_, err := gmail.NewAccount(configFor(fake), token).Send(t.Context(), compose(t, email.Draft{}), "")
		assert.Equal(t, domain.CodeConnectionNeeded, domain.CodeOf(err))
	}
	assert.Zero(t, fake.SendPosts())
}

func TestSendThatNeverConnectedMayBeRetried(t *testing.T) {
	t.Parallel()
	// The handshake fails, because this server does not speak TLS.
	plain := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the request arrived") })
	fake, account := connectTo(t, strings.Replace(plain, "http:", "https:", 1))
	_, err := account.Send(t.Context(), compose(t, email.Draft{}), "")
	assert.Equal(t, domain.CodeUnavailable, domain.CodeOf(err))
	assert.Equal(t, 1, fake.Refreshes(), "the refresh connected, and must not count")
}

func TestSendFollowsNoRedirect(t *testing.T) {
	t.Parallel()
	var requests atomic.Int32
	_, account := connectTo(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		_, _ = io.Copy(io.Discard, r.Body)
		http.Redirect(w, r, "/again", http.StatusTemporaryRedirect)
	}))
	_, err := account.Send(t.Context(), compose(t, email.Draft{Attachments: tooLargeForJSON}), "")
	assert.Equal(t, domain.CodeOutcomeUnknown, domain.CodeOf(err))
	assert.EqualValues(t, 1, requests.Load())
}

func TestSendCancelledInFlightIsUnknown(t *testing.T) {
	t.Parallel()
	fake, account := connect(t)
	gate := fake.HoldSendReply()
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		<-gate.Reached
		cancel()
	}()
	_, err := account.Send(ctx, compose(t, email.Draft{}), "")
	assert.Equal(t, domain.CodeOutcomeUnknown, domain.CodeOf(err))
	assert.Len(t, fake.Accepted(), 1)
}
