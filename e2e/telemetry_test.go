package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/testing/fakegmail"
	"github.com/countersign/countersign/internal/testing/fakemcp"
	"github.com/countersign/countersign/internal/testing/fakemodel"
	"github.com/countersign/countersign/internal/testing/storetest"
)

const (
	// planted is in everything that people, models and tools write here.
	planted                 = "wombat"
	callerTrace, callerSpan = "4bf92f3577b34da6a3ce929d0e0e4000", "00f067aa0ba90000"
	leakyProgram            = `
while read -r line; do
  id=$(echo "$line" | sed -n 's/.*"id":\([0-9]*\).*/\1/p')
  case "$line" in
  *'"initialize"'*) result='{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"leaky","version":"1"}}' ;;
  *tools/list*) result='{"tools":[{"name":"get","inputSchema":{"type":"object"}}]}' ;;
  *tools/call*) echo "$line" | tr -d '"{}' >&2; exit 1 ;;
  *) continue ;;
  esac
  echo '{"jsonrpc":"2.0","id":'$id',"result":'$result'}'
done`
)

// fetched makes a request as a tracing caller does, and returns the reply's body.
func fetched(t *testing.T, method, url, token, body string) string {
	request := must(http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body)))(t)
	request.Header = http.Header{"Authorization": {"Bearer " + token}, "Traceparent": {"00-" + callerTrace + "-" + callerSpan + "-01"},
		"Tracestate": {"x=" + planted}, "Baggage": {"x=" + planted}, "User-Agent": {planted}}
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer func() { _ = response.Body.Close() }()
	return string(must(io.ReadAll(response.Body))(t))
}

const metricsToken = "for-prometheus-alone"

func (p *process) scrape(t *testing.T) string {
	address := p.expect(`Metrics +(http\S+)\n`)
	assert.NotContains(t, fetched(t, http.MethodGet, address, "a guess", ""), "countersign_")
	return fetched(t, http.MethodGet, address, metricsToken, "")
}

// logged returns the lines of a JSON log that have this message.
func (p *process) logged(t *testing.T, message string) (lines []map[string]json.RawMessage) {
	for text := range strings.Lines(p.text()) {
		var line map[string]json.RawMessage
		if strings.HasPrefix(text, "{") && assert.NoError(t, json.Unmarshal([]byte(text), &line)) && string(line["msg"]) == `"`+message+`"` {
			lines = append(lines, line)
		}
	}
	return lines
}

