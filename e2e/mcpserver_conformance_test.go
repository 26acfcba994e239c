package e2e

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/connector"
	"github.com/countersign/countersign/internal/testing/picturetest"
	"github.com/countersign/countersign/internal/testing/servertest"
	"github.com/countersign/countersign/internal/testing/storetest"
	"github.com/countersign/countersign/internal/testing/usertest"
)

// serverScenarios are those of the official suite that apply to /mcp. Each runs in the last two versions of the protocol, if it is in them.
var serverScenarios = strings.Fields(`
	server-initialize server-stateless ping caching dns-rebinding-protection http-header-validation
	tools-list tools-call-simple-text tools-call-image tools-call-error tools-call-with-progress json-schema-2020-12
	input-required-result-unsupported-methods input-required-result-ignore-extra-params input-required-result-validate-input
	tasks-lifecycle tasks-capability-negotiation tasks-wire-fields tasks-request-state-removal tasks-request-headers tasks-dispatch-and-envelope`)

// otherServerScenarios says why each of the rest does not apply.
var otherServerScenarios = map[string]string{
	"/mcp offers only tools: no resources, prompts, completions, skills or log": `resources-list resources-read-text resources-read-binary
		resources-templates-read resources-subscribe resources-unsubscribe sep-2164-resource-not-found prompts-list prompts-get-simple prompts-get-with-args
		prompts-get-embedded-resource prompts-get-with-image completion-complete sep-2640-skills-directory sep-2640-skills-enumeration sep-2640-skills-manifest
		logging-set-level tools-call-with-logging input-required-result-non-tool-request`,
	"a result is text and pictures, and never sound or a resource": "tools-call-audio tools-call-embedded-resource tools-call-mixed-content",
	"it never asks for the client's model or its folders": `tools-call-sampling input-required-result-basic-sampling input-required-result-basic-list-roots
		input-required-result-multiple-input-requests input-required-result-capability-check`,
	"they need a tool that asks by a form, whose answer would come from the agent's side; /mcp only ever sends a link": `tools-call-elicitation
		elicitation-sep1034-defaults elicitation-sep1330-enums input-required-result-basic-elicitation input-required-result-request-state
		input-required-result-multi-round input-required-result-missing-input-response input-required-result-result-type input-required-result-tampered-state
		tasks-mrtr-input tasks-mrtr-composition`,
	"they need a session, and it keeps none":                 "server-session-lifecycle server-sse-multiple-streams server-sse-polling",
	"no tool of ours has an argument that goes in a header":  "http-custom-header-server-validation",
	"no tool demands a task, so that any client can call it": "tasks-required-task-error",
	"the suite skips it, and notifications are optional":     "tasks-status-notifications",
}

// otherServerChecks are the checks, in scenarios that apply, that do not. Each must still fail, so that this list stays true.
var otherServerChecks = map[string]string{
	"sep-2663-tasks-get-status-failed":                       "a tool's fault is always a result that the model can read, and never an error of the protocol",
	"sep-2575-server-rejects-undeclared-capability":          "no tool demands a capability; tasks-capability-negotiation checks the same refusal on the methods that do",
	"sep-2575-missing-capability-http-400":                   "it needs that same tool",
	"sep-2575-http-server-no-independent-requests-on-stream": "it needs a tool that asks by a form, and answers within 600 ms however busy the machine",
	"sep-2575-server-no-log-without-loglevel":                "it needs a tool that logs",
	"sep-2549-prompts-list-caching-hints":                    "there are no prompts, and server-stateless wants their list refused",
	"sep-2549-resources-list-caching-hints":                  "there are no resources",
	"sep-2549-resources-templates-list-caching-hints":        "there are no resources",
	"sep-2322-error-on-protocol-error":                       "it warns that the official SDK reads inputResponses of null as none, which is harmless",
	"tasks-headers-tolerate-mcp-method-on-tools-call":        "it wants a tool's bare words, and we put them inside a reply that has the status",
}

// suiteCheck is one line of the suite's report.
type suiteCheck struct{ ID, Status, ErrorMessage string }

