package imap

import (
	"context"
	"strings"
	"testing"
	"time"

	goimap "github.com/emersion/go-imap/v2"
	"github.com/emersion/go-imap/v2/imapclient"
	"github.com/emersion/go-smtp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/format/email"
	"github.com/countersign/countersign/internal/testing/mailserver"
	"github.com/countersign/countersign/internal/testing/storetest"
)

const outgoingBody = "\r\n.\r\n..Dots\r\nBcc: in the text\r\n"

func outgoing(marker string) []byte {
	return []byte("From: Ada <ada@example.org>\r\nTo: Bo <bo@example.org>\r\nCc: cy@example.org, BO@example.org\r\nBcc: di@example.org,\r\n ed@example.org\r\n" +
		"Message-ID: <" + marker + "@example.org>\r\n" + email.MarkerHeader + ": " + marker + "\r\n" + outgoingBody)
}

func newSender(t *testing.T, options mailserver.Options) (*mailserver.Server, *mailserver.User, *Account) {
	t.Helper()
	server := mailserver.Start(t, options)
	user := server.AddUser("ada@example.org")
	return server, user, New(settingsOf(server, user), Options{})
}

func prepared(t *testing.T, account *Account, raw []byte) email.Submission {
	t.Helper()
	submission := storetest.Must(account.PrepareSend(t.Context(), raw, ""))(t)
	if submission.Release != nil {
		t.Cleanup(submission.Release)
	}
	return submission
}

func smtpReply(code, subject, detail int, text string) error {
	return &smtp.SMTPError{Code: code, EnhancedCode: smtp.EnhancedCode{code / 100, subject, detail}, Message: text}
}

func TestAMailGoesToEveryoneOnceAndHidesItsBcc(t *testing.T) {
	t.Parallel()
	server, user, _ := newSender(t, mailserver.Options{})
	for i, through := range []Server{{mailserver.Name, server.Submission, StartTLS}, {mailserver.Name, server.Submissions, TLS}} {
		settings := settingsOf(server, user)
		settings.SMTP = through
		_, err := New(settings, Options{Dial: server.Dial}).PrepareSend(t.Context(), outgoing("a"), "")
		require.ErrorContains(t, err, "cannot be trusted")
		require.Equal(t, domain.CodeUnavailable, domain.CodeOf(err))

		account := New(settings, Options{Dial: server.Dial, Roots: server.Roots})
		prepared(t, account, outgoing("abandoned")).Release()
		submission := prepared(t, account, outgoing("a"))
		require.Len(t, server.Sink.Received(), i, "preparing sends nothing")
		assert.Equal(t, email.Sent{ID: "<a@example.org>"}, storetest.Must(submission.Send(t.Context()))(t))

		left := server.Sink.Received()[i]
		assert.Equal(t, "ada@example.org", left.From)
		assert.Equal(t, []string{"bo@example.org", "cy@example.org", "di@example.org", "ed@example.org"}, left.To)
		assert.NotRegexp(t, `di@|ed@`, string(left.Raw))
		assert.True(t, strings.HasSuffix(string(left.Raw), "\r\n"+outgoingBody), "%q", left.Raw)
	}
}

func TestEveryAnswerToARecipient(t *testing.T) {
	t.Parallel()
	server, _, account := newSender(t, mailserver.Options{})
	refuse := func(which string, reply error) {
		server.Sink.Follow(mailserver.Rules{Recipient: func(address string) error {
			if strings.Contains(address, which) {
				return reply
			}
			return nil
		}})
	}

	refuse("cy@", smtpReply(450, 2, 0, "Greylisted"))
	_, err := account.PrepareSend(t.Context(), outgoing("a"), "")
	assert.Equal(t, domain.CodeUnavailable, domain.CodeOf(err), "the whole mail waits: %v", err)

	for which, reply := range map[string]error{"@": smtpReply(550, 1, 1, "No such user"), "di@": smtpReply(452, 5, 3, "Too many recipients")} {
		refuse(which, reply)
		_, err = prepared(t, account, outgoing("a")).Send(t.Context())
		assert.Equal(t, domain.CodeRefused, domain.CodeOf(err), "%v", err)
	}
	require.Empty(t, server.Sink.Received())

	refuse("cy@", smtpReply(550, 1, 1, "No such user"))
	submission := prepared(t, account, outgoing("a"))
	assert.Equal(t, []domain.RefusedRecipient{{Address: "cy@example.org", Reason: "550 5.1.1 <cy@example.org> No such user"}}, submission.Refused)
	storetest.Must(submission.Send(t.Context()))(t)
	assert.Equal(t, []string{"bo@example.org", "di@example.org", "ed@example.org"}, server.Sink.Received()[0].To)
}

