package mailbox_test

import (
	"fmt"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/internal/connector/mailbox"
	"github.com/countersign/countersign/internal/format/email"
)

func TestWorkersLabellingAtOnceLoseNothing(t *testing.T) {
	t.Parallel()
	f := open(t, map[string]string{"inbox/a.eml": "From: ada@example.org\r\nSubject: Hi\r\n\r\nHello"})
	var workers sync.WaitGroup
	for i := range 5 {
		box, err := mailbox.Open(f.dir)
		require.NoError(t, err)
		change := email.Relabelling{Add: email.Labels{email.Label(fmt.Sprint("Job ", i))}, Remove: email.Labels{email.Inbox, email.Unread}}
		relabel, err := box.PrepareRelabel(t.Context(), "a.eml", change)
		require.NoError(t, err)
		workers.Go(func() { assert.NoError(t, relabel(t.Context())) })
	}
	workers.Wait()
	labels, err := f.Labels(t.Context(), "a")
	require.NoError(t, err)
	assert.Equal(t, email.Labels{"Job 0", "Job 1", "Job 2", "Job 3", "Job 4"}, labels)

	for query, matches := range map[string]int{"": 0, "hello": 0, "in:inbox": 0, "in:sent": 0, "-label:other": 0, "label:job": 0,
		"in:anywhere is:unread": 0, "in:anywhere is:read": 1, "label:job-1": 1, `label:"JOB 2"`: 1} {
		found, err := f.Search(t.Context(), email.Query{Text: query})
		require.NoError(t, err)
		assert.Len(t, found.Messages, matches, query)
	}

	f.write("labels.json", "{")
	_, err = f.Labels(t.Context(), "a")
	assert.ErrorContains(t, err, "labels.json is damaged")
}
