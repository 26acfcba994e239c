package api_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/client"
	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/testing/servertest"
	"github.com/countersign/countersign/internal/testing/storetest"
	"github.com/countersign/countersign/internal/testing/usertest"
)

func TestMain(m *testing.M) { os.Exit(servertest.Main(m)) }

// must unwraps a result, and fails the test on an error.
func must[T any](value T, err error) func(testing.TB) T { return storetest.Must(value, err) }

type fields = map[string]string

func TestEveryRouteKeepsTheConventions(t *testing.T) {
	t.Parallel()
	for route, operation := range servertest.New(t, servertest.Setup{}).Operations() {
		takes := func(name string) bool { return slices.Contains(operation.Parameters, struct{ Name string }{name}) }
		_, named := reflect.TypeFor[*client.Client]().MethodByName(strings.ToUpper(operation.ID[:1]) + operation.ID[1:])
		assert.True(t, named, "the Go client has no method named for %s", operation.ID)

		lists := strings.HasPrefix(operation.ID, "list")
		reply := operation.Responses[strconv.Itoa(http.StatusOK)].Content["application/json"].Schema.Ref
		assert.Equal(t, []bool{lists, lists, lists}, []bool{takes("limit"), takes("cursor"), strings.Contains(reply, "/Page")},
			"%s: lists, and only lists, take limit and cursor and give a page", operation.ID)

		if _, creates := operation.Responses[strconv.Itoa(http.StatusCreated)]; creates {
			assert.True(t, takes("Idempotency-Key"), "%s creates something", operation.ID)
		}
		assert.Contains(t, operation.Responses["default"].Content, "application/problem+json", route)
	}
}

func TestDescribedRepliesCanGainFields(t *testing.T) {
	t.Parallel()
	var document struct {
		Components struct {
			Schemas map[string]struct{ AdditionalProperties json.RawMessage }
		}
	}
	require.NoError(t, json.Unmarshal([]byte(servertest.New(t, servertest.Setup{}).Raw("", "GET /openapi.json", "").Body), &document))
	require.Contains(t, document.Components.Schemas, "Run")
	for name, schema := range document.Components.Schemas {
		assert.NotEqual(t, "false", string(schema.AdditionalProperties), name)
	}
}

