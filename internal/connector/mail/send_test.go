package mail_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/store"
	"github.com/countersign/countersign/internal/testing/brokertest"
	"github.com/countersign/countersign/internal/testing/storetest"
)

func TestProposalShowsEveryRecipientAndFile(t *testing.T) {
	t.Parallel()
	r := newRig(t, domain.DocumentUpload{Name: "notes.txt", Text: new("Paid.")})
	action := r.Proposal(r.Draft(`, "cc": ["ADA@example.org"], "bcc": ["bo@example.net"], "attachments": ["notes.txt"]`)).Action
	assert.Equal(t, domain.LocalTarget, action.Target)
	assert.Equal(t, []string{"ada@example.org", "bo@example.net"}, action.Recipients)
	assert.Contains(t, action.Effect, "bo@example.net")
	assert.Equal(t, r.Item.Documents, action.Attachments)
}

func TestMailThatCouldNotBeSentIsNotProposed(t *testing.T) {
	t.Parallel()
	half := new(strings.Repeat("a", 12_500_001))
	r := newRig(t, domain.DocumentUpload{Name: "one", Text: half}, domain.DocumentUpload{Name: "two", Text: half})
	for field, arguments := range map[string]string{
		"arguments.subject":        `"subject": "Hi\r\nBcc: bo@example.net"`,
		"arguments.bcc[0]":         `"subject": "", "bcc": ["bo"]`,
		"arguments.reply_to_id":    `"subject": "", "reply_to_id": "absent"`,
		"arguments.attachments[0]": `"subject": "", "attachments": ["absent"]`,
		"arguments.attachments":    `"subject": "", "attachments": ["one", "two"]`,
	} {
		call := r.Use(domain.ToolMailSend, `{"to": ["ada@example.org"], "body": "", `+arguments+`}`)
		require.Equal(t, domain.CallFailed, call.Status, field)
		assert.Equal(t, field, call.Error.Field)
	}
}

func TestRepeatIsSpottedThroughSpellingAndSpacing(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	first := r.Draft("")
	for body, repeats := range map[string]bool{`It is\npaid. `: true, "It is not paid.": false} {
		call := r.Use(domain.ToolMailSend, `{"to": ["ADA@example.org"], "subject": "Re:  Invoice", "body": "`+body+`"}`)
		assert.Equal(t, repeats, slices.ContainsFunc(r.Proposal(call.ProposalID).Warnings, func(w domain.Warning) bool { return w.ProposalID == first }), body)
	}
}

func TestEditKeepsTheThreadAsTheOwnerSawIt(t *testing.T) {
	t.Parallel()
	r, fake := newGmailRig(t)
	r.Connect(fake.IssueRefreshToken())
	parent := fake.Deliver(brokertest.Incoming("question", "Is it paid?"), "")
	old := r.Proposal(r.DraftReply(parent.ID))
	fake.Deliver(brokertest.Incoming("later", "Never mind."), parent.ThreadID)
	draft := storetest.Must(r.Broker.Redraft(t.Context(), r.Run(), old, old.Arguments))(t)
	r.Change(func(tx *store.RunTx) error {
		candidate, err := r.Broker.Assure(t.Context(), tx, draft)
		assert.Equal(t, []string{parent.ID}, candidate.Action.Reply.Thread)
		return err
	})
}
