package api_test

import (
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/testing/servertest"
	"github.com/countersign/countersign/internal/testing/storetest"
	"github.com/countersign/countersign/internal/testing/usertest"
	"github.com/countersign/countersign/internal/throttle"
)

// access is the status that each kind of caller gets. The records are the owner's, and their agent token maker made the runs.
// The stranger is another agent token of theirs, the colleague another owner, and the foreigner an admin of another tenant.
type access struct{ owner, maker, stranger, colleague, admin, approver, viewer, foreigner int }

// Who may use a route that names no record.
func anyone() access          { return access{200, 200, 200, 200, 200, 200, 200, 200} }
func persons(ok int) access   { return access{ok, 403, 403, ok, ok, ok, ok, ok} }
func workers(ok int) access   { return access{ok, ok, ok, ok, ok, 403, 403, ok} }
func owners(ok int) access    { return access{ok, 403, 403, ok, ok, 403, 403, ok} }
func admins(ok int) access    { return access{403, 403, 403, 403, ok, 403, 403, ok} }
func hostAdmin(ok int) access { return access{403, 403, 403, 403, ok, 403, 403, 403} }

// Who may use a route that names one of the owner's records, or of the tenant's.
func readers() access         { return access{200, 200, 404, 404, 200, 200, 200, 404} }
func drivers(ok int) access   { return access{ok, ok, 404, 404, 403, 403, 403, 404} }
func holder(ok int) access    { return access{ok, 403, 403, 404, 403, 403, 403, 404} }
func private() access         { return access{200, 403, 403, 404, 404, 403, 403, 404} }
func deciders() access        { return access{200, 403, 403, 404, 200, 200, 403, 404} }
func stoppers(ok int) access  { return access{ok, 403, 403, 404, ok, 403, 403, 404} }
func ourAdmins(ok int) access { return access{403, 403, 403, 403, ok, 403, 403, 404} }

const (
	itemBody    = `{"title": "t", "instructions": "i"}`
	grantBody   = `"tool": "mail_send", "condition": "false", "expires_in": "1h"`
	routineBody = `{"work_item_id": "$item", "schedule": "30 7 * * 1-5", "time_zone": "Europe/Paris", "expires_in": "30d", "driver": "external"}`
	// twoPeople is the tenant's rule throughout, so that no one caller's yes sends anything, and no grant could cover a mail.
	twoPeople = `{"assurance": {"approvals": [{"tools": ["mail_send"], "count": 2}]}}`
)

