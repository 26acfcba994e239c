//go:build unix

package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/testing/fakemodel"
	"github.com/countersign/countersign/internal/testing/mailserver"
)

// openNewcomer has no server yet, but a model and a mail provider to give it.
func openNewcomer(t *testing.T) *terminal {
	s := planSite(t, setup{})
	hello := domain.Mail{To: []string{"you@example.org"}, Subject: "Hello", Body: "Countersign is set up."}
	s.model, s.mail = fakemodel.New(t, fakemodel.Turns(sends(hello), says("It is sent."))), mailserver.Start(t, mailserver.Options{})
	return openTerminal(t, s)
}

// tutorialCourse goes through the pages under docs/start in one terminal, from an empty home to a mail over SMTP and a refund.
var tutorialCourse = course{"tutorial", openNewcomer, []lesson{
	{"docs/start/install.md#install", func(u *terminal, text string) { require.Contains(u.t, u.paste(built(text)), "countersign ") }},
	{"docs/start/install.md#run-the-demo", tryDemo},

	{"docs/start/first-mail.md#start-the-server", func(u *terminal, text string) {
		u.paste(text)
		// The reader gives these two in the browser, as the test of the set-up guide does.
		u.user().AddModel(u.model, fakemodel.Name)
		must(u.api.Connect(u.t.Context(), domain.ProviderIMAP, u.mail.AddUser("you@example.org").Connection()))(u.t)
	}},
	{"docs/start/first-mail.md#ask-for-a-mail", func(u *terminal, text string) {
		require.NotContains(u.t, u.sending(1, text), "WARNING")
		require.Equal(u.t, []string{"you@example.org"}, u.mail.Sink.Received()[0].To)
	}},
	{"docs/start/first-mail.md#leave-and-come-back", func(u *terminal, text string) {
		require.Regexp(u.t, `(?s)Nothing waits.*completed`, u.paste(text))
	}},
	{"docs/start/first-mail.md#check-the-record", func(u *terminal, text string) {
		means(u, "RUN", u.newest("list")[:len("run_5k2")])
		require.Regexp(u.t, `(?s)Countersign is set up.*approved by`, u.paste(text))
	}},
	{"docs/start/first-mail.md#if-something-does-not-work", func(u *terminal, text string) {
		require.Contains(u.t, u.paste(text), "you@example.org")
	}},

	{"docs/start/first-function.md#declare-the-tool", func(u *terminal, text string) { u.save(".countersign/countersign.yaml", text) }},
	{"docs/start/first-function.md#declare-the-tool/2", justPaste},
	{"docs/start/first-function.md#give-your-program-a-token", justPaste},
	{"docs/start/first-function.md#write-the-function", func(u *terminal, text string) {
		u.save("refund.py", strings.ReplaceAll(text, "127.0.0.1:7420", u.address))
	}},
	{"docs/start/first-function.md#call-it", func(u *terminal, text string) {
		u.meanwhile["refund.py"] = func() { u.approve(u.waiting("refund")) }
		require.Contains(u.t, u.paste(text), manualBlocks(u.t)["docs/start/first-function.md#call-it/2"].Text)
	}},
	{"docs/start/first-function.md#call-it-again", func(u *terminal, text string) {
		require.Contains(u.t, u.paste(text), "done")
		// These are the variations that the page goes on to suggest.
		call := "SHOP_TOKEN=$token python3 refund.py "
		require.Contains(u.t, u.paste("! "+call+"1042 600"), "Refused")
		u.meanwhile["1043"] = func() {
			must(u.api.RejectProposal(u.t.Context(), u.waiting("refund").ID, domain.RejectRequest{Reason: "It was delivered."}))(u.t)
		}
		require.Regexp(u.t, "denied .*It was delivered", u.paste(call+"1043 500"))
		require.Equal(u.t, "1042 500\n", u.saved("refunds.txt"))
	}},
}}

func justPaste(u *terminal, text string) { u.paste(text) }

func tryDemo(u *terminal, text string) { require.Contains(u.t, u.paste(built(text)), "approved by") }
