//go:build unix

package e2e

import (
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
)

var teamCourse = course{"team", openOffice, []lesson{
	{"docs/guides/teams.md#work-as-a-team", justPaste},
	{"docs/guides/teams.md#who-approves", func(u *terminal, text string) {
		u.save("rules.yaml", text)
		require.Contains(u.t, u.paste("countersign policy set rules.yaml\ncountersign policy show"), "manager")
		proposal := u.propose(u.external(), note("For two"))
		u.approve(proposal)
		require.Equal(u.t, domain.ProposalPending, u.proposal(proposal.ID).Status)
		u.join("ann", domain.RoleApprover).approve(proposal)
		u.outcome(proposal, domain.ProposalExecuted)
	}},
	{"docs/guides/records.md#audit", func(u *terminal, text string) {
		means(u, "KEY", u.publicKey())
		// The first line asks about this month.
		output := u.paste(strings.ReplaceAll(text, "2026-03", time.Now().Format("2006-01")))
		require.Contains(u.t, output, "For two")
		require.Contains(u.t, u.saved("approvals.csv"), "For two")
	}},
	{"docs/guides/teams.md#tenants", func(u *terminal, text string) {
		u.paste(text)
		require.Contains(u.t, u.paste("countersign tenant list"), "acme")
	}},
	{"docs/operate/backup.md#back-up", func(u *terminal, text string) {
		u.save("passphrase.txt", "correct horse battery")
		u.paste(text)
		require.Regexp(u.t, "^age-encryption.org/", u.saved("monday.age")[:30])
	}},
	{"docs/operate/backup.md#restore", func(u *terminal, text string) {
		u.stopServer()
		u.paste(text)
		u.paste("countersign serve")
		require.NotEmpty(u.t, must(u.api.ListRuns(u.t.Context(), domain.RunFilter{Restored: true}).All())(u.t))
	}},
}}