// A row is one request. A $name stands for one of the records in caller_record_test.go, and id fills the path's {id}.
// A 409 or a 422 says that the caller was let through to a record that is not in the state for it.
var rows = []struct {
	route, id, body string
	want            access
}{
	{"GET /v1/server", "", "", anyone()},
	{"GET /v1/tools", "", "", anyone()},
	{"GET /v1/models", "", "", owners(200)},
	{"GET /v1/usage", "", "", owners(200)},
	{"GET /v1/usage/profiles", "", "", owners(200)},

	{"POST /v1/work-items", "", itemBody, workers(201)},
	{"GET /v1/work-items", "", "", anyone()},
	{"GET /v1/work-items/{id}", "$item", "", readers()},
	{"GET /v1/work-items/{id}/revisions", "$item", "", readers()},
	{"GET /v1/work-items/{id}/revisions/{revision}/document", "$item", "", readers()},
	{"POST /v1/work-items/{id}/revisions", "$item", itemBody, holder(201)},
	{"POST /v1/work-items/{id}/erase", "$item", "", holder(200)},

	{"POST /v1/runs", "", `{"work_item_id": "$item", "driver": "external"}`, drivers(201)},
	{"POST /v1/runs/preview", "", `{}`, owners(200)},
	{"POST /v1/runs/preview", "", `{"work_item_id": "$item"}`, holder(200)},
	{"GET /v1/runs", "", "", anyone()},
	{"GET /v1/runs/{id}", "$run", "", readers()},
	{"GET /v1/runs/{id}/steps", "$run", "", readers()},
	{"GET /v1/runs/{id}/events", "$run", "", readers()},
	{"GET /v1/runs/{id}/live", "$run", "", readers()},
	{"GET /v1/runs/{id}/evidence", "$run", "", readers()},
	{"GET /v1/runs/{id}/report", "$run", "", readers()},
	{"GET /v1/runs/{id}/unmailed", "$run", "", readers()},
	{"GET /v1/runs/{id}/sheets", "$run", "", readers()},
	{"POST /v1/runs/{id}/own-sheet", "$run", `{"name": "absent.csv", "sha256": "0"}`, holder(422)},
	{"GET /v1/runs/{id}/calls", "$run", "", readers()},
	{"GET /v1/runs/{id}/calls/{call}", "$run", "", readers()},
	{"GET /v1/runs/{id}/files", "$run", "", readers()},
	{"GET /v1/runs/{id}/file", "$writer", "", readers()},
	{"GET /v1/runs/{id}/calls/{call}/pictures/{number}", "$run", "", readers()},
	{"POST /v1/runs/{id}/calls", "$run", `{"tool": "mail_search"}`, drivers(200)},
	{"POST /v1/calls", "", `{"tool": "mail_search", "key": "$name"}`, workers(200)},
	// A key is its owner's, and is shared by each of their tokens that has the tool.
	{"GET /v1/calls/{id}", "$keyed", "", access{200, 200, 200, 404, 404, 404, 404, 404}},
	{"POST /v1/calls/withdraw", "", `{"tool": "mail_send", "key": "$key"}`, access{200, 200, 404, 404, 404, 403, 403, 404}},
	{"POST /v1/runs/{id}/finish", "$run", "", drivers(200)},
	{"POST /v1/runs/{id}/cancel", "$run", "", access{200, 200, 404, 404, 200, 403, 403, 404}},
	{"POST /v1/runs/{id}/pause", "$run", "", stoppers(200)},
	{"POST /v1/runs/{id}/resume", "$paused", "", holder(200)},
	{"POST /v1/runs/{id}/retry", "$ended", "", holder(409)},
	{"POST /v1/runs/resume", "", `{"ids": ["$paused"]}`, owners(200)},
	{"POST /v1/runs/retry", "", `{"ids": ["$ended"]}`, owners(200)},
	{"POST /v1/runs/{id}/assure", "$run", "", holder(200)},
	{"POST /v1/runs/{id}/advance", "$ended", `{"verdict_id": "v"}`, holder(409)},
	{"POST /v1/runs/{id}/steer", "$ended", `{"message": "m"}`, holder(409)},
	{"POST /v1/runs/{id}/follow-up", "$answered", `{}`, holder(201)},
	{"POST /v1/runs/{id}/erase", "$ended", "", holder(200)},

	{"GET /v1/proposals", "", "", anyone()},
	{"GET /v1/proposals/{id}/attachment", "$attaching", "", readers()},
	{"GET /v1/proposals/{id}", "$proposal", "", readers()},
	{"POST /v1/proposals/{id}/approve", "$proposal", `{"digest": "$digest"}`, deciders()},
	{"POST /v1/proposals/{id}/approve", "$proposal", `{"digest": "$digest", "grant": {` + grantBody + `, "scope": "standing"}}`, holder(409)},
	{"GET /v1/proposals/{id}/situation", "$proposal", "", deciders()},
	{"GET /v1/proposals/{id}/choices", "$proposal", "", holder(200)},
	{"POST /v1/proposals/{id}/reject", "$proposal", "", deciders()},
	{"POST /v1/proposals/decide", "", `{"decisions": [{"id": "$proposal", "outcome": "approved", "digest": "$digest"}]}`, persons(200)},
	{"POST /v1/proposals/{id}/edit", "$proposal", `{"arguments": {"to": ["ada@example.org"], "subject": "s", "body": "b"}}`, holder(201)},
	{"POST /v1/proposals/{id}/settle", "$proposal", `{"outcome": "executed"}`, stoppers(409)},
	{"POST /v1/proposals/settle", "", `{"ids": ["$proposal"], "outcome": "executed"}`, persons(200)},
	{"GET /v1/inbox", "", "", anyone()},
	{"GET /v1/impact?of=policy", "", "", admins(200)},
	{"POST /v1/policy/preview", "", `{"assurance": {}}`, admins(200)},
	{"GET /v1/work-items/{id}/rerun", "$item", "", holder(200)},
	{"POST /v1/proposals/{id}/dismiss", "$proposal", "", holder(409)},
	{"POST /v1/proposals/{id}/look", "$proposal", "", stoppers(409)},
	{"POST /v1/proposals/{id}/propose-again", "$proposal", "", holder(409)},
	{"POST /v1/proposals/{id}/draft", "$proposal", `{"digest": "$digest"}`, holder(201)},
	{"POST /v1/proposals/{id}/claim", "$proposal", "", drivers(409)},
	{"POST /v1/proposals/{id}/report", "$proposal", `{"outcome": "executed"}`, drivers(409)},
	{"POST /v1/proposals/{id}/undo", "$proposal", "", holder(409)},
	{"GET /v1/proposals/{id}/suggested-grant", "$proposal", "", holder(409)},
	{"GET /v1/proposals/{id}/suggested-memory", "$proposal", "", holder(200)},

	{"GET /v1/passkeys", "", "", persons(200)},
	{"DELETE /v1/passkeys/{id}", "none", "", persons(404)},
	{"GET /v1/confirmations/{id}", "none", "", persons(404)},

	{"GET /v1/questions", "", "", anyone()},
	{"GET /v1/questions/{id}", "$question", "", readers()},
	{"POST /v1/questions/{id}/answer", "$question", `{"answer": "Yes"}`, holder(200)},

	{"POST /v1/grants", "", `{` + grantBody + `, "scope": "standing"}`, owners(201)},
	{"POST /v1/grants", "", `{` + grantBody + `, "scope": "run", "run_id": "$run"}`, holder(201)},
	{"POST /v1/grants", "", `{` + grantBody + `, "scope": "work_item", "work_item_id": "$item"}`, holder(201)},
	{"POST /v1/grants/preview", "", `{"tool": "mail_send", "condition": "true", "expires_in": "1h", "scope": "standing"}`, owners(200)},
	{"GET /v1/grants", "", "", owners(200)},
	{"GET /v1/grants/{id}", "$grant", "", private()},
	{"POST /v1/grants/{id}/reinstate", "$grant", "", private()},
	{"DELETE /v1/grants/{id}", "$grant", "", private()},

	{"POST /v1/routines", "", routineBody, holder(201)},
	{"POST /v1/routines/preview", "", routineBody, holder(200)},
	{"GET /v1/routines", "", "", owners(200)},
	{"GET /v1/routines/{id}", "$routine", "", private()},
	{"POST /v1/routines/{id}/pause", "$routine", "", private()},
	{"POST /v1/routines/{id}/resume", "$routine", "", private()},
	{"DELETE /v1/routines/{id}", "$routine", "", private()},

	{"POST /v1/memories", "", `{"kind": "user", "text": "t"}`, owners(201)},
	{"POST /v1/memories", "", `{"kind": "user", "text": "t", "scope": "work_item", "work_item_id": "$item"}`, holder(201)},
	{"POST /v1/memories", "", `{"kind": "user", "text": "t", "edit_id": "$proposal"}`, holder(201)},
	{"GET /v1/memories", "", "", owners(200)},
	{"GET /v1/memories/{id}", "$memory", "", private()},
	{"PATCH /v1/memories/{id}", "$memory", `{"text": "t"}`, private()},
	{"DELETE /v1/memories/{id}", "$memory", "", private()},

	{"POST /v1/profiles", "", `{"name": "n"}`, owners(201)},
	{"GET /v1/profiles", "", "", owners(200)},
	{"GET /v1/profiles/{name}", "$profile", "", private()},
	{"GET /v1/profiles/{name}/admissions", "$profile", "", private()},
	{"POST /v1/profiles/{name}/rollback", "$profile", "", private()},
	{"POST /v1/profiles/propose", "", `{"name": "p", "instructions": "i"}`, owners(201)},
	{"POST /v1/profiles/diff", "", `{"profile": {"name": "$profile"}}`, owners(200)},
	{"POST /v1/profiles/diff", "", `{"proposal_id": "$admission"}`, holder(200)},
	{"POST /v1/cases", "", `{"run_id": "$ended"}`, holder(201)},
	{"GET /v1/cases", "", "", owners(200)},
	{"GET /v1/cases/{id}", "$case", "", private()},
	{"DELETE /v1/cases/{id}", "$case", "", private()},
	{"POST /v1/evaluations", "", `{"candidate": {"proposal_id": "$admission"}, "cases": ["$case"]}`, holder(201)},
	{"GET /v1/evaluations", "", "", owners(200)},
	{"GET /v1/evaluations/{id}", "$evaluation", "", private()},
	{"POST /v1/evaluations/{id}/cancel", "$evaluation", "", private()},

	{"GET /v1/logins", "", "", owners(200)},
	{"PUT /v1/logins", "", `{"site": "shop.example.org", "username": "ada", "password": "p"}`, owners(200)},
	{"DELETE /v1/logins?site=nowhere.example.org", "", "", owners(404)},
	{"GET /v1/connections", "", "", owners(200)},
	{"GET /v1/connections/{id}", "nowhere", "", owners(404)},
	{"PUT /v1/connections/{id}", "nowhere", `{"password": "p"}`, owners(404)},
	{"DELETE /v1/connections/{id}", "nowhere", "", owners(404)},
	{"POST /v1/connections/{id}/consent", "nowhere", `{"redirect_uri": "http://127.0.0.1:1/"}`, owners(404)},
	{"GET /v1/connections/gmail", "", "", owners(200)},
	{"PUT /v1/connections/gmail", "", `{"refresh_token": "r"}`, owners(409)},
	{"DELETE /v1/connections/gmail", "", "", owners(200)},
	{"POST /v1/connections/gmail/consent", "", `{"redirect_uri": "http://127.0.0.1:1/"}`, owners(409)},
	{"GET /v1/webhooks", "", "", admins(200)},
	{"POST /v1/webhooks/{name}/test", "phone", "", ourAdmins(200)},

	{"POST /v1/tokens", "", `{"name": "n"}`, owners(201)},
	{"POST /v1/tokens", "", `{"name": "n", "role": "personal"}`, persons(201)},
	{"GET /v1/tokens", "", "", persons(200)},
	{"POST /v1/tokens/{id}/reinstate", "$token", "", private()},
	{"DELETE /v1/tokens/{id}", "$token", "", access{200, 403, 403, 404, 404, 404, 404, 404}},
	{"POST /v1/sign-in-links", "", "", persons(201)},

	{"POST /v1/people", "", `{"name": "$name"}`, admins(201)},
	{"GET /v1/people", "", "", persons(200)},
	{"GET /v1/people/{id}", "$person", "", access{200, 403, 403, 200, 200, 200, 200, 404}},
	{"PATCH /v1/people/{id}", "$person", `{"role": "admin"}`, ourAdmins(200)},
	{"DELETE /v1/people/{id}", "$person", "", ourAdmins(200)},
	{"POST /v1/people/{id}/token", "$person", "", ourAdmins(201)},
	{"POST /v1/tenants", "", `{"name": "$name", "admin": {"name": "a"}}`, hostAdmin(201)},
	{"GET /v1/tenants", "", "", hostAdmin(200)},
	{"GET /v1/policy", "", "", persons(200)},
	{"PUT /v1/policy", "", twoPeople, admins(200)},
	{"GET /v1/search?q=e", "", "", persons(200)},
	{"GET /v1/audit", "", "", persons(200)},
	{"GET /v1/audit/archive", "", "", persons(200)},

	{"POST /mcp", "", `{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "countersign_status", "arguments": {"handle": "$handle"}}}`,
		access{403, 200, 200, 403, 403, 403, 403, 403}},
}