func TestBadInputIsNamedAndChangesNothing(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		s := servertest.New(t, servertest.Setup{Database: database})
		run := s.External()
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
		reader := must(s.API.CreateToken(t.Context(), domain.TokenRequest{Name: "reader", Tools: []domain.ToolName{domain.ToolMailRead}}))(t)
		revoked := must(s.API.RevokeToken(t.Context(), must(s.API.CreateToken(t.Context(), domain.TokenRequest{Name: "gone"}))(t).ID))(t)
		before := s.Events(run.ID)
		for _, c := range []struct {
			route, body string
			status      int
			code        domain.Code
			// detail is a word of the message, for a fault that the code and the field do not tell from another.
			field, detail string
		}{
			{items, `{"title": `, 422, domain.CodeInvalid, "body", "not JSON"},
			{items, "{\"title\": \"caf\xe9\", \"instructions\": \"i\"}", 422, domain.CodeInvalid, "body", "UTF-8"},
			{items, ``, 422, domain.CodeInvalid, "", "body"},
			{items, strings.Repeat("[", 100_000), 422, domain.CodeInvalid, "body", "depth"},
			// It is not JSON either, so the count comes before the decoding.
			{items, "[" + strings.Repeat("{},", 100_000), 422, domain.CodeInvalid, "body", "values"},
			{items, item(`"colour": "red"`), 422, domain.CodeInvalid, "colour", ""},
			{items, `{"title": " ", "instructions": "i"}`, 422, domain.CodeInvalid, "title", ""},
			{items, `{"title": "t", "instructions": "a\u0000b"}`, 422, domain.CodeInvalid, "instructions", ""},
			{items, item(`"documents": [{"name": "a", "text": "x"}, {"name": "a", "text": "y"}]`), 422, domain.CodeInvalid, "documents[1].name", ""},
			{items, item(`"documents": [{"name": "a", "content_base64": "!"}]`), 422, domain.CodeInvalid, "documents[0].content_base64", ""},
			{items, item(`"documents": [{"name": "a", "text": "` + strings.Repeat("x", domain.MaxDocumentBytes+1) + `"}]`), 413, domain.CodeTooLarge, "documents[0]", ""},
			{runs, start(`"driver": "agent"`), 422, domain.CodeNoModel, "driver", ""},
			{runs, start(`"driver": "robot"`), 422, domain.CodeInvalid, "driver", ""},
			{runs, start(`"driver": "external", "tools": ["teleport"]`), 422, domain.CodeUnknownTool, "tools[0]", ""},
			{runs, start(`"driver": "external", "deadline": "2020-01-01T00:00:00Z"`), 422, domain.CodeInvalid, "deadline", ""},
			{runs, start(`"driver": "external", "timeout": "soon"`), 422, domain.CodeInvalid, "timeout", ""},
			{runs, start(`"driver": "external", "budget": {"steps": -1}`), 422, domain.CodeInvalid, "budget.steps", ""},
			{runs, start(`"driver": "external", "revision": 9`), 422, domain.CodeInvalid, "revision", ""},
			{runs, `{"work_item_id": "wrk_absent", "driver": "external"}`, 404, domain.CodeNotFound, "", "Work Item"},
			{runs, `{"work_item_id": "\u0000", "driver": "external"}`, 422, domain.CodeInvalid, "work_item_id", ""},
			{"POST /v1/grants", grant(`"target": "gmail:ada@example.org"`), 422, domain.CodeInvalid, "target", "local:mailbox"},
			{"POST /v1/grants", grant(`"holder": "` + string(reader.ID) + `"`), 422, domain.CodeInvalid, "holder", "mail_send"},
			{"POST /v1/grants", grant(`"holder": "` + string(revoked.ID) + `"`), 422, domain.CodeInvalid, "holder", "revoked"},
			{"POST /v1/tenants", `{"name": "t", "admin": {"name": "a", "role": "viewer"}}`, 422, domain.CodeInvalid, "admin.role", ""},
			{"GET /v1/usage/profiles?from=1/2/2026", "", 422, domain.CodeInvalid, "from", ""},
			{calls, `{"tool": "teleport"}`, 422, domain.CodeUnknownTool, "tool", ""},
			{calls, `{"tool": "mail_read", "arguments": {"id": "1", "folder": "x"}}`, 422, domain.CodeInvalid, "arguments", "folder"},
			{calls, `{"tool": "mail_read", "arguments": {"id": "1", "id": "2"}}`, 422, domain.CodeInvalid, "arguments", ""},
			{calls, send("not an address", "s", "b"), 422, domain.CodeInvalid, "arguments.to[0]", ""},
			{calls, send("a@example.org, b@example.org", "s", "b"), 422, domain.CodeInvalid, "arguments.to[0]", ""},
			{calls, send(`a@example.org\r\nBcc: eve@example.net`, "s", "b"), 422, domain.CodeInvalid, "arguments.to[0]", ""},
			{calls, send("a@example.org", `s\nBcc: eve@example.net`, "b"), 422, domain.CodeInvalid, "arguments.subject", ""},
			{calls, send("a@example.org", "s", `a\u0000b`), 422, domain.CodeInvalid, "arguments.body", ""},
			{calls, send("a@example.org", "s", strings.Repeat("x", domain.MaxTextBytes+1)), 413, domain.CodeTooLarge, "arguments.body", ""},
			{calls, strings.Repeat(" ", 8<<20+1), 413, domain.CodeTooLarge, "", "limit"},
			{"GET /v1/runs?status=asleep", "", 422, domain.CodeInvalid, "status", ""},
			{"GET /v1/runs?cursor=nonsense", "", 422, domain.CodeInvalid, "cursor", ""},
			{"GET /v1/runs?limit=0", "", 422, domain.CodeInvalid, "limit", ""},
			{"GET /v1/proposals?run=x", "", 422, domain.CodeInvalid, "run", ""},
			{"GET /v1/proposals?run_id=%00", "", 422, domain.CodeInvalid, "query", ""},
			{"GET /v1/runs/%00", "", 404, domain.CodeNotFound, "", "route"},
			{"GET /v1/runs/run_absent", "", 404, domain.CodeNotFound, "", "run"},
		} {
			got, label := s.Raw(s.Token, c.route, c.body), c.route+" "+domain.Excerpt(c.body, 120)
			assert.Equal(t, c.status, got.Status, label)
			assert.Equal(t, "application/problem+json", got.Header.Get("Content-Type"), label)
			assert.Equal(t, c.code, got.Problem.Code, label)
			assert.Equal(t, c.field, got.Problem.Field, label)
			assert.Contains(t, got.Problem.Detail, c.detail, label)
			assert.Less(t, len(got.Body), 2000, label)
		}
		assert.Equal(t, before, s.Events(run.ID))
		assert.Len(t, must(s.API.ListWorkItems(t.Context(), domain.WorkItemFilter{}).All())(t), 1)
		assert.Len(t, must(s.API.ListRuns(t.Context(), domain.RunFilter{}).All())(t), 1)
	})
}

