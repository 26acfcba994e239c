package mail_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/connector"
	"github.com/countersign/countersign/internal/format/email"
	"github.com/countersign/countersign/internal/testing/mailserver"
	"github.com/countersign/countersign/internal/testing/storetest"
)

func (r *accountRig) matches(query string) []string {
	r.t.Helper()
	return found(r.t, r.Rig, fmt.Sprintf(`{"query": %q}`, query))
}

func TestEveryAccountFindsTheSameMail(t *testing.T) {
	onEachAccount(t, func(t *testing.T, r *accountRig) {
		fee := r.post("fee", fromAda, "What is the fee for May?")
		answer := r.post("fee", toAda, "It is $900.")
		invoice := r.post("invoice", "From: Bo <bo@example.net>\nTo: owner@example.org\n"+withFile, fileParts("a.pdf"))
		for query, want := range map[string][]string{
			"": {invoice, fee}, "in:sent": {answer}, "from:bo@example.net": {invoice}, r.anywhere + "to:ada@example.org": {answer}, r.anywhere + "subject:fee": {answer, fee},
			"may": {fee}, "subject:fee in:inbox": {fee}, "has:attachment": {invoice}, "zebra": nil,
		} {
			assert.Equal(t, want, r.matches(query), query)
		}
	})
}

func TestPagesGiveEachMailOnceThoughMoreArrives(t *testing.T) {
	onEachAccount(t, func(t *testing.T, r *accountRig) {
		var want, got []string
		for i := range 7 {
			want = append([]string{r.post(fmt.Sprint(i), fromAda, "Hello")}, want...)
		}
		for arguments := `{"limit": 3}`; arguments != ""; {
			page := list(t, r.Rig, domain.ToolMailSearch, arguments)
			for _, row := range page.Messages {
				got = append(got, row.ID)
			}
			r.post("late", fromAda, "Hello")
			if arguments = ""; page.NextCursor != "" {
				arguments = fmt.Sprintf(`{"limit": 3, "cursor": %q}`, page.NextCursor)
			}
		}
		assert.Equal(t, want, got)
	})
}

func TestReadingMarksNothingAsRead(t *testing.T) {
	onEachAccount(t, func(t *testing.T, r *accountRig) {
		id := r.post("invoice", fromAda+"\n"+withFile, "--b\n\nHere.\n--b\nContent-Disposition: attachment; filename=a.txt\n\nDue.\n--b--")
		require.Equal(t, []string{id}, r.matches("is:unread"))
		for tool, arguments := range map[domain.ToolName]string{domain.ToolMailRead: `{"id": %q, "attachment": "a.txt"}`, domain.ToolMailThread: `{"id": %q}`} {
			require.Equal(t, domain.CallDone, r.Use(tool, fmt.Sprintf(arguments, id)).Status)
		}
		r.propose(domain.ToolMailSend, `{"forward_id": %q, "to": ["bo@example.net"]}`, id)
		assert.Equal(t, []string{id}, r.matches("is:unread"))
	})
}

func TestLabelsChangeAndTheirUndoRestoresThem(t *testing.T) {
	onEachAccount(t, func(t *testing.T, r *accountRig) {
		id, other := r.post("fee", fromAda, "Hello"), r.post("lunch", fromAda, "Hello")
		done := r.carryOut(r.propose(domain.ToolMailLabel, `{"id": %q, "add": ["Clients"], "remove": ["UNREAD"], "archive": true}`, id))
		require.Equal(t, domain.ProposalExecuted, done.Status, done.Error)
		for query, want := range map[string][]string{"": {other}, "is:unread": {other}, "label:Clients": {id}, r.anywhere + "subject:fee": {id}} {
			assert.Equal(t, want, r.matches(query), query)
		}
		undone := r.carryOut(r.propose(done.Undo.Tool, "%s", done.Undo.Arguments))
		require.Equal(t, domain.ProposalExecuted, undone.Status, undone.Error)
		for query, want := range map[string][]string{"": {other, id}, "is:unread": {other, id}, "label:Clients": nil} {
			assert.Equal(t, want, r.matches(query), query)
		}
	})
}

func TestReplyJoinsItsThreadAndLeavesOneSentCopy(t *testing.T) {
	onEachAccount(t, func(t *testing.T, r *accountRig) {
		id := r.post("fee", fromAda, "What is the fee?")
		reply, raw := r.send(`{"reply_to_id": %q, "body": "It is $900."}`, id)
		assert.Equal(t, []string{"Ada <ada@example.org>"}, reply.To)
		assert.Equal(t, "Re: fee", reply.Subject)
		assert.Equal(t, "<m1@example.org>", email.Field(raw, "In-Reply-To"))
		assert.Len(t, r.matches("in:sent"), 1)
		thread := list(t, r.Rig, domain.ToolMailThread, fmt.Sprintf(`{"id": %q}`, id)).Messages
		require.Len(t, thread, 2)
		assert.Equal(t, "It is $900.", thread[1].Text)
		assert.True(t, thread[1].FromOwner)
		if r.user != nil {
			assert.Equal(t, `[\Answered]`, fmt.Sprint(r.user.Mails(mailserver.Inbox)[0].Flags))
		}
	})
}