func TestEveryRouteAsEveryCaller(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		o := newOffice(t, database)
		covered := map[string]bool{}
		for _, row := range rows {
			route, _, _ := strings.Cut(row.route, "?")
			covered[route] = true
		}
		require.ElementsMatch(t, append(slices.Collect(maps.Keys(o.Operations())), "POST /mcp"), slices.Collect(maps.Keys(covered)), "each route needs a row")

		// First all that must change nothing, on one set of records.
		shared := o.fresh()
		for name := range makers {
			shared.get(name)
		}
		before := shared.state()
		for tokens := range slices.Chunk(o.dead, throttle.StrangerRequestsPerMinute/len(rows)) {
			o.Restart() // It renews the allowance of strangers.
			for _, token := range tokens {
				for _, row := range rows {
					assert.Equal(t, http.StatusUnauthorized, shared.ask(token, row.route, row.id, row.body).Status, row.route)
				}
			}
		}
		var changes []func()
		for _, row := range rows {
			for _, caller := range o.callers(row.want) {
				try := func(on *records) {
					got, label := on.ask(caller.token, row.route, row.id, row.body), row.route+" "+row.body+" as "+caller.name
					assert.Equal(t, caller.status, got.Status, "%s: %s", label, got.Body)
					for _, hidden := range slices.Concat(shared.hiddenFrom(caller, row.route), on.hiddenFrom(caller, row.route)) {
						if !strings.Contains(got.asked, hidden) {
							assert.NotContains(t, got.Body, hidden, label)
						}
					}
				}
				if caller.status == http.StatusForbidden || caller.status == http.StatusNotFound || strings.HasPrefix(row.route, "GET") {
					try(shared)
				} else {
					changes = append(changes, func() { try(o.fresh()) })
				}
			}
		}
		assert.Equal(t, before, shared.state())

		for _, change := range changes {
			change()
		}
		assert.Empty(t, o.Sent())
		assert.Empty(t, must(o.API.ListProposals(t.Context(), domain.ProposalFilter{Status: domain.ProposalApproved}).All())(t))
		for _, open := range []string{"GET /healthz", "GET /readyz"} {
			assert.Equal(t, http.StatusOK, o.Raw("", open, "").Status)
		}
	})
}

