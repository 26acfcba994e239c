package e2e

import (
	"context"
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	temporal "go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"
	"golang.org/x/sync/errgroup"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/testing/storetest"
)

var waitingRuns = flag.Int("waiting", 10_000, "how many runs BenchmarkWaitingRuns leaves waiting")

func median(times int, measure func() time.Duration) time.Duration {
	taken := make([]time.Duration, times)
	for i := range taken {
		taken[i] = measure()
	}
	slices.Sort(taken)
	return taken[times/2]
}

func milliseconds(span time.Duration) float64 { return span.Seconds() * 1000 }

// BenchmarkApproval times an approval from its request until Gmail has the mail, beside an empty activity on the same Temporal.
func BenchmarkApproval(b *testing.B) {
	for _, database := range []storetest.Database{storetest.Postgres, storetest.SQLite} {
		b.Run(string(database), func(b *testing.B) {
			want := setup{gmail: true}
			if database == storetest.Postgres {
				want.env = []string{"COUNTERSIGN_DATABASE_URL=" + storetest.NewDurableCluster(b).NewDatabase(b)}
			}
			s := newSite(b, want)
			var toGmail, empty time.Duration
			for b.Loop() {
				toGmail, empty = median(51, s.timeApproval), s.timeEmptyActivity()
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(milliseconds(toGmail), "ms-to-gmail")
			b.ReportMetric(milliseconds(empty), "ms/empty-activity")
			b.ReportMetric(float64(toGmail)/float64(empty), "activities")
		})
	}
}

func (s *site) timeApproval() time.Duration {
	run := s.external()
	proposal := s.propose(run, note(string(run.ID)))
	s.live(run, domain.WaitApproval)
	gate, arrived := s.gmail.HoldSendReply(), make(chan time.Time)
	go func() {
		<-gate.Reached
		arrived <- time.Now()
	}()
	began := time.Now()
	s.approve(proposal)
	taken := (<-arrived).Sub(began)
	gate.Release()
	s.live(run, domain.WaitCaller)
	return taken
}

func (s *site) timeEmptyActivity() time.Duration {
	const queue, inARow = "empty", 50
	empty := func(context.Context) error { return nil }
	row := func(ctx workflow.Context) (err error) {
		ctx = workflow.WithStartToCloseTimeout(ctx, patience)
		for i := 0; err == nil && i < inARow; i++ {
			err = workflow.ExecuteActivity(ctx, empty).Get(ctx, nil)
		}
		return err
	}
	operator := s.operator()
	runner := worker.New(operator, queue, worker.Options{})
	runner.RegisterWorkflow(row)
	runner.RegisterActivity(empty)
	require.NoError(s.t, runner.Start())
	defer runner.Stop()
	return median(3, func() time.Duration {
		began := time.Now()
		require.NoError(s.t, must(operator.ExecuteWorkflow(s.t.Context(), temporal.StartWorkflowOptions{TaskQueue: queue}, row))(s.t).Get(s.t.Context(), nil))
		return time.Since(began) / inARow
	})
}

// BenchmarkWaitingRuns leaves runs waiting for approval in one default server, Temporal included, and reads what it then uses from /proc.
func BenchmarkWaitingRuns(b *testing.B) {
	const few, settle, idle = 100, 30 * time.Second, time.Minute
	for b.Loop() {
		s := newSite(b, setup{})
		s.leaveWaiting(few)
		small := s.timeInbox()
		s.leaveWaiting(*waitingRuns - few)
		time.Sleep(settle)
		before := s.server.cpuTime()
		time.Sleep(idle)
		b.ReportMetric(100*float64(s.server.cpuTime()-before)/float64(idle), "idle-%-of-a-core")
		b.ReportMetric(s.server.mebibytes("VmRSS"), "MiB")
		b.ReportMetric(s.server.mebibytes("VmHWM"), "peak-MiB")
		b.ReportMetric(milliseconds(small), "ms/inbox-of-100")
		b.ReportMetric(milliseconds(s.timeInbox()), "ms/inbox")
	}
	b.ReportMetric(0, "ns/op")
}

func (s *site) leaveWaiting(runs int) {
	var group errgroup.Group
	group.SetLimit(8)
	item := s.workItem()
	for range runs {
		group.Go(func() error {
			run, err := s.api.StartRun(s.t.Context(), domain.RunRequest{WorkItemID: item.ID, Driver: domain.DriverExternal})
			if err != nil {
				return err
			}
			call, err := s.api.SubmitCall(s.t.Context(), run.ID, use(domain.ToolMailSend, domain.Mail{To: []string{string(run.ID) + "@example.org"}, Subject: "Hello", Body: "Hello."}))
			if err == nil && call.Status != domain.CallPending {
				err = fmt.Errorf("a call is %s", call.Status)
			}
			return err
		})
	}
	require.NoError(s.t, group.Wait())
}

func (s *site) timeInbox() time.Duration {
	session := s.session(s.token)
	return median(21, func() time.Duration {
		began := time.Now()
		require.Contains(s.t, s.visit("GET /", nil, session).Body, "/proposals/")
		return time.Since(began)
	})
}

func (p *process) proc(file string) string {
	return string(must(os.ReadFile(fmt.Sprintf("/proc/%d/%s", p.command.Process.Pid, file)))(p.t))
}

// cpuTime adds the process's user and system time, which Linux counts in hundredths of a second.
func (p *process) cpuTime() time.Duration {
	fields := strings.Fields(p.proc("stat"))
	return time.Duration(must(strconv.Atoi(fields[13]))(p.t)+must(strconv.Atoi(fields[14]))(p.t)) * 10 * time.Millisecond
}

func (p *process) mebibytes(field string) float64 {
	return must(strconv.ParseFloat(regexp.MustCompile(field + `:\s*(\d+) kB`).FindStringSubmatch(p.proc("status"))[1], 64))(p.t) / 1024
}

func BenchmarkRunPage(b *testing.B) {
	s := newSite(b, setup{})
	route, session := "GET /runs/"+string(s.user().LongRun(1000).ID), s.session(s.token)
	var size int
	for b.Loop() {
		size = len(s.visit(route, nil, session).Body)
	}
	b.ReportMetric(float64(size), "bytes")
}
