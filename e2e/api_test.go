package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/testing/storetest"
)

// answer is an HTTP reply.
type answer struct {
	status      int
	contentType string
	body        string
	problem     domain.Problem
}

// raw makes a request that the Go client would not. The route is a method and a path.
func (s *site) raw(token, route, body string) answer {
	s.t.Helper()
	method, path, _ := strings.Cut(route, " ")
	request := must(http.NewRequestWithContext(s.t.Context(), method, s.url+path, strings.NewReader(body)))(s.t)
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := http.DefaultClient.Do(request)
	require.NoError(s.t, err)
	defer func() { _ = response.Body.Close() }()
	got := answer{status: response.StatusCode, contentType: response.Header.Get("Content-Type"), body: string(must(io.ReadAll(response.Body))(s.t))}
	if got.status >= http.StatusBadRequest {
		require.NoError(s.t, json.Unmarshal([]byte(got.body), &got.problem))
	}
	return got
}

func TestBadInputIsNamedAndChangesNothing(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		s := newSite(t, setup{database: database})
		run := s.external()
		const items, runs = "POST /v1/work-items", "POST /v1/runs"
		calls := "POST /v1/runs/" + string(run.ID) + "/calls"
		item := func(rest string) string { return `{"title": "t", "instructions": "i", ` + rest + `}` }
		start := func(rest string) string { return fmt.Sprintf(`{"work_item_id": %q, %s}`, run.WorkItemID, rest) }
		send := func(to, subject, body string) string {
			return `{"tool": "mail_send", "arguments": {"to": ["` + to + `"], "subject": "` + subject + `", "body": "` + body + `"}}`
		}
		grant := func(more string) string {
			return `{"tool": "mail_send", "condition": "true", "scope": "standing", "expires_in": "1h", ` + more + `}`
		}
		reader := must(s.api.CreateToken(t.Context(), domain.TokenRequest{Name: "reader", Tools: []domain.ToolName{domain.ToolMailRead}}))(t)
		revoked := must(s.api.RevokeToken(t.Context(), must(s.api.CreateToken(t.Context(), domain.TokenRequest{Name: "gone"}))(t).ID))(t)
		before := s.events(run.ID)
		for _, c := range []struct {
			route, body string
			status      int
			code        domain.Code
			names       string
		}{
			{items, `{"title": `, 422, domain.CodeInvalid, "not JSON"},
			{items, "{\"title\": \"caf\xe9\", \"instructions\": \"i\"}", 422, domain.CodeInvalid, "UTF-8"},
			{items, ``, 422, domain.CodeInvalid, "body"},
			{items, strings.Repeat("[", 100_000), 422, domain.CodeInvalid, "depth"},
			{items, item(`"colour": "red"`), 422, domain.CodeInvalid, "colour"},
			{items, `{"title": " ", "instructions": "i"}`, 422, domain.CodeInvalid, "title"},
			{items, `{"title": "t", "instructions": "a\u0000b"}`, 422, domain.CodeInvalid, "instructions"},
			{items, item(`"documents": [{"name": "a", "text": "x"}, {"name": "a", "text": "y"}]`), 422, domain.CodeInvalid, "documents[1].name"},
			{items, item(`"documents": [{"name": "a", "content_base64": "!"}]`), 422, domain.CodeInvalid, "documents[0].content_base64"},
			{items, item(`"documents": [{"name": "a", "text": "` + strings.Repeat("x", domain.MaxDocumentBytes+1) + `"}]`), 413, domain.CodeTooLarge, "documents[0]"},
			{runs, start(`"driver": "agent"`), 422, domain.CodeNoModel, "model"},
			{runs, start(`"driver": "robot"`), 422, domain.CodeInvalid, "driver"},
			{runs, start(`"driver": "external", "tools": ["teleport"]`), 422, domain.CodeUnknownTool, "teleport"},
			{runs, start(`"driver": "external", "deadline": "2020-01-01T00:00:00Z"`), 422, domain.CodeInvalid, "deadline"},
			{runs, start(`"driver": "external", "timeout": "soon"`), 422, domain.CodeInvalid, "timeout"},
			{runs, start(`"driver": "external", "budget": {"steps": -1}`), 422, domain.CodeInvalid, "budget.steps"},
			{runs, start(`"driver": "external", "revision": 9`), 422, domain.CodeInvalid, "revision"},
			{runs, `{"work_item_id": "wrk_absent", "driver": "external"}`, 404, domain.CodeNotFound, "Work Item"},
			{runs, `{"work_item_id": "\u0000", "driver": "external"}`, 422, domain.CodeInvalid, "work_item_id"},
			{"POST /v1/grants", grant(`"target": "gmail:ada@example.org"`), 422, domain.CodeInvalid, "now acts on local:mailbox"},
			{"POST /v1/grants", grant(`"holder": "` + string(reader.ID) + `"`), 422, domain.CodeInvalid, "may not use mail_send"},
			{"POST /v1/grants", grant(`"holder": "` + string(revoked.ID) + `"`), 422, domain.CodeInvalid, "revoked"},
			{"POST /v1/tenants", `{"name": "t", "admin": {"name": "a", "role": "viewer"}}`, 422, domain.CodeInvalid, "admin.role"},
			{"GET /v1/usage/profiles?from=1/2/2026", "", 422, domain.CodeInvalid, "from"},
			{calls, `{"tool": "teleport"}`, 422, domain.CodeUnknownTool, "teleport"},
			{calls, `{"tool": "mail_read", "arguments": {"id": "1", "folder": "x"}}`, 422, domain.CodeInvalid, "folder"},
			{calls, `{"tool": "mail_read", "arguments": {"id": "1", "id": "2"}}`, 422, domain.CodeInvalid, "arguments"},
			{calls, send("not an address", "s", "b"), 422, domain.CodeInvalid, "arguments.to[0]"},
			{calls, send("a@example.org, b@example.org", "s", "b"), 422, domain.CodeInvalid, "arguments.to[0]"},
			{calls, send(`a@example.org\r\nBcc: eve@example.net`, "s", "b"), 422, domain.CodeInvalid, "arguments.to[0]"},
			{calls, send("a@example.org", `s\nBcc: eve@example.net`, "b"), 422, domain.CodeInvalid, "arguments.subject"},
			{calls, send("a@example.org", "s", `a\u0000b`), 422, domain.CodeInvalid, "arguments.body"},
			{calls, send("a@example.org", "s", strings.Repeat("x", domain.MaxTextBytes+1)), 413, domain.CodeTooLarge, "arguments.body"},
			{calls, strings.Repeat(" ", 8<<20+1), 413, domain.CodeTooLarge, "limit"},
			{"GET /v1/runs?status=asleep", "", 422, domain.CodeInvalid, "status"},
			{"GET /v1/runs?cursor=nonsense", "", 422, domain.CodeInvalid, "cursor"},
			{"GET /v1/runs?limit=0", "", 422, domain.CodeInvalid, "limit"},
			{"GET /v1/proposals?run=x", "", 422, domain.CodeInvalid, "run"},
			{"GET /v1/proposals?run_id=%00", "", 422, domain.CodeInvalid, "query"},
			{"GET /v1/runs/%00", "", 404, domain.CodeNotFound, "route"},
			{"GET /v1/runs/run_absent", "", 404, domain.CodeNotFound, "run"},
		} {
			got, label := s.raw(s.token, c.route, c.body), c.route+" "+domain.Excerpt(c.body, 120)
			assert.Equal(t, c.status, got.status, label)
			assert.Equal(t, "application/problem+json", got.contentType, label)
			assert.Equal(t, c.code, got.problem.Code, label)
			assert.Contains(t, got.problem.Detail, c.names, label)
			assert.Less(t, len(got.body), 2000, label)
		}
		assert.Equal(t, before, s.events(run.ID))
		assert.Len(t, must(s.api.ListWorkItems(t.Context(), domain.WorkItemFilter{}).All())(t), 1)
		assert.Len(t, must(s.api.ListRuns(t.Context(), domain.RunFilter{}).All())(t), 1)
	})
}