func TestMailWhoseSendingARestoreForgotIsFoundInSent(t *testing.T) {
	onEachAccount(t, func(t *testing.T, r *accountRig) {
		inBackup := r.propose(domain.ToolMailSend, `{"to": ["ada@example.org"], "subject": "Fee", "body": "It is $900."}`)
		inBackup.Doubt = &domain.Doubt{Search: domain.SearchUnderWay}
		tool := storetest.Must(r.Broker.Catalog.Tool(domain.ToolMailSend))(t)
		find := func() *domain.Receipt {
			return storetest.Must(tool.Actor.(connector.Finder).Find(t.Context(), r.Caller.Owner, inBackup))(t)
		}
		assert.Nil(t, find())

		delivery := storetest.Must(tool.Actor.Prepare(t.Context(), r.Caller.Owner, inBackup.Terms))(t)
		storetest.Must(delivery.Open(t.Context()))(t)
		storetest.Must(delivery.Do(t.Context()))(t)
		if delivery.After != nil {
			require.NoError(t, delivery.After(t.Context()))
		}
		assert.NotNil(t, find())
	})
}

func TestReplyIsVoidOnceItsThreadHasGrown(t *testing.T) {
	onEachAccount(t, func(t *testing.T, r *accountRig) {
		reply := r.propose(domain.ToolMailSend, `{"reply_to_id": %q, "body": "It is $900."}`, r.post("fee", fromAda, "What is the fee?"))
		r.post("fee", fromAda, "Never mind.")
		assert.Equal(t, domain.ProposalVoid, r.carryOut(reply).Status)
		assert.Empty(t, r.left())
	})
}

func TestDraftIsSavedAndNeitherSentNorFound(t *testing.T) {
	onEachAccount(t, func(t *testing.T, r *accountRig) {
		id := r.post("fee", fromAda, "What is the fee?")
		done := r.carryOut(r.propose(domain.ToolMailDraft, `{"reply_to_id": %q, "body": "It is [amount]."}`, id))
		require.Equal(t, domain.ProposalExecuted, done.Status, done.Error)
		require.Len(t, r.drafts(), 1)
		draft := storetest.Must(email.Parse(r.drafts()[0]))(t)
		assert.Equal(t, []string{"Ada <ada@example.org>"}, draft.To)
		assert.Contains(t, partsOf(t, r.drafts()[0])[0], "It is [amount].\n\nOn Mon, 5 Jan 2026 at 10:01 UTC, Ada <ada@example.org> wrote:\n> What is the fee?")
		assert.Empty(t, r.left())
		rows := list(t, r.Rig, domain.ToolMailSearch, `{"query": "subject:fee in:inbox"}`).Messages
		require.Len(t, rows, 1)
		assert.Equal(t, "drafted", rows[0].Reply)
		assert.False(t, *rows[0].LastFromOwner)

		var saved struct {
			ID string `json:"draft_id"`
		}
		require.NoError(t, json.Unmarshal(done.Receipt.Result, &saved))
		removal := storetest.Must(r.Broker.Catalog.Tool(domain.ToolMailDraftRemove))(t)
		terms := domain.Terms{Action: domain.Action{Target: done.Target, Arguments: fmt.Appendf(nil, `{"id": %q}`, saved.ID)}}
		storetest.Must(storetest.Must(removal.Actor.Prepare(t.Context(), r.Caller.Owner, terms))(t).Do(t.Context()))(t)
		assert.Empty(t, r.drafts())
		_, err := removal.Actor.Prepare(t.Context(), r.Caller.Owner, terms)
		assert.Equal(t, domain.CodeWorldChanged, domain.CodeOf(err))
	})
}

func TestRenumberedFolderLosesNoApprovalAndChangesNoOtherMail(t *testing.T) {
	t.Parallel()
	r := onIMAP(t)
	first, second := r.post("fee", fromAda, "What is the fee?"), r.post("lunch", fromAda, "Lunch?")
	label, reply := r.propose(domain.ToolMailLabel, `{"id": %q, "add": ["STARRED"]}`, first), r.propose(domain.ToolMailSend, `{"reply_to_id": %q, "body": "Yes."}`, second)
	r.user.Renumber(mailserver.Inbox)
	assert.Equal(t, domain.ProposalExecuted, r.carryOut(label).Status)
	assert.Equal(t, domain.ProposalExecuted, r.carryOut(reply).Status)
	flags := map[string]string{}
	for _, mail := range r.user.Mails(mailserver.Inbox) {
		flags[email.Field(mail.Raw, "Subject")] = fmt.Sprint(mail.Flags)
	}
	assert.Equal(t, map[string]string{"fee": `[\Flagged]`, "lunch": `[\Answered]`}, flags)
}

func TestChangedPasswordLosesNoApproval(t *testing.T) {
	t.Parallel()
	r := onIMAP(t)
	reply := r.propose(domain.ToolMailSend, `{"reply_to_id": %q, "body": "Yes."}`, r.post("lunch", fromAda, "Lunch?"))
	r.user.ChangePassword()
	assert.Equal(t, domain.ProposalApproved, r.carryOut(reply).Status)
	assert.Equal(t, domain.WaitConnection, r.Run().Reason)
	r.connectIMAP()
	assert.Equal(t, domain.ProposalExecuted, r.relay(reply).Status)
	assert.Len(t, r.left(), 1)
}
