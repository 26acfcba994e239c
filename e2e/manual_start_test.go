//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/runstate"
	"github.com/countersign/countersign/internal/demo"
	"github.com/countersign/countersign/internal/testing/fakegmail"
	"github.com/countersign/countersign/internal/testing/fakemodel"
	"github.com/countersign/countersign/internal/testing/storetest"
	"github.com/countersign/countersign/internal/testing/temporaltest"
)

// openEmpty has no server, and a fake in place of each provider.
func openEmpty(t *testing.T) *terminal {
	return openTerminal(t, planSite(t, setup{env: []string{
		"OPENAI_BASE_URL=" + fakemodel.New(t, replier).URL, "ANTHROPIC_BASE_URL=" + fakemodel.NewAnthropic(t, replier).URL}}))
}

// built leaves out the lines that fetch, build and test the program, as TestMain and CI do, and puts the binary in place of go run.
func built(text string) string {
	text = regexp.MustCompile(`(?m)^(git clone|go install|go test) .*\n`).ReplaceAllString(text, "")
	return strings.ReplaceAll(text, "go run ./cmd/countersign", "countersign")
}

var startingCourse = course{"starting", openEmpty, []lesson{
	{"README.md#countersign", tryDemo},
	{"docs/guides/models.md#choose-models", func(u *terminal, text string) {
		means(u, "…", fakemodel.Key)
		u.paste(text)
		require.NoError(u.t, demo.Deliver(filepath.Join(u.dir, "mailbox", "inbox")))
		u.sending(1, `countersign run "Reply to the invoice question"`)
	}},
	{"docs/guides/mail-merge.md#run-a-mail-merge", tryMergeCommand},
	{"docs/guides/webhooks.md#set-up/2", tryWebhooks},
	{"docs/guides/webhooks.md#receive-them-yourself", func(u *terminal, text string) {
		var message struct {
			Type, Timestamp, Text string
			Data                  runstate.WebhookBatch
		}
		decoder := json.NewDecoder(strings.NewReader(text))
		decoder.DisallowUnknownFields()
		require.NoError(u.t, decoder.Decode(&message))
	}},
	{"docs/guides/govern.md#go", isAGoExample},
}}

func tryMergeCommand(u *terminal, text string) {
	merger := fakemodel.New(u.t, fakemodel.Turns(fakemodel.Calls(fakemodel.Use(domain.ToolRunScript, source{mailMerge})), says("The drafts wait."), says("Done.")))
	u.paste("OPENAI_BASE_URL=" + merger.URL + " OPENAI_API_KEY=" + fakemodel.Key + " countersign serve --model merger")
	u.save("guests.csv", *guestList(5).Text)
	table := u.sending(5, `echo all | `+text)
	require.NotContains(u.t, table, "WARNING")
	for row := range 5 {
		require.Contains(u.t, table, fmt.Sprintf("%d  “Your seat” to guest%d@", row+1, row))
	}
	u.stopServer()
}

func tryWebhooks(u *terminal, text string) {
	posts := make(chan string, 10)
	phone := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		posts <- r.URL.Path
	}))
	defer phone.Close()
	u.save("countersign.yaml", strings.ReplaceAll(manualBlocks(u.t)["docs/guides/webhooks.md#set-up"].Text, "https://ntfy.example.org", phone.URL))
	u.paste(text)
	require.NotEmpty(u.t, posts)
	u.stopServer()
}

var gmailCourse = course{"gmail", func(t *testing.T) *terminal {
	u := openTerminal(t, planSite(t, setup{gmail: true}))
	u.save("countersign.yaml", u.config)
	u.paste("countersign serve")
	return u
}, []lesson{
	{"docs/guides/mailbox.md#gmail/2", func(u *terminal, text string) {
		u.meanwhile["gmail"] = func() {
			_, redirect := browse(u.t, u.shell.expect(`\n(`+regexp.QuoteMeta(u.gmail.AuthURL)+`\S+)\n`))
			browse(u.t, redirect)
		}
		require.Contains(u.t, u.paste(text), "Gmail is connected as")
	}},
	{"docs/guides/troubleshooting.md#an-outcome-is-unknown", func(u *terminal, text string) {
		u.gmail.ScriptSends(fakegmail.Drop())
		proposal := u.propose(u.external(), note("Lunch"))
		u.approve(proposal)
		means(u, "PROPOSAL", u.outcome(proposal, domain.ProposalUnknown).ID)
		u.paste(text)
		u.outcome(proposal, domain.ProposalExecuted)
	}},
}}

var grownCourse = course{"grown", func(t *testing.T) *terminal { return openTerminal(t, planSite(t, setup{})) }, []lesson{
	{"docs/operate/server.md#many-processes", func(u *terminal, text string) {
		u.paste(strings.NewReplacer("postgres://…", "'"+storetest.PostgresURL(u.t)+"'", "temporal.example.org:7233", temporaltest.New(u.t).Address).Replace(text))
		u.ended()
		require.Len(u.t, u.sent(), 1)
	}},
}}
