package e2e

import (
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
)

// manualsMerge is the first script in docs/guides/mail-merge.md.
func manualsMerge(b *testing.B) string {
	_, rest, _ := strings.Cut(string(must(os.ReadFile("../docs/guides/mail-merge.md"))(b)), "```starlark\n")
	script, _, _ := strings.Cut(rest, "```")
	return script
}

// BenchmarkMerge sends 5,000 mails to the local mailbox with the manual's script, through one default server.
// The owner approves each table, and raises the budget as the pause suggests. The CPU is the server's, with its scripts'.
func BenchmarkMerge(b *testing.B) {
	const rows, thousand = 5000, 1000
	for b.Loop() {
		s, ctx := newSite(b, setup{}), b.Context()
		run := s.begin(domain.RunRequest{WorkItemID: s.workItem(guestList(rows)).ID, Driver: domain.DriverExternal})
		call := s.script(run, manualsMerge(b))
		cpuAt, approved, pauses := map[int]time.Duration{0: s.serverCPU()}, 0, 0
		for ; ; time.Sleep(200 * time.Millisecond) {
			now := must(s.api.GetRun(ctx, run.ID))(b)
			if now.Reason == domain.WaitCaller {
				break
			}
			switch now.Reason {
			case domain.PauseBudget:
				pauses++
				must(s.api.ResumeRun(ctx, run.ID, domain.ResumeRequest{Budget: now.RaisedBudget()}))(b)
			case domain.WaitApproval:
				var table domain.BatchRequest
				for _, proposal := range s.pending(run) {
					require.Empty(b, proposal.Warnings)
					table.Decisions = append(table.Decisions, domain.BatchDecision{ID: proposal.ID, Outcome: domain.ProposalApproved, Digest: proposal.Digest})
				}
				require.Len(b, table.Decisions, domain.MaxBatch)
				// From one table to the next, 250 mails are approved and sent, and as many are proposed.
				cpuAt[approved] = s.serverCPU()
				must(s.api.DecideProposals(ctx, table))(b)
				approved += len(table.Decisions)
			default:
				require.NotEqual(b, domain.RunPaused, now.Status, now.Error)
			}
		}
		require.Equal(b, rows, strings.Count(s.scriptResult(call), `"done"`))
		require.Len(b, s.sent(), rows)
		require.Equal(b, 1, pauses)
		last := rows - domain.MaxBatch
		b.ReportMetric(milliseconds(cpuAt[thousand]-cpuAt[0])/thousand, "first-cpu-ms/mail")
		b.ReportMetric(milliseconds(cpuAt[last]-cpuAt[last-thousand])/thousand, "last-cpu-ms/mail")
	}
}

// serverCPU adds up the user and system time of the server and of its children that have ended.
func (s *site) serverCPU() (used time.Duration) {
	const tick = 10 * time.Millisecond
	_, stat, _ := strings.Cut(s.server.proc("stat"), ") ")
	for _, field := range strings.Fields(stat)[11:15] {
		used += time.Duration(must(strconv.Atoi(field))(s.t)) * tick
	}
	return used
}