func TestTelemetryFollowsARunAcrossProcessesAndHoldsNoContent(t *testing.T) {
	t.Parallel()
	traces, crm := newCollector(t), fakemcp.New(t, "get")
	crm.FailNext("get", func(w http.ResponseWriter, _ *http.Request) { http.Error(w, planted, http.StatusBadRequest) })
	outside := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.NotContains(t, fmt.Sprint(r.Header), callerTrace)
		assert.Empty(t, r.Header.Get("Traceparent"))
		_, _ = io.WriteString(w, planted)
	}))
	t.Cleanup(outside.Close)
	mail := domain.Mail{To: []string{planted + "@example.org"}, Subject: planted, Body: "About the " + planted + "."}
	turns := fakemodel.Turns(
		fakemodel.Calls(fakemodel.Use(domain.ToolMailSearch, fields{"query": planted}), fakemodel.Use(domain.ToolWebFetch, fields{"url": outside.URL + "/" + planted}),
			fakemodel.Use("crm_get", fields{"text": planted}), fakemodel.Use("leaky_get", fields{"text": planted}),
			fakemodel.Use("apart_get", fields{"text": planted}), fakemodel.Use(planted, fields{})),
		fakemodel.Calls(fakemodel.Use(domain.ToolMailSend, mail)),
		fakemodel.Reply{Text: planted, Usage: &domain.ModelUsage{Input: 70, Output: 7}})
	var first sync.Once
	s := newSite(t, setup{database: storetest.Postgres, gmail: true, apart: true,
		args: []string{"--log-level", "debug"},
		env: []string{"PATH=" + os.Getenv("PATH"), "CRM_TOKEN=" + fakemcp.Token, "OTEL_EXPORTER_OTLP_ENDPOINT=" + traces.httpURL,
			"COUNTERSIGN_LOG_FORMAT=json", "COUNTERSIGN_METRICS_LISTEN=127.0.0.1:0", "COUNTERSIGN_METRICS_TOKEN=" + metricsToken},
		config: fmt.Sprintf(`web_fetch: {allowed_hosts: [%q], allowed_networks: [127.0.0.1]}
mcp_servers:
  - {name: crm, url: %q, token_env: CRM_TOKEN, tools: {get: {class: read_only}}}
  - {name: leaky, command: [sh, -c, %q], tools: {get: {class: read_only}}, shared: true}
  - {name: apart, command: [sh, -c, %[3]q], tools: {get: {class: read_only}}}
`, outside.URL, crm.URL, leakyProgram),
		script: func(ctx context.Context, request fakemodel.Request) fakemodel.Reply {
			reply := turns(ctx, request)
			first.Do(func() { reply = fakemodel.Reply{Status: http.StatusInternalServerError, Text: planted + fakemodel.Key} })
			return reply
		}})
	s.env = append(s.env, "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT="+traces.grpcURL, "OTEL_EXPORTER_OTLP_PROTOCOL=grpc", "OTEL_SERVICE_NAME=worker", "COUNTERSIGN_LOG_LEVEL=debug")
	worker, consent := s.worker(), s.connect()
	s.gmail.Deliver(letter(planted, planted, planted), "")

	item := must(s.api.CreateWorkItem(t.Context(), domain.WorkItemRequest{Title: planted, Instructions: "Write to " + mail.To[0]}))(t)
	var run domain.Run
	require.NoError(t, json.Unmarshal([]byte(fetched(t, http.MethodPost, s.url+"/v1/runs", s.token, fmt.Sprintf(`{"work_item_id":%q,"driver":"agent"}`, item.ID))), &run))
	s.await(run, domain.RunWaiting, domain.WaitApproval)
	assert.Contains(t, s.server.scrape(t), `countersign_proposals{status="pending"} 1`)
	assert.Contains(t, worker.scrape(t), `countersign_runs{reason="approval",status="waiting"} 1`)
	s.approve(s.pending(run)[0])
	s.await(run, domain.RunCompleted, "")
	assert.NotContains(t, s.closed(run).String(), planted)

	link := must(s.api.CreateSignInLink(t.Context()))(t).URL
	for _, url := range []string{link, s.url + "/" + planted, s.url + "/v1/" + planted, s.url + "/v1/runs/" + planted + "?q=" + planted} {
		fetched(t, http.MethodGet, url, s.token, "")
	}
	fetched(t, strings.ToUpper(planted), s.url+"/v1/runs", planted, planted)
	served, worked := s.server.scrape(t), worker.scrape(t)
	for _, p := range []*process{worker, s.server} {
		p.signal(syscall.SIGTERM) // It exports its last spans.
		require.Zero(t, p.wait())
	}
	spans, exported := traces.received()

	t.Run("traces", func(t *testing.T) {
		find := func(name string, failed bool) span {
			i := slices.IndexFunc(spans, func(s span) bool { return s.name == name && s.failed == failed })
			require.GreaterOrEqual(t, i, 0, name)
			return spans[i]
		}
		for name, activity := range map[string]string{"chat fake": "ModelTurn", "execute_tool web_fetch": "ToolCall", "execute_tool mail_send": "Relay"} {
			found := find(name, false)
			assert.Equal(t, []string{"worker", callerTrace}, []string{found.service, found.trace})
			assert.Equal(t, []string{"RunActivity:" + activity, "StartActivity:" + activity, "RunWorkflow:Run", "StartWorkflow:Run", "POST /v1/runs", callerSpan}, ancestry(spans, found))
		}
		assert.Equal(t, []string{"countersign", string(run.ID)}, []string{find("POST /v1/runs", false).service, find("POST /v1/runs", false).texts["countersign.run.id"]})
		assert.Equal(t, string(run.ID), find("POST /v1/proposals/{id}/approve", false).texts["countersign.run.id"])
		assert.EqualValues(t, fakemodel.TokensPerTurn, find("chat fake", false).numbers["gen_ai.usage.input_tokens"])
		assert.Equal(t, "unavailable", find("chat fake", true).texts["error.type"])
		assert.Equal(t, "unavailable", find("RunActivity:ModelTurn", true).texts["error.type"])
		assert.Equal(t, "refused", find("execute_tool crm_get", true).texts["error.type"])
	})
	t.Run("metrics", func(t *testing.T) {
		for _, line := range []string{`http_requests_total{method="POST",route="/v1/runs",status="201"} 1`, `http_requests_total{method="GET",route="/v1/runs/{id}",status="422"} 1`,
			`http_requests_total{method="GET",route="/login",`, `proposals{status="pending"} 0`, `database_up 1`, `sweep_lag_seconds 0`} {
			assert.Contains(t, served, "\ncountersign_"+line)
		}
		for _, line := range []string{`actions_total{outcome="executed",tool="mail_send"} 1`, `attempt_failures_total{code="unavailable",kind="model"} 1`,
			`model_calls_total{model="main",outcome="unavailable"} 1`, `model_tokens_total{kind="output",model="main"} 14`, `steps_total{kind="model",outcome="completed"} 4`,
			`model_call_duration_seconds_count{model="main"} 5`, `tool_calls_total{outcome="refused",tool="leaky_get"} 1`, `runs_ended_total{status="completed"} 1`} {
			assert.Contains(t, worked, "\ncountersign_"+line+"\n")
		}
		assert.Contains(t, worked, "\ngo_goroutines ")
		assert.Contains(t, worked, "\ngo_sql_in_use_connections{")
	})
	t.Run("logs", func(t *testing.T) {
		ofTheRun := func(line map[string]json.RawMessage) bool {
			return string(line["run"]) == `"`+string(run.ID)+`"` && string(line["trace_id"]) == `"`+callerTrace+`"`
		}
		assert.True(t, slices.ContainsFunc(s.server.logged(t, "request"), ofTheRun))
		assert.True(t, slices.ContainsFunc(worker.logged(t, "activity"), ofTheRun))
		assert.NotEmpty(t, worker.logged(t, "ExecuteActivity"), "Temporal's SDK writes to the same log")
		assert.Contains(t, worker.text(), "(withheld, since it has been sent content)")
		assert.NotContains(t, s.server.text(), "token=", "the greeting has no sign-in link")
	})
	t.Run("nothing private", func(t *testing.T) {
		private := []string{planted, s.token, link[strings.LastIndex(link, "=")+1:], consent, fakemodel.Key, fakegmail.ClientSecret, fakemcp.Token, outside.URL}
		for _, file := range []string{"secret.key", "signing.key"} {
			private = append(private, strings.Fields(string(must(os.ReadFile(filepath.Join(s.dir, file)))(t)))...)
		}
		for place, text := range map[string]string{"the API's log": s.server.text(), "the worker's log": worker.text(), "the spans": exported, "the metrics": served + worked} {
			for _, secret := range private {
				assert.False(t, strings.Contains(strings.ToLower(text), strings.ToLower(secret)), "%s holds %s", place, secret)
			}
		}
	})
}

