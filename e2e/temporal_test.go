package e2e

import (
	"context"
	"flag"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/history/v1"
	"go.temporal.io/api/temporalproto"
	"go.temporal.io/api/workflowservice/v1"
	temporal "go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/worker"
	"google.golang.org/protobuf/proto"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/testing/storetest"
	"github.com/countersign/countersign/workflows"
)

var record = flag.Bool("record", false, "save workflow histories as the replay fixtures in workflows/testdata")

var silent = log.NewStructuredLogger(slog.New(slog.DiscardHandler))

// operator connects to the site's own Temporal, as someone with access to it could.
func (s *site) operator() temporal.Client {
	s.t.Helper()
	options := temporal.Options{HostPort: s.temporal}
	if !slices.Contains(s.args, "--temporal-address") {
		options = must(envconfig.LoadClientOptions(envconfig.LoadClientOptionsRequest{ConfigFilePath: filepath.Join(s.dir, "temporal.toml"), DisableEnv: true}))(s.t)
	}
	options.Logger = silent
	operator := must(temporal.Dial(options))(s.t)
	s.t.Cleanup(operator.Close)
	return operator
}

// closed waits for a run's workflow to end, and returns its history.
func (s *site) closed(run domain.Run) *history.History {
	s.t.Helper()
	return s.history(string(run.ID), true)
}

// history returns a workflow's events, to its end or so far.
func (s *site) history(workflow string, toItsEnd bool) *history.History {
	s.t.Helper()
	ctx, stop := context.WithTimeout(s.t.Context(), patience)
	defer stop()
	var story history.History
	for events := s.operator().GetWorkflowHistory(ctx, workflow, "", toItsEnd, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); events.HasNext(); {
		story.Events = append(story.Events, must(events.Next())(s.t))
	}
	return &story
}

// live waits for the workflow itself to have learnt what the run waits for.
func (s *site) live(run domain.Run, reason domain.Reason) (live domain.Live) {
	s.t.Helper()
	require.Eventually(s.t, func() bool {
		live, _ = s.api.GetLive(s.t.Context(), run.ID)
		return live.Reason == reason && len(live.Current) == 0
	}, patience, 20*time.Millisecond)
	return live
}

var machineNames = regexp.MustCompile(`"(identity": *"[^"]*|name": *"[^"]*:[0-9a-f-]{36})"`)

// anonymous takes this machine's name out of a history.
func anonymous(history []byte) []byte {
	return machineNames.ReplaceAllFunc(history, func(field []byte) []byte {
		name, _, _ := strings.Cut(string(field), ":")
		return []byte(name + `: "worker"`)
	})
}

// replay checks that a finished run's history replays. It returns the history as JSON and as raw bytes, to be searched.
func (s *site) replay(run domain.Run, fixture string) string {
	s.t.Helper()
	story := s.closed(run)
	text := must(temporalproto.CustomJSONMarshalOptions{Indent: " "}.Marshal(story))(s.t)
	raw := must(proto.Marshal(story))(s.t)
	replayer := worker.NewWorkflowReplayer()
	replayer.RegisterWorkflow(workflows.Run)
	replayer.RegisterWorkflow(workflows.Webhook)
	require.NoError(s.t, replayer.ReplayWorkflowHistory(silent, story))
	if *record && !strings.HasSuffix(s.t.Name(), string(storetest.Postgres)) {
		require.NoError(s.t, os.WriteFile(filepath.Join("..", "workflows", "testdata", fixture+".json"), anonymous(text), 0o600))
	}
	return string(text) + string(raw)
}

// reset rewinds a finished workflow to just before its last activity, which then runs again.
func (s *site) reset(run domain.Run) {
	s.t.Helper()
	request := &workflowservice.ResetWorkflowExecutionRequest{Namespace: "default", RequestId: string(run.ID),
		WorkflowExecution: &common.WorkflowExecution{WorkflowId: string(run.ID)}}
	for _, event := range s.closed(run).GetEvents() {
		if scheduled := event.GetActivityTaskScheduledEventAttributes(); scheduled != nil {
			request.WorkflowTaskFinishEventId = scheduled.GetWorkflowTaskCompletedEventId()
		}
	}
	must(s.operator().ResetWorkflowExecution(s.t.Context(), request))(s.t)
	s.closed(run)
}

func TestForgedSignalsCauseNothing(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		s := newSite(t, setup{database: database, gmail: true})
		run := s.external()
		proposal := s.propose(run, note("Forged"))
		before := s.events(run.ID)
		operator := s.operator()
		for _, signal := range append(workflows.Signals(), "approve", "approved") {
			require.NoError(t, operator.SignalWorkflow(t.Context(), string(run.ID), "", string(signal),
				fields{"proposal_id": string(proposal.ID), "digest": string(proposal.Digest), "status": "approved"}))
		}
		s.live(run, domain.WaitApproval)
		assert.Equal(t, before, s.events(run.ID))
		assert.Zero(t, s.gmail.SendPosts())

		s.approve(proposal)
		s.outcome(proposal, domain.ProposalExecuted)
		assert.Equal(t, 1, s.gmail.SendPosts())
	})
}

