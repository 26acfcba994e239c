package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/client"
	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/fake/fakemodel"
	"github.com/countersign/countersign/internal/store/storetest"
)

// routes returns every route of the OpenAPI document, so that a new one cannot escape the tests below.
func (s *site) routes() (routes []string) {
	var document struct {
		Paths map[string]map[string]json.RawMessage `json:"paths"`
	}
	require.NoError(s.t, json.Unmarshal([]byte(s.raw("", "GET /openapi.json", "").body), &document))
	for path, methods := range document.Paths {
		for method := range methods {
			routes = append(routes, strings.ToUpper(method)+" "+path)
		}
	}
	return routes
}

// forAgents are the routes that an agent token may use, within what it made. Every other is the owner's alone.
var forAgents = strings.Split(`GET /v1/server, GET /v1/tools, POST /v1/work-items, GET /v1/work-items, GET /v1/work-items/{id}, `+
	`GET /v1/work-items/{id}/revisions, GET /v1/work-items/{id}/revisions/{revision}/document, POST /v1/runs, GET /v1/runs, GET /v1/runs/{id}, `+
	`GET /v1/runs/{id}/steps, GET /v1/runs/{id}/events, GET /v1/runs/{id}/live, GET /v1/runs/{id}/evidence, GET /v1/runs/{id}/report, POST /v1/runs/{id}/calls, `+
	`GET /v1/runs/{id}/calls, GET /v1/runs/{id}/calls/{call}, POST /v1/runs/{id}/finish, POST /v1/runs/{id}/cancel, `+
	`GET /v1/proposals, GET /v1/proposals/{id}, POST /v1/proposals/{id}/claim, POST /v1/proposals/{id}/report, GET /v1/questions, GET /v1/questions/{id}`, ", ")

