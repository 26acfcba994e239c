package mail_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/testing/brokertest"
	"github.com/countersign/countersign/internal/testing/storetest"
)

func newRig(t *testing.T, documents ...domain.DocumentUpload) *brokertest.Rig {
	t.Helper()
	return brokertest.New(t, storetest.SQLite, storetest.External, documents...)
}

func TestLaterRunSeesHowFarEachReplyHasCome(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	want := map[string]string{"new": "", "failed": "", "rejected": "rejected", "redrafted": "pending", "unknown": "unknown", "sent": "sent"}
	for id := range want {
		r.Receive(id, "Is it paid?")
	}
	for id, cause := range map[string]*domain.Error{"sent": nil, "failed": {Code: domain.CodeRefused}, "unknown": {Code: domain.CodeOutcomeUnknown}} {
		r.Approve(r.DraftReply(id))
		r.Report(r.Claim(), cause)
	}
	r.DraftReply("redrafted")
	for _, id := range []string{"rejected", "redrafted", "sent"} {
		r.Reject(r.DraftReply(id))
	}

	r.Fixture = r.Start(r.Caller, storetest.External)
	var found struct{ Messages []struct{ ID, Reply string } }
	require.NoError(t, json.Unmarshal(r.Use(domain.ToolMailSearch, `{}`).Result, &found))
	got := map[string]string{}
	for _, message := range found.Messages {
		got[message.ID] = message.Reply
	}
	assert.Equal(t, want, got)
	assert.Contains(t, string(r.Use(domain.ToolMailRead, `{"id": "sent"}`).Result), `"reply":"sent"`)
}

func TestLongMailIsReadInPages(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.Receive("long", strings.Repeat("a", domain.TextPageLength)+"end")
	assert.Contains(t, string(r.Use(domain.ToolMailRead, `{"id": "long"}`).Result), `"next_offset":20000`)
	assert.Contains(t, string(r.Use(domain.ToolMailRead, `{"id": "long", "offset": 20000}`).Result), `"text":"end"`)
}