func TestPunctuationInsideATextIsNotCountedAsValues(t *testing.T) {
	t.Parallel()
	text := `\"` + strings.Repeat("{,[", 100_000)
	assert.Len(t, servertest.New(t, servertest.Setup{}).WorkItem(domain.DocumentUpload{Name: "a.txt", Text: &text}).Documents, 1)
}

func TestRepeatedRequestsCreateOnce(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		s, ctx := servertest.New(t, servertest.Setup{Database: database}), t.Context()
		request := domain.WorkItemRequest{Title: "Once", Instructions: "Only once."}
		item := must(s.API.Once("item").CreateWorkItem(ctx, request))(t)
		assert.Equal(t, item, must(s.API.Once("item").CreateWorkItem(ctx, request))(t))
		assert.Equal(t, domain.CodeKeyReused, usertest.Refusal(s.API.Once("item").ReviseWorkItem(ctx, item.ID, request)))
		var twins sync.WaitGroup
		for range 8 {
			twins.Go(func() {
				_, err := s.API.Once("run").StartRun(ctx, domain.RunRequest{WorkItemID: item.ID, Driver: domain.DriverExternal})
				assert.NoError(t, err)
			})
		}
		twins.Wait()
		runs := must(s.API.ListRuns(ctx, domain.RunFilter{}).All())(t)
		require.Len(t, runs, 1)

		keyed, other := usertest.Use(domain.ToolMailSend, usertest.Note("Keyed")), usertest.Use(domain.ToolMailSend, usertest.Note("Other"))
		keyed.Key, other.Key = "reply", "reply"
		assert.Equal(t, s.Submit(runs[0], keyed).ID, s.Submit(runs[0], keyed).ID)
		assert.Equal(t, domain.CodeKeyReused, usertest.Refusal(s.API.SubmitCall(ctx, runs[0].ID, other)))
		assert.Len(t, s.Pending(runs[0]), 1)

		token := must(s.API.Once("token").CreateToken(ctx, domain.TokenRequest{Name: "bot"}))(t)
		assert.Equal(t, domain.IssuedToken{Token: token.Token}, must(s.API.Once("token").CreateToken(ctx, domain.TokenRequest{Name: "bot"}))(t))
		link := must(s.API.Once("link").CreateSignInLink(ctx))(t)
		assert.Equal(t, domain.SignInLink{ExpiresAt: link.ExpiresAt}, must(s.API.Once("link").CreateSignInLink(ctx))(t))
		ann := must(s.API.AddPerson(ctx, domain.PersonRequest{Name: "ann"}))(t)
		replaced := must(s.API.Once("replace").ReplaceToken(ctx, ann.ID))(t)
		assert.Equal(t, domain.IssuedToken{Token: replaced.Token}, must(s.API.Once("replace").ReplaceToken(ctx, ann.ID))(t))
		assert.Equal(t, ann.ID, s.As(replaced.Secret).Self().Person.ID, "the repeat revoked nothing")
	})
}
