//go:build unix

package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/demo"
	"github.com/countersign/countersign/internal/testing/fakemodel"
)

// replier answers the sample mail about an invoice, whatever it is asked.
var replier = fakemodel.Turns(
	fakemodel.Calls(fakemodel.Use(domain.ToolMailRead, fields{"id": "invoice-question"})),
	sends(demo.Draft("invoice-question")),
	says("Ada has her answer."))

// openOffice starts a server with the sample mail, a model, and the examples' refund.
func openOffice(t *testing.T) *terminal {
	u := openTerminal(t, planSite(t, setup{env: []string{"MODEL_KEY=" + fakemodel.Key}}))
	u.save("countersign.yaml", shopTools(t)+fmt.Sprintf(
		"models: [{model: fake, base_url: %q, api_key_env: MODEL_KEY, region: eu, price: {input: 1, output: 1}}]\n", fakemodel.New(t, replier).URL))
	u.save("notes.md", "The invoice was paid.")
	u.paste("countersign serve")
	require.NoError(t, demo.Deliver(filepath.Join(u.dir, "mailbox", "inbox")))
	return u
}

// sending requires that so many mails leave while a block runs, and returns what it printed.
func (u *terminal) sending(mails int, text string) string {
	u.t.Helper()
	before, output := len(u.sent()), u.paste(text)
	require.Len(u.t, u.sent(), before+mails, output)
	return output
}

// newest returns the id of the first record in a list.
func (u *terminal) newest(list string) string {
	return strings.TrimSpace(u.paste("countersign " + list + " --json | jq -er '.items[0].id'"))
}

// ended returns a run that has sent one mail.
func (u *terminal) ended() domain.Run {
	proposal := u.propose(u.external(), note("Lunch"))
	u.approve(proposal)
	u.outcome(proposal, domain.ProposalExecuted)
	return must(u.api.CancelRun(u.t.Context(), proposal.RunID))(u.t)
}

// waiting returns the pending proposal of a tool, once there is one.
func (u *terminal) waiting(tool domain.ToolName) domain.Proposal {
	var found []domain.Proposal
	require.Eventually(u.t, func() bool {
		found, _ = u.api.ListProposals(u.t.Context(), domain.ProposalFilter{Status: domain.ProposalPending, Tool: tool}).All()
		return len(found) > 0
	}, patience, patience/1000)
	return found[0]
}

var ownersCourse = course{"owner", openOffice, []lesson{
	{"docs/guides/your-agent.md#over-http", func(u *terminal, text string) {
		require.Contains(u.t, u.sending(1, text), `"status":"completed"`)
	}},
	{"docs/guides/tasks.md#start-one", func(u *terminal, text string) { require.Contains(u.t, u.sending(1, text), "Ada has her answer") }},
	{"docs/guides/tasks.md#say-what-counts-as-done", func(u *terminal, text string) { u.sending(1, text) }},
	{"docs/guides/memory-and-profiles.md#profiles", func(u *terminal, text string) {
		u.samples["RUN"] = func() string { return u.newest("list") }
		u.samples["PROPOSAL"] = func() string { return string(u.waiting(domain.ToolProfilePropose).ID) }
		u.sending(1, text)
		require.Contains(u.t, u.paste("countersign profile show billing"), "Never promise a refund")
	}},
	{"docs/guides/memory-and-profiles.md#profiles/2", func(u *terminal, text string) {
		u.save("billing.yaml", text)
		u.paste("countersign profile save billing --from billing.yaml --yes")
		run := u.begin(domain.RunRequest{Driver: domain.DriverExternal, Profile: "billing"})
		require.Equal(u.t, "true", u.scriptResult(u.script(run, "result = with_tax(100) == 120")))
	}},
	{"docs/guides/routines.md#repeat-a-task-on-a-schedule", func(u *terminal, text string) {
		means(u, "RUN", u.ended().ID)
		u.samples["ROUTINE"] = func() string { return u.newest("routine list") }
		require.Regexp(u.t, `(?s)Weekdays at 7:30 \(Europe/Paris\).*\$0.5.*\(paused\).*\(active\).*\(revoked\)`, u.paste(text))
	}},
	{"docs/guides/memory-and-profiles.md#memory", func(u *terminal, text string) {
		u.samples["MEMORY"] = func() string { return u.newest("memory list") }
		require.Regexp(u.t, `(?s)Cheers.*Cheers.*Thanks`, u.paste(text))
		require.Empty(u.t, u.memories("Thanks"))
	}},
	{"docs/guides/govern.md#any-other-language", func(u *terminal, text string) {
		var refund domain.Proposal
		u.meanwhile["--wait"] = func() {
			refund = u.waiting("refund")
			u.approve(refund)
		}
		u.samples["PROPOSAL"] = func() string { return string(refund.ID) }
		u.paste(text)
		u.outcome(refund, domain.ProposalExecuted)
	}},
	{"docs/guides/records.md#erase", func(u *terminal, text string) {
		previewed, erased := u.ended(), u.ended()
		means(u, "RUN", previewed.ID)
		means(u, "WORK_ITEM", erased.WorkItemID)
		u.paste(text)
		u.event(erased, domain.EventRunErased)
	}},
	{"docs/guides/your-agent.md#bring-your-own-agent", func(u *terminal, text string) {
		token := strings.TrimSpace(u.paste("{ " + strings.TrimSpace(text) + "; } 2>/dev/null | tail -1"))
		require.Contains(u.t, u.as(token).inboxText(), "invoice-question")
	}},
	{"docs/guides/your-agent.md#while-you-decide", hasFieldsOf("api/mcpreply.go")},
	{"docs/guides/mail-merge.md#the-script-language", tryMailMerge},
	{"docs/guides/grants.md#conditions", tryFetchCondition},
	{"docs/guides/grants.md#approve-in-advance-with-grants", func(u *terminal, text string) {
		require.Contains(u.t, u.paste(text), "Replies to client@example.org")
	}},
	{"docs/guides/grants.md#what-the-writer-has-read", func(u *terminal, text string) {
		u.paste(text)
		require.Len(u.t, must(u.api.ListGrants(u.t.Context(), domain.GrantFilter{Tool: domain.ToolMailSend}).All())(u.t), 2)
	}},
}}

func (u *terminal) publicKey() string {
	return fmt.Sprint(must(u.api.GetServer(u.t.Context()))(u.t).PublicKey)
}