func TestRepeatedRequestsCreateOnce(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		s, ctx := newSite(t, setup{database: database}), t.Context()
		request := domain.WorkItemRequest{Title: "Once", Instructions: "Only once."}
		item := must(s.api.Once("item").CreateWorkItem(ctx, request))(t)
		assert.Equal(t, item, must(s.api.Once("item").CreateWorkItem(ctx, request))(t))
		assert.Equal(t, domain.CodeKeyReused, refusal(s.api.Once("item").ReviseWorkItem(ctx, item.ID, request)))
		var twins sync.WaitGroup
		for range 8 {
			twins.Go(func() {
				_, err := s.api.Once("run").StartRun(ctx, domain.RunRequest{WorkItemID: item.ID, Driver: domain.DriverExternal})
				assert.NoError(t, err)
			})
		}
		twins.Wait()
		runs := must(s.api.ListRuns(ctx, domain.RunFilter{}).All())(t)
		require.Len(t, runs, 1)

		keyed, other := use(domain.ToolMailSend, note("Keyed")), use(domain.ToolMailSend, note("Other"))
		keyed.Key, other.Key = "reply", "reply"
		assert.Equal(t, s.submit(runs[0], keyed).ID, s.submit(runs[0], keyed).ID)
		assert.Equal(t, domain.CodeKeyReused, refusal(s.api.SubmitCall(ctx, runs[0].ID, other)))
		assert.Len(t, s.pending(runs[0]), 1)

		token := must(s.api.Once("token").CreateToken(ctx, domain.TokenRequest{Name: "bot"}))(t)
		assert.Equal(t, domain.IssuedToken{Token: token.Token}, must(s.api.Once("token").CreateToken(ctx, domain.TokenRequest{Name: "bot"}))(t))
		link := must(s.api.Once("link").CreateSignInLink(ctx))(t)
		assert.Equal(t, domain.SignInLink{ExpiresAt: link.ExpiresAt}, must(s.api.Once("link").CreateSignInLink(ctx))(t))
		ann := must(s.api.AddPerson(ctx, domain.PersonRequest{Name: "ann"}))(t)
		replaced := must(s.api.Once("replace").ReplaceToken(ctx, ann.ID))(t)
		assert.Equal(t, domain.IssuedToken{Token: replaced.Token}, must(s.api.Once("replace").ReplaceToken(ctx, ann.ID))(t))
		assert.Equal(t, ann.ID, s.as(replaced.Secret).self().Person.ID, "the repeat revoked nothing")
	})
}

