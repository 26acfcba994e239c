package web_test

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/store"
	"github.com/countersign/countersign/internal/testing/servertest"
	"github.com/countersign/countersign/internal/testing/usertest"
)

const mailWithFile = "From: ada@example.org\r\nTo: " + domain.LocalAddress + "\r\nSubject: Scan\r\nMessage-ID: <scan@example.org>\r\nMIME-Version: 1.0\r\n" +
	"Content-Type: multipart/mixed; boundary=b\r\n\r\n--b\r\nContent-Type: text/plain\r\n\r\nHere it is.\r\n" +
	"--b\r\nContent-Type: text/plain\r\nContent-Disposition: attachment; filename=scan.txt\r\n\r\nScanned.\r\n--b--\r\n"

func mailGrantForm(kind domain.GrantKind, attachments domain.GrantAttachments) url.Values {
	return url.Values{"key": {"k"}, "tool": {"mail_send"}, "to": {"Ada <ada@example.org>"}, "kind": {string(kind)}, "attachments": {string(attachments)},
		"scope": {"standing:"}, "until": {time.Now().AddDate(0, 0, 3).Format(time.DateOnly)}}
}

// giveGrant previews a form, and saves what was previewed.
func giveGrant(s *servertest.Server, form url.Values) {
	s.T.Helper()
	session := s.Session(s.Token)
	previewed := regexp.MustCompile(`name="previewed" value="(\w+)"`).FindStringSubmatch(s.Visit("POST /grants/new", form, session).Body)
	require.NotNil(s.T, previewed)
	form.Set("previewed", previewed[1])
	require.Equal(s.T, http.StatusSeeOther, s.Visit("POST /grants/new", form, session).Status)
}

func TestAGrantFromTheControlsCoversWhatItsWordsSay(t *testing.T) {
	t.Parallel()
	calls := map[string]map[string]any{
		"reply":           {"reply_to_id": "plain"},
		"new":             {},
		"false reply":     {"reply_to_id": ""},
		"forward":         {"forward_id": "plain"},
		"forwarded file":  {"forward_id": "scan"},
		"document":        {"reply_to_id": "scan", "attachments": []string{"prices.txt"}},
		"file of a mail":  {"mail_attachments": []fields{{"id": "scan", "name": "scan.txt"}}},
		"written":         {"attachments": []string{"report.txt"}},
		"copy to someone": {"bcc": []string{domain.LocalAddress}},
	}
	for _, tc := range []struct {
		kind        domain.GrantKind
		attachments domain.GrantAttachments
		written     string
		covered     []string
	}{
		{domain.GrantReplies, domain.AttachNone, "", []string{"reply"}},
		{domain.GrantNoForwards, domain.AttachNone, "", []string{"reply", "new", "false reply"}},
		{domain.GrantAnyKind, domain.AttachNone, "", []string{"reply", "new", "false reply", "forward"}},
		{domain.GrantNoForwards, domain.AttachDocuments, "", []string{"reply", "new", "false reply", "document"}},
		{domain.GrantAnyKind, domain.AttachAny, "report.txt", []string{"reply", "new", "false reply", "forward", "forwarded file", "document", "file of a mail", "written"}},
	} {
		t.Run(fmt.Sprint(tc.kind, "/", tc.attachments), func(t *testing.T) {
			t.Parallel()
			s := servertest.New(t, servertest.Setup{})
			s.Receive("plain", usertest.Letter("ada", "Lunch", "Shall we?"))
			s.Receive("scan", []byte(mailWithFile))
			form := mailGrantForm(tc.kind, tc.attachments)
			form.Set("written", tc.written)
			form.Set("may_disclose", "yes") // So that only the condition decides.
			giveGrant(s, form)
			item := s.WorkItem(domain.DocumentUpload{Name: "prices.txt", Text: new("Prices.")})
			run := s.Begin(domain.RunRequest{WorkItemID: item.ID, Driver: domain.DriverExternal})
			s.Submit(run, usertest.Use(domain.ToolFileWrite, fields{"name": "report.txt", "text": "All is well."}))
			var covered []string
			for name, more := range calls {
				arguments := map[string]any{"to": []string{"ada@example.org"}, "subject": name, "body": "Hello."}
				maps.Copy(arguments, more)
				call := s.Submit(run, usertest.Use(domain.ToolMailSend, arguments))
				require.NotEmpty(t, call.ProposalID, "%s: %v", name, call.Error)
				if s.Proposal(call.ProposalID).GrantID != "" {
					covered = append(covered, name)
				}
			}
			assert.ElementsMatch(t, tc.covered, covered)
		})
	}
}

