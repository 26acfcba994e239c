package gmail_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/connector/gmail"
	"github.com/countersign/countersign/internal/format/email"
	"github.com/countersign/countersign/internal/testing/fakegmail"
)

func subjects(results email.Results) []string {
	var list []string
	for _, message := range results.Messages {
		list = append(list, message.Subject)
	}
	return list
}

func TestSearchFillsItsPages(t *testing.T) {
	t.Parallel()
	fake, account := connect(t)
	for i := range 7 {
		fake.Deliver(incoming(fmt.Sprint("n", i)), "")
	}
	fake.SaveDraft(incoming("not in the inbox"), "")
	search := func(query email.Query) email.Results {
		t.Helper()
		results, err := account.Search(t.Context(), query)
		require.NoError(t, err)
		return results
	}

	first := search(email.Query{Limit: 5})
	assert.Equal(t, []string{"n6", "n5", "n4", "n3", "n2"}, subjects(first))
	assert.Equal(t, "Zoë Example <zoe@example.net>", first.Messages[0].From)
	assert.Equal(t, "It's <b> & more", first.Messages[0].Snippet)
	second := search(email.Query{Limit: 5, Cursor: first.NextCursor})
	assert.Equal(t, []string{"n1", "n0"}, subjects(second))
	assert.Empty(t, second.NextCursor)

	assert.Equal(t, []string{"n3"}, subjects(search(email.Query{Text: "subject:n3"})))
	assert.Zero(t, search(email.Query{Text: "nothing"}))
	_, err := account.Search(t.Context(), email.Query{Cursor: "made up"})
	assert.Equal(t, domain.CodeInvalid, domain.CodeOf(err))
}

func TestOneBadMessageDoesNotHideTheRest(t *testing.T) {
	t.Parallel()
	fake, account := connect(t)
	good, garbage := fake.Deliver(incoming("good"), ""), fake.Deliver([]byte("not a mail"), "")
	vanished, broken := fake.Deliver(incoming("vanished"), ""), fake.Deliver(incoming("broken"), "")
	fake.FailGets(vanished.ID, fakegmail.Failure{Status: 404})
	fake.FailGets(broken.ID, fakegmail.Failure{Status: 500})

	results, err := account.Search(t.Context(), email.Query{})
	require.NoError(t, err)
	assert.Equal(t, []string{"good"}, subjects(results))
	require.Len(t, results.Unreadable, 2)
	assert.Equal(t, broken.ID, results.Unreadable[0].ID)
	assert.Equal(t, garbage.ID, results.Unreadable[1].ID)

	for status, code := range map[int]domain.Code{503: domain.CodeUnavailable, 429: domain.CodeRateLimited} {
		fake.FailGets(good.ID, fakegmail.Failure{Status: status})
		_, err = gmail.NewAccount(configFor(fake), fake.IssueRefreshToken()).Search(t.Context(), email.Query{})
		assert.Equal(t, code, domain.CodeOf(err))
	}
}

func TestReadingCannotStarveASend(t *testing.T) {
	t.Parallel()
	fake, account := connect(t)
	for range 100 {
		fake.Deliver(incoming("Hi"), "")
	}
	results, err := account.Search(t.Context(), email.Query{Limit: 100})
	require.NoError(t, err)
	require.Len(t, results.Messages, 100)
	reads := 50
	if testing.Short() {
		reads = 20 // With more, the searches below wait for their quota.
	}
	for _, summary := range results.Messages[:reads] {
		_, err := account.Read(t.Context(), summary.ID)
		require.NoError(t, err)
	}

	for range 3 {
		again, err := account.Search(t.Context(), email.Query{Limit: 100})
		require.NoError(t, err, "what was fetched before costs nothing")
		require.Equal(t, results, again)
	}
	for range 100 {
		fake.Deliver(incoming("New"), "")
	}
	_, err = account.Search(t.Context(), email.Query{Limit: 100})
	require.Equal(t, domain.CodeRateLimited, domain.CodeOf(err))
	assert.True(t, domain.AsError(err).RetryAt.After(time.Now()))

	identity, err := account.Identify(t.Context())
	require.NoError(t, err)
	_, err = account.Send(t.Context(), compose(t, email.Draft{Marker: "marker-1"}), "")
	require.NoError(t, err)
	_, found, err := account.FindSent(t.Context(), email.Sought{Marker: "marker-1", Checkpoint: identity.Checkpoint, Since: time.Now()})
	require.NoError(t, err)
	assert.True(t, found)
}