func TestResetRepeatsNothing(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		s := newSite(t, setup{database: database, gmail: true})
		sent := s.external()
		s.approve(s.propose(sent, note("Sent")))
		s.await(sent, domain.RunWaiting, domain.WaitCaller)
		must(s.api.FinishRun(t.Context(), sent.ID, domain.FinishRequest{}))(t)

		// This one is cancelled with Relay already on its way, and a reset forgets the cancellation.
		cancelled := s.external()
		proposal, gate := s.propose(cancelled, note("Cancelled")), s.gmail.HoldProfile()
		s.approve(proposal)
		reach(t, gate.Reached)
		must(s.api.CancelRun(t.Context(), cancelled.ID))(t)
		gate.Release()
		s.replay(cancelled, "cancelled_before_the_claim")

		for _, run := range []domain.Run{sent, cancelled} {
			before := s.events(run.ID)
			s.reset(run)
			assert.Equal(t, before, s.events(run.ID))
		}
		assert.Equal(t, 1, s.gmail.SendPosts())
		assert.Equal(t, domain.ProposalVoid, s.proposal(proposal.ID).Status)
	})
}

func TestOperatorStopsARunFromTemporal(t *testing.T) {
	t.Parallel()
	s := newSite(t, setup{})
	terminated, cancelled := s.external(), s.external()
	proposals := []domain.Proposal{s.propose(terminated, note("One")), s.propose(cancelled, note("Two"))}
	require.NoError(t, s.operator().TerminateWorkflow(t.Context(), string(terminated.ID), "", "enough"))
	require.NoError(t, s.operator().CancelWorkflow(t.Context(), string(cancelled.ID), ""))
	for i, run := range []domain.Run{terminated, cancelled} {
		s.await(run, domain.RunCancelled, "")
		assert.Equal(t, domain.ProposalVoid, s.proposal(proposals[i].ID).Status)
		assert.Equal(t, domain.ActorOperator, s.event(run, domain.EventRunCancelled).Actor.Kind)
	}
}

func TestRunsOutliveTemporalsFile(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		job := beginMainJob(t, database, invoiceScript)
		proposal := job.answer()
		timed := job.begin(domain.RunRequest{Driver: domain.DriverExternal, Timeout: domain.Duration(5 * time.Second)})
		job.server.kill()
		require.NoError(t, os.Remove(filepath.Join(job.dir, "temporal.db")))
		job.start()

		job.approve(proposal)
		job.finish(6)
		job.await(timed, domain.RunExpired, "")
	})
}

func TestTemporalsFileOfAnotherSchemaIsSetAside(t *testing.T) {
	t.Parallel()
	s := newSite(t, setup{})
	run := s.external()
	proposal := s.propose(run, note("Upgrade"))
	s.server.signal(syscall.SIGTERM)
	require.Zero(t, s.server.wait())
	require.NoError(t, os.WriteFile(filepath.Join(s.dir, "temporal.db.schema"), []byte("older"), 0o600))
	s.start()

	assert.FileExists(t, filepath.Join(s.dir, "temporal.db.old"))
	s.live(run, domain.WaitApproval)
	s.approve(proposal)
	s.outcome(proposal, domain.ProposalExecuted)
}

func TestTemporalUIIsReadOnlyAndBehindTheSignIn(t *testing.T) {
	t.Parallel()
	s := newSite(t, setup{})
	run, admin := s.external(), s.session(s.token)
	require.Equal(t, s.url+"/temporal", must(s.api.GetServer(t.Context()))(t).TemporalUI)
	path := "/temporal/api/v1/namespaces/default/workflows/" + string(run.ID)
	assert.Contains(t, s.visit("GET "+path, nil, admin).Body, "WORKFLOW_EXECUTION_STATUS_RUNNING")
	assert.Equal(t, http.StatusNotFound, s.visit("POST "+path+"/terminate", nil, admin).Status)
	owner := s.session(s.join("olga", domain.RoleOwner).token)
	for _, request := range []string{"GET " + path, "POST " + path + "/query/live"} {
		assert.Equal(t, http.StatusSeeOther, s.visit(request, nil, nil).Status, request)
		assert.Equal(t, http.StatusForbidden, s.visit(request, nil, owner).Status, request)
	}

	b := s.signedIn()
	b.open("/temporal/namespaces/default/workflows/" + string(run.ID))
	b.sees("RUNNING")
}

func TestALongHistoryContinuesAsNew(t *testing.T) {
	t.Parallel()
	s := newSite(t, setup{})
	run := s.external()
	proposal := s.propose(run, note("Carried over"))
	timers := s.live(run, domain.WaitApproval).Timers
	operator := s.operator()
	execution := func() string {
		return must(operator.DescribeWorkflowExecution(t.Context(), string(run.ID), ""))(t).GetWorkflowExecutionInfo().GetExecution().GetRunId()
	}
	// Temporal suggests a new history at 4 MiB.
	first, ballast := execution(), strings.Repeat("x", 400_000)
	for range 12 {
		require.NoError(t, operator.SignalWorkflow(t.Context(), string(run.ID), "", string(workflows.SignalWake), ballast))
	}
	// It measures the history as a task begins, so the last signals may count only for the next task.
	for giveUp := time.Now().Add(patience); execution() == first; {
		require.True(t, time.Now().Before(giveUp), "the workflow did not continue as new")
		require.NoError(t, operator.SignalWorkflow(t.Context(), string(run.ID), "", string(workflows.SignalWake), nil))
		s.live(run, domain.WaitApproval)
	}

	assert.Equal(t, timers, s.live(run, domain.WaitApproval).Timers)
	s.approve(proposal)
	s.outcome(proposal, domain.ProposalExecuted)
	assert.Len(t, s.sent(), 1)
}