func TestTheGrantFormRefusesWhatItCouldOnlyGuessAt(t *testing.T) {
	t.Parallel()
	s := servertest.New(t, servertest.Setup{})
	session := s.Session(s.Token)
	for _, tc := range []struct{ field, typed, blamed string }{
		{"to", "", "to"}, {"to", "Ada", "to"}, {"until", "2020-01-01", "until"}, {"until", "", "until"}, {"value.subject", "Invoice", "value.subject"},
		{"test.body", "is", "value.body"}, {"attachments", "documents", "attachments"}, {"written", "report.csv", "written"}, {"kind", "all", "kind"},
		{"condition", "size(", "condition"},
	} {
		form := mailGrantForm(domain.GrantAnyKind, domain.AttachNone)
		form.Set(tc.field, tc.typed)
		reply := s.Visit("POST /grants/new", form, session)
		assert.Equal(t, http.StatusUnprocessableEntity, reply.Status, tc)
		assert.True(t, regexp.MustCompile(`name="`+tc.blamed+`"[^>]*aria-invalid="true"`).MatchString(reply.Body), tc)
	}
}

func TestAGrantSaysWhyItEnded(t *testing.T) {
	t.Parallel()
	s, ctx := servertest.New(t, servertest.Setup{}), t.Context()
	give := func(change func(*domain.GrantRequest)) domain.GrantID {
		request := usertest.GrantFor(domain.ToolMailSend, `recipients == ["ada@example.org"]`)
		change(&request)
		return must(s.API.CreateGrant(ctx, request))(t).ID
	}
	usedUp := give(func(r *domain.GrantRequest) { r.MaxUses = 1 })
	s.Submit(s.External(), usertest.Use(domain.ToolMailSend, usertest.Note("Once"))) // The grant may have sent it already, so it need not be pending.
	run, token := s.External(), s.WithToken(domain.TokenAgent).Self().ID
	ofRun := give(func(r *domain.GrantRequest) { r.Scope, r.RunID = domain.ScopeRun, run.ID })
	must(s.API.CancelRun(ctx, run.ID))(t)
	s.Await(run, domain.RunCancelled, "")
	revoked := give(func(r *domain.GrantRequest) { r.Holder = domain.Holder(token) })
	must(s.API.RevokeGrant(ctx, revoked))(t)
	held := give(func(r *domain.GrantRequest) { r.Holder = domain.Holder(token) })
	must(s.API.RevokeToken(ctx, token))(t)
	brief := give(func(r *domain.GrantRequest) { r.ExpiresIn = domain.Duration(time.Nanosecond) })
	active := give(func(*domain.GrantRequest) {})
	olga := s.Join("olga", domain.RoleOwner)
	hers := must(olga.API.CreateGrant(ctx, usertest.GrantFor(domain.ToolMailSend, "true")))(t).ID
	s.Reassign("olga", domain.RoleApprover)
	s.Reassign("olga", domain.RoleOwner)
	assert.Equal(t, domain.EndRoleLost, must(olga.API.GetGrant(ctx, hers))(t).EndedBecause)

	session := s.Session(s.Token)
	for id, want := range map[domain.GrantID]string{usedUp: "as often as it allowed", ofRun: "Its run ended", revoked: "owner revoked it", held: "revoked the agent token", brief: "Its time ran out"} {
		assert.Contains(t, regexp.MustCompile(`id="ended".*?</p>`).FindString(s.Visit("GET /grants/"+string(id), nil, session).Body), want)
	}
	assert.Empty(t, must(s.API.GetGrant(ctx, active))(t).EndedBecause)

	counted := give(func(r *domain.GrantRequest) { r.MaxUses = 5 })
	require.NoError(t, s.Place.Open(t).Update(ctx, func(tx *store.Tx) error {
		_, err := tx.Restore(ctx, "in a test")
		return err
	}))
	assert.Equal(t, domain.EndRestored, must(s.API.GetGrant(ctx, counted))(t).EndedBecause)
	assert.Contains(t, s.Visit("GET /grants/"+string(counted), nil, s.Session(s.Token)).Body, "nobody knows how much of its limit is left")
}