func suiteCommand(t *testing.T, arguments ...string) *exec.Cmd {
	ctx, stop := context.WithTimeout(t.Context(), 2*patience)
	t.Cleanup(stop)
	node := exec.CommandContext(ctx, "node", append([]string{"conformance.js"}, arguments...)...)
	node.Dir, node.Env = npmInstalled(t, "node"), []string{"PATH=" + os.Getenv("PATH")}
	return node
}

// suiteScenarios returns the scenarios under one heading of the suite's list, each with its versions.
func suiteScenarios(t *testing.T, heading string) map[string]string {
	_, list, _ := strings.Cut(string(must(suiteCommand(t, "list").Output())(t)), heading)
	list, _, _ = strings.Cut(list, "\n\n")
	scenarios := map[string]string{}
	for _, line := range regexp.MustCompile(`- (\S+) \[(.*)\]`).FindAllStringSubmatch(list, -1) {
		scenarios[line[1]] = line[2]
	}
	return scenarios
}

func suiteChecks(t *testing.T, dir string) (checks []suiteCheck) {
	for _, report := range must(filepath.Glob(filepath.Join(dir, "*", "checks.json")))(t) {
		var some []suiteCheck
		require.NoError(t, json.Unmarshal(must(os.ReadFile(report))(t), &some))
		checks = append(checks, some...)
	}
	return checks
}

// suiteActor carries out an action of the suite's, which fails if it has a fault.
type suiteActor struct {
	connector.Plain
	fault error
}

func (a suiteActor) Prepare(context.Context, domain.Owner, domain.Terms) (connector.Delivery, error) {
	return connector.Delivery{Timeout: time.Minute, Do: func(context.Context) (domain.Receipt, error) { return domain.Receipt{}, a.fault }}, nil
}

// suiteTools are those that the scenarios call by name. What the suite takes for a slow tool is an action that waits for its owner.
func suiteTools() []connector.Tool {
	const anything = `{"type": "object"}`
	failure := domain.Errorf(domain.CodeRefused, "it fails on purpose")
	read := func(name domain.ToolName, schema string, fault error, pictures ...domain.Picture) connector.Tool {
		return connector.Tool{Name: name, Class: domain.ClassReadOnly, Description: "A read of the suite's.", Schema: schema,
			Read: connector.Reader(func(context.Context, domain.Run, struct{}) (connector.Shown, error) {
				return connector.Shown{Pictures: pictures}, fault
			})}
	}
	action := func(name domain.ToolName, fault error) connector.Tool {
		return connector.Tool{Name: name, Class: domain.ClassReversibleWrite, Description: "An action of the suite's.", Schema: anything,
			Target: connector.At("suite"), Actor: suiteActor{connector.Plain{Target: "suite", Effect: "Does nothing."}, fault}}
	}
	return []connector.Tool{read("greet", anything, nil), read("test_simple_text", anything, nil), read("test_error_handling", anything, failure),
		read("test_image_content", anything, nil, picturetest.New(1, 1)), read("json_schema_2020_12_tool", suiteSchema, nil),
		action("test_input_required_result_elicitation", nil),
		action("slow_compute", nil), action("confirm_delete", nil), action("test_tool_with_progress", nil), action("failing_job", failure), action("protocol_error_job", failure)}
}

const suiteSchema = `{"$schema": "https://json-schema.org/draft/2020-12/schema", "type": "object", "additionalProperties": false,
	"$defs": {"address": {"$anchor": "addressDef", "type": "object", "properties": {"street": {"type": "string"}, "city": {"type": "string"}}}},
	"properties": {"name": {"type": "string"}, "address": {"$ref": "#/$defs/address"}, "contactMethod": {"type": "string", "enum": ["phone", "email"]},
		"phone": {"type": "string"}, "email": {"type": "string"}},
	"allOf": [{"anyOf": [{"required": ["phone"]}, {"required": ["email"]}]}],
	"if": {"properties": {"contactMethod": {"const": "phone"}}, "required": ["contactMethod"]}, "then": {"required": ["phone"]}, "else": {"required": ["email"]}}`