// exhaust repeats a request until it is refused for its rate.
func exhaust(s *servertest.Server, route string, header fields) usertest.Reply {
	s.T.Helper()
	for range 1000 {
		if got := s.Visit(route, nil, header); got.Status == http.StatusTooManyRequests {
			return got
		}
	}
	s.T.Fatalf("%s was never refused", route)
	return usertest.Reply{}
}

func TestRateLimits(t *testing.T) {
	t.Parallel()
	s, ctx := servertest.New(t, servertest.Setup{Config: "rate_limit: {requests_per_minute: 20}\n"}), t.Context()
	for _, request := range []domain.TokenRequest{{RequestsPerMinute: 21}, {RequestsPerMinute: -1}, {RequestsPerMinute: 1, Role: domain.TokenPersonal}} {
		request.Name = "wrong"
		require.Equal(t, "requests_per_minute", usertest.Blamed(s.API.CreateToken(ctx, request)))
	}
	bot := must(s.API.CreateToken(ctx, domain.TokenRequest{Name: "bot", RequestsPerMinute: 1}))(t)
	other, runs := must(s.API.CreateToken(ctx, domain.TokenRequest{Name: "other"}))(t), []domain.Run{s.External(), s.External()}
	laptop, phone := s.Session(s.Token), s.Session(s.Token)

	asBot := fields{"Authorization": "Bearer " + bot.Secret}
	assert.Equal(t, http.StatusOK, s.Visit("GET /v1/tools", nil, asBot).Status)
	for _, route := range []string{"GET /v1/tools", "POST /mcp", "POST /v1/runs/" + string(runs[0].ID) + "/cancel"} {
		got := exhaust(s, route, asBot)
		assert.Equal(t, "application/problem+json", got.Header.Get("Content-Type"), route)
		assert.Equal(t, domain.CodeRateLimited, got.Problem.Code, route)
		assert.Contains(t, got.Body, "the limit is 1 a minute", route)
		assert.InDelta(t, 31, must(strconv.Atoi(got.Header.Get("Retry-After")))(t), 30, route)
	}
	// This body never comes, so only a refusal that does not wait for it can be read.
	body, unwritten := io.Pipe()
	upload := must(http.NewRequestWithContext(ctx, http.MethodPost, s.URL+"/v1/work-items", body))(t)
	upload.ContentLength, upload.Header = 10<<20, http.Header{"Authorization": {asBot["Authorization"]}}
	response, err := new(http.Transport).RoundTrip(upload)
	require.NoError(t, err)
	assert.Equal(t, http.StatusTooManyRequests, response.StatusCode)
	require.NoError(t, unwritten.Close())
	require.NoError(t, response.Body.Close())

	// A flood, and the refreshes that it sets off, leave the owner's allowance alone.
	exhaust(s, "GET /v1/tools", fields{"Authorization": "Bearer " + other.Secret})
	exhaust(s, "GET /", fields{"Cookie": laptop["Cookie"], "Countersign-Refresh": "1"})
	assert.Equal(t, http.StatusOK, s.Visit("GET /", nil, laptop).Status)

	// With that spent too, by any of the token's sign-ins, they can still stop things.
	refused := exhaust(s, "GET /", phone)
	assert.Contains(t, refused.Body, "the limit is 20 a minute")
	assert.NotEmpty(t, refused.Header.Get("Retry-After"))
	for range 5 {
		assert.Equal(t, http.StatusSeeOther, s.Visit("POST /runs/"+string(runs[0].ID)+"/cancel", url.Values{}, laptop).Status)
		assert.Equal(t, http.StatusOK, s.Raw(s.Token, "POST /v1/runs/"+string(runs[1].ID)+"/cancel", "").Status)
		assert.Equal(t, http.StatusOK, s.Raw(s.Token, "DELETE /v1/tokens/"+string(other.ID), "").Status)
	}
}

func TestStrangersAreLimitedAndKeepNobodyOut(t *testing.T) {
	t.Parallel()
	s := servertest.New(t, servertest.Setup{})
	for _, route := range []string{"GET /v1/runs", "POST /mcp", "GET /openapi.json", "GET /login", "POST /login", "GET /"} {
		limited := false
		for i := 0; i < 10*throttle.StrangerRequestsPerMinute && !limited; i++ {
			limited = s.Visit(route, nil, nil).Status == http.StatusTooManyRequests
		}
		assert.True(t, limited, route)
	}
	must(s.API.GetServer(t.Context()))(t)
	assert.Equal(t, http.StatusOK, s.Visit("GET /", nil, s.Session(s.Token)).Status)
}
