package gmail_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/internal/format/email"
)

func TestOnlyASentMailToTheSenderAnswersAMessage(t *testing.T) {
	t.Parallel()
	fake, account := connect(t)
	const toSender = "From: owner@example.org\r\nTo: zoe@example.net\r\nSubject: Re\r\n\r\nYes."
	answered, forwarded, drafted := fake.Deliver(incoming("A"), ""), fake.Deliver(incoming("B"), ""), fake.Deliver(incoming("C"), "")
	fake.SendElsewhere([]byte(toSender), answered.ThreadID)
	fake.SendElsewhere([]byte("From: owner@example.org\r\nTo: bo@example.org\r\nSubject: Fwd\r\n\r\nSee."), forwarded.ThreadID)
	fake.SaveDraft([]byte(toSender), drafted.ThreadID)
	results, err := account.Search(t.Context(), email.Query{})
	require.NoError(t, err)
	found, err := account.Answered(t.Context(), results.Messages)
	require.NoError(t, err)
	assert.Equal(t, []bool{true, false, false}, []bool{found[answered.ID], found[forwarded.ID], found[drafted.ID]})
}

func TestADateInASearchIsTheOwnersDay(t *testing.T) {
	t.Parallel()
	fake, account := connect(t)
	fake.Deliver(incoming("Now"), "")
	zone := time.FixedZone("", 12*3600-int(time.Now().Unix()%86400)) // It is noon there.
	today, tomorrow := time.Now().In(zone).Format("2006/01/02"), time.Now().In(zone).AddDate(0, 0, 1).Format("2006/01/02")
	for text, want := range map[string]int{"after:" + today + " before:" + tomorrow: 1, "before:" + today: 0, "after:" + tomorrow: 0} {
		results, err := account.Search(t.Context(), email.Query{Text: text, Zone: zone})
		require.NoError(t, err)
		assert.Len(t, results.Messages, want, text)
	}
}