func TestMCPServerPassesTheConformanceSuite(t *testing.T) {
	t.Parallel()
	listed := suiteScenarios(t, "Server scenarios")
	require.ElementsMatch(t, slices.Collect(maps.Keys(listed)),
		slices.Concat(serverScenarios, strings.Fields(strings.Join(slices.Collect(maps.Values(otherServerScenarios)), " "))), "each scenario must be run, or have a reason")

	// The suite can send no token, so a proxy adds one. The owner approves an action when the suite first asks after it, unless it is meant to stay open.
	front := httptest.NewUnstartedServer(nil)
	s := servertest.New(t, servertest.Setup{PublicURL: "http://" + front.Listener.Addr().String(), Tools: suiteTools()})
	var token atomic.Value
	proxy := httputil.NewSingleHostReverseProxy(must(url.Parse(s.URL))(t))
	front.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Mcp-Method") == "tasks/get" {
			for _, proposal := range must(s.API.ListProposals(t.Context(), domain.ProposalFilter{Status: domain.ProposalPending}).All())(t) {
				if string(proposal.CallID) == r.Header.Get("Mcp-Name") && !strings.Contains(string(proposal.Arguments), `"seconds":60`) {
					s.Approve(proposal)
				}
			}
		}
		r.Header.Set("Authorization", "Bearer "+token.Load().(string))
		proxy.ServeHTTP(w, r)
	})
	front.Start()
	t.Cleanup(front.Close)

	excused := map[string]bool{}
	for _, scenario := range serverScenarios {
		for _, version := range []string{"2025-11-25", "2026-07-28", "extension"} {
			if !strings.Contains(listed[scenario], version) {
				continue
			}
			t.Run(scenario+" "+version, func(t *testing.T) {
				token.Store(must(s.API.CreateToken(t.Context(), domain.TokenRequest{Name: scenario}))(t).Secret)
				dir := t.TempDir()
				arguments := []string{"server", "--url", front.URL + "/mcp?wait=1s", "--scenario", scenario, "--output-dir", dir, "--timeout", fmt.Sprint(patience.Milliseconds())}
				if version != "extension" {
					arguments = append(arguments, "--spec-version", version)
				}
				output, _ := suiteCommand(t, arguments...).CombinedOutput() // It fails on an excused check too, so its report is what counts.
				checks := suiteChecks(t, dir)
				require.True(t, slices.ContainsFunc(checks, func(check suiteCheck) bool { return check.Status == "SUCCESS" }), "%v\n%s", checks, output)
				for _, check := range checks {
					if check.Status == "FAILURE" || check.Status == "WARNING" {
						excused[check.ID] = true
						assert.NotEmpty(t, otherServerChecks[check.ID], "%v", check)
					}
				}
			})
		}
	}
	assert.ElementsMatch(t, slices.Collect(maps.Keys(otherServerChecks)), slices.Collect(maps.Keys(excused)))
}

func TestMCPServerPassesTheConformanceSuiteForAuthorization(t *testing.T) {
	t.Parallel()
	require.ElementsMatch(t, []string{"authorization-server-metadata-endpoint", "authorization-code-grant"},
		slices.Collect(maps.Keys(suiteScenarios(t, "Authorization server scenarios"))))
	s, dir := newSite(t, setup{}), t.TempDir()
	callback := &url.URL{Scheme: "http", Host: storetest.FreeAddress(t), Path: "/callback"}
	app := s.user().NewApp("The suite", callback.String())
	node := suiteCommand(t, "authorization", "--url", s.url, "--client-id", app.Query.Get("client_id"), "--resource", s.url+"/mcp", "--port", callback.Port(), "--output-dir", dir)
	output := bufio.NewScanner(must(node.StdoutPipe())(t))
	require.NoError(t, node.Start())
	var page string
	for output.Scan() {
		if path, is := strings.CutPrefix(output.Text(), s.url); is {
			page = path
		}
		if strings.HasPrefix(output.Text(), "Callback server started") {
			back := app.Returned(s.visit("POST "+page, usertest.Allowing("mail_search"), s.session(s.token)))
			usertest.New(t, "http://"+callback.Host, "").Send("GET /callback?"+back.Encode(), "", nil)
		}
	}
	require.NoError(t, node.Wait())
	assert.ElementsMatch(t, []suiteCheck{{ID: "authorization-server-metadata", Status: "SUCCESS"}, {ID: "authorization-server-metadata-cimd", Status: "SUCCESS"},
		{ID: "authorization-code-grant", Status: "SUCCESS"}}, suiteChecks(t, dir))
}
