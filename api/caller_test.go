package api_test

import (
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/testing/storetest"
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
func deciders(ok int) access  { return access{ok, 403, 403, 404, ok, ok, 403, 404} }
func stoppers(ok int) access  { return access{ok, 403, 403, 404, ok, 403, 403, 404} }
func ourAdmins(ok int) access { return access{403, 403, 403, 403, ok, 403, 403, 404} }

const (
	itemBody  = `{"title": "t", "instructions": "i"}`
	grantBody = `"tool": "mail_send", "condition": "false", "expires_in": "1h"`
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
	{"GET /v1/runs/{id}/calls", "$run", "", readers()},
	{"GET /v1/runs/{id}/calls/{call}", "$run", "", readers()},
	{"POST /v1/runs/{id}/calls", "$run", `{"tool": "mail_search"}`, drivers(200)},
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
	{"GET /v1/proposals/{id}", "$proposal", "", readers()},
	{"POST /v1/proposals/{id}/approve", "$proposal", `{"digest": "$digest"}`, deciders(200)},
	{"POST /v1/proposals/{id}/approve", "$proposal", `{"digest": "$digest", "grant": {` + grantBody + `, "scope": "standing"}}`, holder(409)},
	{"POST /v1/proposals/{id}/reject", "$proposal", "", deciders(200)},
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
	{"POST /v1/proposals/{id}/claim", "$proposal", "", drivers(409)},
	{"POST /v1/proposals/{id}/report", "$proposal", `{"outcome": "executed"}`, drivers(409)},
	{"POST /v1/proposals/{id}/undo", "$proposal", "", holder(409)},
	{"GET /v1/proposals/{id}/suggested-grant", "$proposal", "", holder(409)},
	{"GET /v1/proposals/{id}/suggested-memory", "$proposal", "", holder(200)},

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
		for tokens := range slices.Chunk(o.dead, domain.StrangerRequestsPerMinute/len(rows)) {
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