func TestOnlyAClearRefusalOfTheDataProvesThatNothingLeft(t *testing.T) {
	t.Parallel()
	server, user, account := newSender(t, mailserver.Options{})
	for reply, code := range map[error]domain.Code{
		smtpReply(554, 7, 1, "Spam"):           domain.CodeRefused,
		smtpReply(451, 3, 0, "Disk trouble"):   domain.CodeUnavailable,
		smtpReply(451, 4, 2, "Relay was lost"): domain.CodeOutcomeUnknown,
	} {
		server.Sink.Follow(mailserver.Rules{Data: func(mailserver.Received) error { return reply }})
		_, err := prepared(t, account, outgoing("a")).Send(t.Context())
		assert.Equal(t, code, domain.CodeOf(err), "%v", err)
	}

	ctx, giveUp := context.WithCancel(t.Context())
	defer giveUp()
	server.Sink.Follow(mailserver.Rules{Accepted: func(mailserver.Received) { giveUp(); <-t.Context().Done() }})
	_, err := prepared(t, account, outgoing("silent")).Send(ctx)
	assert.Equal(t, domain.CodeOutcomeUnknown, domain.CodeOf(err), "%v", err)
	_, err = prepared(t, account, outgoing("late")).Send(ctx)
	assert.Equal(t, domain.CodeUnavailable, domain.CodeOf(err), "a sender whose time has gone sends nothing: %v", err)

	submission := prepared(t, account, outgoing("cut off"))
	user.ChangePassword()
	_, err = submission.Send(t.Context())
	assert.Equal(t, domain.CodeUnavailable, domain.CodeOf(err), "%v", err)
	_, err = account.PrepareSend(t.Context(), outgoing("a"), "")
	assert.Equal(t, domain.CodeConnectionNeeded, domain.CodeOf(err), "%v", err)
	assert.Len(t, server.Sink.Received(), 1)
}

func TestAMailThatIsTooLargeIsRefusedBeforeItIsWritten(t *testing.T) {
	t.Parallel()
	server, _, account := newSender(t, mailserver.Options{Config: "submission_max_mail_size = 100k"})
	_, err := prepared(t, account, append(outgoing("a"), strings.Repeat("A line.\r\n", 20_000)...)).Send(t.Context())
	assert.Equal(t, domain.CodeRefused, domain.CodeOf(err))
	require.ErrorContains(t, err, "takes at most")
	assert.Empty(t, server.Sink.Received())
}

func TestSentKeepsOneCopyWhenTwoWorkersFileAtOnce(t *testing.T) {
	t.Parallel()
	server, user, slow := newSender(t, mailserver.Options{})
	other := New(settingsOf(server, user), Options{})
	// Raw is called between the look that finds no copy and the filing.
	require.NoError(t, slow.FileSent(t.Context(), email.Filing{Marker: "abc", Raw: func() ([]byte, error) {
		return outgoing("abc"), other.FileSent(t.Context(), email.Filing{Marker: "abc", Raw: func() ([]byte, error) { return outgoing("abc"), nil }})
	}}))
	assert.Len(t, user.Mails(mailserver.Sent), 1)
}

func TestSentKeepsOneCopyAndOursIsNoProof(t *testing.T) {
	t.Parallel()
	for name, capabilities := range map[string]string{"usual": "", "no extensions": "IMAP4rev1"} {
		_, user, account := newSender(t, mailserver.Options{Capabilities: capabilities})
		file := func() {
			require.NoError(t, account.FileSent(t.Context(), email.Filing{Marker: "abc", Since: time.Now(), Raw: func() ([]byte, error) { return outgoing("abc"), nil }}))
		}
		found := func() bool {
			_, found, err := account.FindSent(t.Context(), email.Sought{Marker: "abc", Since: time.Now()})
			require.NoError(t, err)
			return found
		}
		kept := func() (raws []string) {
			for _, stored := range user.Mails(mailserver.Sent) {
				if len(stored.Flags) == 0 || stored.Flags[0] != goimap.FlagDeleted {
					raws = append(raws, string(stored.Raw))
				}
			}
			return raws
		}
		user.Put(mailserver.Inbox, outgoing("abc")) // Anyone who got the mail could send this.
		user.Put(mailserver.Sent, outgoing("abcd"))
		user.Put(mailserver.Sent, outgoing("flagged by the owner"), goimap.FlagDeleted)

		file()
		file()
		assert.Equal(t, []string{string(outgoing("abcd")), copyHeader + ": 1\r\n" + string(outgoing("abc"))}, kept(), name)
		assert.False(t, found(), name)

		user.Put(mailserver.Sent, outgoing("abc")) // The server files its own, late.
		assert.True(t, found(), name)
		file()
		assert.Equal(t, []string{string(outgoing("abcd")), string(outgoing("abc"))}, kept(), name)
		assert.Equal(t, outgoing("flagged by the owner"), user.Mails(mailserver.Sent)[1].Raw, name)

		user.Do(mailserver.Sent, func(client *imapclient.Client) error {
			return client.Store(goimap.UIDSet{{Start: 1}}, &goimap.StoreFlags{Op: goimap.StoreFlagsAdd, Flags: []goimap.Flag{goimap.FlagDeleted}}, nil).Close()
		})
		account.settings.SMTP.Host = "smtp.gmail.com" // Filing does not connect to it.
		file()
		assert.Empty(t, kept(), "a server that is known to file its own gets none of ours")
	}
}