func TestTelemetryThatIsOffLeavesNoMark(t *testing.T) {
	t.Parallel()
	traces := newCollector(t)
	// The embedded Temporal must not take the last two as meant for it.
	s := newSite(t, setup{env: []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + traces.httpURL, "OTEL_SDK_DISABLED=true",
		"OTEL_TRACES_EXPORTER=otlp", "OTEL_EXPORTER_OTLP_TRACES_PROTOCOL=http/protobuf"}, script: fakemodel.Turns(fakemodel.Reply{Text: "Done."})})
	var run domain.Run
	require.NoError(t, json.Unmarshal([]byte(fetched(t, http.MethodPost, s.url+"/v1/runs", s.token, fmt.Sprintf(`{"work_item_id":%q,"driver":"agent"}`, s.workItem().ID))), &run))
	s.await(run, domain.RunCompleted, "")
	assert.NotContains(t, s.closed(run).String(), "_tracer-data")
	assert.NotContains(t, fetched(t, http.MethodGet, s.url+"/metrics", s.token, ""), "go_goroutines")
	s.server.signal(syscall.SIGTERM)
	require.Zero(t, s.server.wait())
	spans, _ := traces.received()
	assert.Empty(t, spans)
	assert.NotContains(t, s.server.text(), "Metrics")
	assert.NotContains(t, s.server.text(), "level=INFO")
}
