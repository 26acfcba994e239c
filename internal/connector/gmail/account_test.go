package gmail_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"net/mail"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/connector/gmail"
	"github.com/countersign/countersign/internal/format/email"
	"github.com/countersign/countersign/internal/testing/fakegmail"
)

func configFor(fake *fakegmail.Server) gmail.Config {
	return gmail.Config{
		ClientID: fakegmail.ClientID, ClientSecret: fakegmail.ClientSecret,
		APIURL: fake.APIURL, AuthURL: fake.AuthURL, TokenURL: fake.TokenURL, RevokeURL: fake.RevokeURL,
	}
}

func connect(t *testing.T) (*fakegmail.Server, *gmail.Account) {
	t.Helper()
	fake := fakegmail.New(t)
	return fake, gmail.NewAccount(configFor(fake), fake.IssueRefreshToken())
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// connectTo returns an account that gets real tokens from a fake, and takes them to another API.
func connectTo(t *testing.T, apiURL string) (*fakegmail.Server, *gmail.Account) {
	t.Helper()
	fake := fakegmail.New(t)
	config := configFor(fake)
	config.APIURL = apiURL
	return fake, gmail.NewAccount(config, fake.IssueRefreshToken())
}

func compose(t *testing.T, draft email.Draft) []byte {
	t.Helper()
	draft.From, draft.To = fakegmail.DefaultAddress, []mail.Address{{Address: "ada@example.com"}}
	raw, err := email.Compose(draft)
	require.NoError(t, err)
	return raw
}

func incoming(subject string) []byte {
	return []byte("From: =?utf-8?q?Zo=C3=AB_Example?= <zoe@example.net>\r\nSubject: " + subject +
		"\r\nMessage-ID: <parent@example.net>\r\n\r\nIt's <b> & more")
}

func TestIdentifyFollowsTheAccount(t *testing.T) {
	t.Parallel()
	fake := fakegmail.New(t)
	config := configFor(fake)
	config.APIURL = strings.TrimSuffix(config.APIURL, "/")
	account := gmail.NewAccount(config, fake.IssueRefreshToken())
	before, err := account.Identify(t.Context())
	require.NoError(t, err)
	assert.Equal(t, fakegmail.DefaultAddress, before.Address)

	fake.SetAddress("other@example.org")
	fake.Deliver(incoming("Hi"), "")
	after, err := account.Identify(t.Context())
	require.NoError(t, err)
	assert.Equal(t, "other@example.org", after.Address)
	assert.NotEqual(t, before.Checkpoint, after.Checkpoint)
}

func TestConcurrentReadsShareOneRefresh(t *testing.T) {
	t.Parallel()
	fake, account := connect(t)
	for _, refreshes := range []int{1, 2} {
		var calls sync.WaitGroup
		for range 8 {
			calls.Go(func() {
				_, err := account.Identify(t.Context())
				assert.NoError(t, err)
			})
		}
		calls.Wait()
		assert.Equal(t, refreshes, fake.Refreshes())
		fake.ExpireAccessTokens()
	}
}

func TestSecond401OnAReadNeedsTheOwnerAndLeaksNoToken(t *testing.T) {
	t.Parallel()
	fake, account := connectTo(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, `{"error":{"message":"bad `+r.Header.Get("Authorization")+`"}}`, http.StatusUnauthorized)
	}))
	_, err := account.Identify(t.Context())
	assert.Equal(t, domain.CodeConnectionNeeded, domain.CodeOf(err))
	assert.ErrorContains(t, err, "bad Bearer [token]")
	assert.Equal(t, 2, fake.Refreshes())
}

func TestRefreshEndsWithTheCall(t *testing.T) {
	t.Parallel()
	fake := fakegmail.New(t)
	ctx, cancel := context.WithCancel(t.Context())
	config := configFor(fake)
	config.TokenURL = serve(t, func(http.ResponseWriter, *http.Request) {
		cancel()
		<-t.Context().Done()
	})
	_, err := gmail.NewAccount(config, "any").Send(ctx, compose(t, email.Draft{}), "")
	assert.Equal(t, domain.CodeUnavailable, domain.CodeOf(err))
	assert.ErrorContains(t, err, "cancelled")
	assert.Zero(t, fake.SendPosts())
}
