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

func TestFindSent(t *testing.T) {
	t.Parallel()
	fake, account := connect(t)
	identity, err := account.Identify(t.Context())
	require.NoError(t, err)
	began := time.Now()
	find := func(marker string, since time.Time) email.Sent {
		t.Helper()
		sent, found, err := account.FindSent(t.Context(), email.Sought{Marker: marker, Checkpoint: identity.Checkpoint, Since: since})
		require.NoError(t, err)
		require.Equal(t, found, sent.ID != "")
		return sent
	}

	// The mail sought is pages from either end, behind copies of its marker that were never sent.
	fake.Lag()
	fake.Deliver(compose(t, email.Draft{Marker: "marker-5"}), "")
	fake.SaveDraft(compose(t, email.Draft{Marker: "marker-5"}), "")
	var sent []email.Sent
	for i := range 11 {
		receipt, err := account.Send(t.Context(), compose(t, email.Draft{Marker: fmt.Sprint("marker-", i)}), "")
		require.NoError(t, err)
		sent = append(sent, receipt)
	}
	assert.Zero(t, find("marker-5", began), "history lags")

	fake.CatchUp()
	fake.FailGets(sent[1].ID, fakegmail.Failure{Status: 404})
	assert.Equal(t, sent[5], find("marker-5", began))
	assert.Zero(t, find("marker-never", began))

	fake.ExpireHistory()
	assert.Equal(t, sent[5], find("marker-5", began))
	assert.Zero(t, find("marker-5", began.Add(time.Hour)), "the list is not read further back than asked")

	account = gmail.NewAccount(configFor(fake), fake.IssueRefreshToken()) // It remembers nothing.
	fake.FailGets(sent[9].ID, fakegmail.Failure{Status: 500})
	assert.Equal(t, sent[5], find("marker-5", began))
	_, _, err = account.FindSent(t.Context(), email.Sought{Marker: "marker-9", Checkpoint: identity.Checkpoint, Since: began})
	assert.Equal(t, domain.CodeUnavailable, domain.CodeOf(err))
}

func TestLongSearchKeepsToTheQuotaAndGoesOnWhereItStopped(t *testing.T) {
	t.Parallel()
	for _, byHistory := range []bool{false, true} {
		fake, account := connect(t)
		identity, err := account.Identify(t.Context())
		require.NoError(t, err)
		if !byHistory {
			identity.Checkpoint = ""
		}
		began := time.Now()
		for i := range 30 {
			_, err := account.Send(t.Context(), compose(t, email.Draft{Marker: fmt.Sprint("marker-", i)}), "")
			require.NoError(t, err)
		}
		// This pays for the ten pages of the list, and ten messages.
		look := func(marker string) (bool, error) {
			account.LimitQuota(250)
			_, found, err := account.FindSent(t.Context(), email.Sought{Marker: marker, Checkpoint: identity.Checkpoint, Since: began})
			return found, err
		}
		for range 2 {
			_, err := look("marker-never")
			require.Equal(t, domain.CodeRateLimited, domain.CodeOf(err))
		}
		found, err := look("marker-never")
		require.NoError(t, err)
		assert.False(t, found)

		before := fake.Requests()
		found, err = look("marker-15")
		require.NoError(t, err)
		assert.True(t, found)
		assert.LessOrEqual(t, fake.Requests()-before, 6, "only the list is read again")
	}
}