func TestEveryRouteAsEveryCaller(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		s, ctx := newSite(t, setup{database: database, script: fakemodel.Turns(says("Done."))}), t.Context()
		issue := func() domain.IssuedToken { return must(s.api.IssueToken(ctx, domain.TokenRequest{Name: "bot"}))(t) }
		maker, stranger, revoked := issue(), issue(), issue()
		must(s.api.RevokeToken(ctx, revoked.ID))(t)
		asMaker := *s
		asMaker.api = client.New(s.url, maker.Secret)
		run := asMaker.begin(domain.RunRequest{WorkItemID: asMaker.workItem(domain.DocumentUpload{Name: "a", Text: new("x")}).ID, Driver: domain.DriverExternal})
		proposal := must(s.api.Edit(ctx, asMaker.propose(run, note("Draft")).ID, edit(note("Mine"))))(t)
		question := asMaker.submit(run, use(domain.ToolAskOwner, domain.Ask{Question: "May I?"})).QuestionID
		must(s.api.SaveProfile(ctx, domain.ProfileRequest{Name: "mine"}))(t)
		grant := must(s.api.CreateGrant(ctx, grantFor(domain.ToolMailSend, "false")))(t)
		saved := must(s.api.SaveCase(ctx, domain.CaseRequest{RunID: must(s.api.Cancel(ctx, s.external().ID))(t).ID}))(t)
		evaluation := s.evaluate(trying("Be brief."))
		before := s.events(run.ID)

		paths := strings.NewReplacer("work-items/{id}", "work-items/"+string(run.WorkItemID), "runs/{id}", "runs/"+string(run.ID),
			"memories/{id}", "memories/"+string(s.remember("Be brief.").ID),
			"proposals/{id}", "proposals/"+string(proposal.ID), "questions/{id}", "questions/"+string(question), "tokens/{id}", "tokens/"+string(maker.ID),
			"cases/{id}", "cases/"+string(saved.ID), "evaluations/{id}", "evaluations/"+string(evaluation.ID),
			"grants/{id}", "grants/"+string(grant.ID), "{name}", "mine", "{call}", string(proposal.CallID), "{revision}/document", "1/document?name=a")
		const grantBody = `{"tool": "mail_send", "condition": "true", "scope": "standing", "expires_in": "1h"}`
		bodies := map[string]string{
			"approve": fmt.Sprintf(`{"digest": %q}`, proposal.Digest), "edit": `{"arguments": {}}`, "settle": `{"outcome": "executed"}`,
			"answer": `{"answer": "Yes"}`, "advance": `{"verdict_id": "v"}`, "calls": `{"tool": "mail_search"}`, "tokens": `{"name": "n"}`,
			"revisions": `{"title": "t", "instructions": "i"}`, "work-items": `{"title": "t", "instructions": "i"}`, "gmail": `{"refresh_token": "r"}`,
			"decide": `{"decisions": [{"id": "p", "outcome": "rejected"}]}`, "report": `{"outcome": "executed"}`, "grants": grantBody, "preview": grantBody,
			"memories": `{"kind": "user", "text": "t"}`, "{id}": `{}`,
			"profile-proposals": `{}`, "profile-reviews": `{}`, "cases": `{"run_id": "r"}`, "evaluations": `{"candidate": {}}`,
			"steer": `{"message": "m"}`, "follow-up": `{}`, "profiles": `{"name": "n"}`,
			"consent": `{"redirect_uri": "http://127.0.0.1:1/"}`, "runs": fmt.Sprintf(`{"work_item_id": %q, "driver": "external"}`, run.WorkItemID),
		}
		routes := s.routes()
		require.Subset(t, routes, forAgents)
		for _, route := range routes {
			ask := func(token string) answer {
				body := ""
				if strings.HasPrefix(route, "P") {
					body = bodies[filepath.Base(route)]
				}
				return s.raw(token, paths.Replace(route), body)
			}
			for _, token := range []string{"", "cs_personal_guess", revoked.Secret} {
				assert.Equal(t, http.StatusUnauthorized, ask(token).status, route)
			}
			switch {
			case !slices.Contains(forAgents, route):
				assert.Equal(t, http.StatusForbidden, ask(maker.Secret).status, route)
			case strings.Contains(route, "{id}") || route == "POST /v1/runs":
				assert.Equal(t, http.StatusNotFound, ask(stranger.Secret).status, route)
			default:
				assert.NotRegexp(t, string(run.ID)+"|"+string(run.WorkItemID), ask(stranger.Secret).body, route)
			}
			if strings.HasPrefix(route, "GET") {
				assert.Equal(t, http.StatusOK, ask(s.token).status, route)
				assert.Equal(t, slices.Contains(forAgents, route), ask(maker.Secret).status == http.StatusOK, route)
			}
		}
		assert.Equal(t, before, s.events(run.ID))
		assert.Empty(t, s.sent())
		for _, open := range []string{"GET /healthz", "GET /readyz"} {
			assert.Equal(t, http.StatusOK, s.raw("", open, "").status)
		}
	})
}

func TestAgentTokenOnlyNarrows(t *testing.T) {
	t.Parallel()
	s, ctx := newSite(t, setup{script: invoiceScript}), t.Context()
	token := must(s.api.IssueToken(ctx, domain.TokenRequest{Name: "reader", Tools: []domain.ToolName{domain.ToolMailSearch}, Budget: domain.Budget{Steps: 5}}))(t)
	agent := *s
	agent.api = client.New(s.url, token.Secret)
	item := agent.workItem()
	for _, request := range []domain.RunRequest{
		{Driver: domain.DriverAgent},
		{Driver: domain.DriverExternal, Tools: []domain.ToolName{domain.ToolMailSend}},
		{Driver: domain.DriverExternal, Budget: domain.Budget{Steps: 6}},
	} {
		request.WorkItemID = item.ID
		assert.Equal(t, domain.CodeForbidden, refusal(agent.api.StartRun(ctx, request)), "%+v", request)
	}
	run := agent.external()
	assert.Equal(t, token.Tools, run.Tools)
	assert.Equal(t, 5, run.Budget.Steps)
	assert.Equal(t, domain.CallDone, agent.submit(run, searchInbox).Status)
	assert.Equal(t, domain.CodeToolNotAllowed, agent.submit(run, use(domain.ToolMailSend, note("No"))).Error.Code)
	assert.Equal(t, domain.RunCompleted, must(agent.api.Finish(ctx, run.ID, domain.FinishRequest{}))(t).Status)

	for _, file := range must(filepath.Glob(filepath.Join(s.dir, "*.db*")))(t) {
		assert.NotRegexp(t, token.Secret+"|"+s.token, string(must(os.ReadFile(file))(t)), file)
	}
}
