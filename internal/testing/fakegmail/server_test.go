package fakegmail_test

import (
	"encoding/base64"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/oauth2"
	api "google.golang.org/api/gmail/v1"
	"google.golang.org/api/googleapi"
	"google.golang.org/api/option"

	"github.com/countersign/countersign/internal/testing/fakegmail"
)

// These tests hold the fake to its awkwardness. The connector's tests exercise the rest.

func connect(t *testing.T, fake *fakegmail.Server, scopes ...fakegmail.Scope) *api.UsersService {
	t.Helper()
	config := oauth2.Config{
		ClientID: fakegmail.ClientID, ClientSecret: fakegmail.ClientSecret,
		Endpoint: oauth2.Endpoint{TokenURL: fake.TokenURL, AuthStyle: oauth2.AuthStyleInParams},
	}
	client := config.Client(t.Context(), &oauth2.Token{RefreshToken: fake.IssueRefreshToken(scopes...)})
	service, err := api.NewService(t.Context(), option.WithHTTPClient(client), option.WithEndpoint(fake.APIURL))
	require.NoError(t, err)
	return service.Users
}

func send(users *api.UsersService, headers, threadID string) (*api.Message, error) {
	raw := base64.URLEncoding.EncodeToString([]byte("To: ada@example.com\r\n" + headers + "\r\nHello"))
	return users.Messages.Send("me", &api.Message{Raw: raw, ThreadId: threadID}).Do()
}

func requireStatus(t *testing.T, status int, err error) {
	t.Helper()
	var reply *googleapi.Error
	require.ErrorAs(t, err, &reply)
	require.Equal(t, status, reply.Code)
}

func TestSentMailIsRewritten(t *testing.T) {
	t.Parallel()
	users := connect(t, fakegmail.New(t))
	sent, err := send(users, "From: eve@example.net\r\nMessage-ID:\r\n <mine@example.org>\r\nX-Token: Abc\r\n", "")
	require.NoError(t, err)

	stored, err := users.Messages.Get("me", sent.Id).Format("metadata").Do()
	require.NoError(t, err)
	assert.Equal(t, []*api.MessagePartHeader{
		{Name: "From", Value: fakegmail.DefaultAddress},
		{Name: "Message-Id", Value: "<" + sent.Id + "@mail.example.com>"},
		{Name: "To", Value: "ada@example.com"},
		{Name: "x-token", Value: "Abc"},
	}, stored.Payload.Headers)

	list, err := users.Messages.List("me").Q("rfc822msgid:mine@example.org").Do()
	require.NoError(t, err)
	assert.Nil(t, list.Messages)
}

func TestReplyJoinsItsThreadOnlyWhenEverythingAgrees(t *testing.T) {
	t.Parallel()
	fake := fakegmail.New(t)
	users := connect(t, fake)
	thread := fake.Deliver([]byte("Subject: Lunch\r\nMessage-ID: <a@example.com>\r\n\r\n"), "").ThreadID
	const links = "In-Reply-To: <a@example.com>\r\nReferences: <a@example.com>\r\n"
	for _, tc := range []struct {
		headers, threadID string
		joins             bool
	}{
		{links + "Subject: Re: Lunch\r\n", thread, true},
		{links + "Subject: Re: Lunch\r\n", "", false},
		{links + "Subject: Dinner\r\n", thread, false},
		{"Subject: Re: Lunch\r\n", thread, false},
	} {
		sent, err := send(users, tc.headers, tc.threadID)
		require.NoError(t, err)
		assert.Equal(t, tc.joins, sent.ThreadId == thread, tc)
	}
}

func TestScopesAndTokensAreEnforced(t *testing.T) {
	t.Parallel()
	fake := fakegmail.New(t)
	sender, reader := connect(t, fake, fakegmail.ScopeSend), connect(t, fake, fakegmail.ScopeReadonly)
	_, err := sender.GetProfile("me").Do()
	requireStatus(t, http.StatusForbidden, err)
	_, err = send(reader, "", "")
	requireStatus(t, http.StatusForbidden, err)

	fake.ExpireAccessTokens()
	_, err = send(sender, "", "")
	requireStatus(t, http.StatusUnauthorized, err)
	assert.Empty(t, fake.Accepted())
	assert.Equal(t, 2, fake.SendPosts())
}

func TestListsComeInSmallPages(t *testing.T) {
	t.Parallel()
	fake := fakegmail.New(t)
	for range 4 {
		fake.Deliver([]byte("Subject: Hi\r\n\r\n"), "")
	}
	page, err := connect(t, fake).Messages.List("me").MaxResults(100).Do()
	require.NoError(t, err)
	assert.Len(t, page.Messages, 3)
	assert.NotEmpty(t, page.NextPageToken)
}

func TestGates(t *testing.T) {
	t.Parallel()
	sendOne := func(users *api.UsersService) error { _, err := send(users, "", ""); return err }
	getProfile := func(users *api.UsersService) error { _, err := users.GetProfile("me").Do(); return err }
	for name, tc := range map[string]struct {
		hold     func(*fakegmail.Server) *fakegmail.Gate
		call     func(*api.UsersService) error
		sent     int
		answered bool
	}{
		"profile":     {(*fakegmail.Server).HoldProfile, getProfile, 0, true},
		"send reply":  {(*fakegmail.Server).HoldSendReply, sendOne, 1, true},
		"send unread": {(*fakegmail.Server).HoldSendUnread, sendOne, 0, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			fake := fakegmail.New(t)
			users, gate := connect(t, fake), tc.hold(fake)
			done := make(chan error, 1)
			go func() { done <- tc.call(users) }()

			<-gate.Reached
			assert.Len(t, fake.Accepted(), tc.sent)
			assert.Empty(t, done)
			gate.Release()
			assert.Equal(t, tc.answered, <-done == nil)
			assert.Len(t, fake.Accepted(), tc.sent)
			assert.Equal(t, tc.sent, fake.SendPosts())
			assert.NoError(t, tc.call(users), "a gate holds one request only")
		})
	}
}

func TestCleanupReleasesGates(t *testing.T) {
	t.Parallel()
	done := make(chan error, 1)
	t.Cleanup(func() { assert.NoError(t, <-done) })
	fake := fakegmail.New(t)
	users, gate := connect(t, fake), fake.HoldProfile()
	go func() {
		_, err := users.GetProfile("me").Do()
		done <- err
	}()
	<-gate.Reached
}