func TestEventStreamResumesAcrossACrash(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		s := newSite(t, setup{database: database})
		run := s.external()
		proposal := s.propose(run, note("Followed"))
		ctx, stop := context.WithTimeout(t.Context(), patience)
		defer stop()
		var followed []domain.Event
		for event, err := range s.api.FollowRun(ctx, run.ID, 1) {
			if err != nil {
				continue
			}
			switch followed = append(followed, event); {
			case event.Data.Reason == domain.WaitApproval:
				s.crash()
				s.approve(proposal)
			case event.Type == domain.EventProposalExecuted:
				must(s.api.FinishRun(ctx, run.ID, domain.FinishRequest{Answer: "Sent."}))(t)
			}
		}
		require.NoError(t, ctx.Err(), "the stream did not end with the run")
		assert.Equal(t, hashes(s.events(run.ID)[1:]), hashes(followed))

		var page domain.Page[domain.Event]
		require.NoError(t, json.Unmarshal([]byte(s.raw(s.token, "GET /v1/runs/"+string(run.ID)+"/events?limit=2&cursor=1", "").body), &page))
		assert.Equal(t, hashes(followed[:2]), hashes(page.Items))
		assert.Equal(t, "3", page.NextCursor)
	})
}

func hashes(events []domain.Event) (all []domain.Digest) {
	for _, event := range events {
		all = append(all, event.Hash)
	}
	return all
}
