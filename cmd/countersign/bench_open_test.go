//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/testing/storetest"
)

// BenchmarkOneMoreMail measures the server's CPU for proposing, approving and sending a mail in a run that has others waiting.
// It uses SQLite, so that the database's work is in this process too.
func BenchmarkOneMoreMail(b *testing.B) {
	const mailsPerRound = 20
	for _, waiting := range []int{50, 490} {
		b.Run(fmt.Sprint("open=", waiting), func(b *testing.B) {
			r, ctx := newRig(b, storetest.SQLite, false), b.Context()
			item := storetest.Must(r.api.CreateWorkItem(ctx, domain.WorkItemRequest{Title: "Invoices", Instructions: "Write to ada@example.org."}))(b)
			run := storetest.Must(r.api.StartRun(ctx, domain.RunRequest{WorkItemID: item.ID, Driver: domain.DriverExternal, Budget: domain.Budget{Steps: 100_000}}))(b)
			made := 0
			propose := func() domain.Call {
				made++
				arguments := fmt.Sprintf(`{"to": ["ada@example.org"], "subject": "Invoice %d", "body": "It is paid."}`, made)
				return storetest.Must(r.api.SubmitCall(ctx, run.ID, domain.CallRequest{Tool: domain.ToolMailSend, Arguments: json.RawMessage(arguments)}))(b)
			}
			for range waiting {
				propose()
			}
			before := cpuTime(b)
			for b.Loop() {
				for range mailsPerRound {
					call := propose()
					proposal := storetest.Must(r.api.GetProposal(ctx, call.ProposalID))(b)
					storetest.Must(r.api.ApproveProposal(ctx, proposal.ID, domain.ApproveRequest{Digest: proposal.Digest}))(b)
					require.Equal(b, domain.CallDone, storetest.Must(r.api.GetCall(ctx, run.ID, call.ID, time.Minute))(b).Status)
				}
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric((cpuTime(b)-before).Seconds()*1000/float64(b.N*mailsPerRound), "cpu-ms/mail")
		})
	}
}

func cpuTime(b *testing.B) time.Duration {
	var used syscall.Rusage
	require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &used))
	return time.Duration(used.Utime.Nano() + used.Stime.Nano())
}
