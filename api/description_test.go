package api_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/internal/testing/servertest"
)

// described has the access that each group of callers in the OpenAPI document stands for.
var described = map[string]access{
	"Any token. A list has only what the caller may read.": anyone(),
	"Any person, and no agent token.":                      persons(200),
	"An owner or an admin, or an agent token of theirs.":   workers(200),
	"An owner or an admin, for their own work.":            owners(200),
	"An admin of the tenant.":                              admins(200),
	"An admin of the server's first tenant.":               hostAdmin(200),
	"The record's owner, the agent token that made it, and any admin, approver or viewer of the tenant.": readers(),
	"The record's owner, or the agent token that made it.":                                               drivers(200),
	"The record's owner, and no agent token.":                                                            holder(200),
	"The record's owner, or an approver or an admin to whom the rules give it.":                          deciders(200),
	"The record's owner, or an admin of the tenant.":                                                     stoppers(200),
	"The record's owner, the agent token that made it, or an admin of the tenant.":                       {owner: 200, maker: 200, admin: 200},
	"The record's owner, or any agent token of theirs that has the tool.":                                {owner: 200, maker: 200, stranger: 200},
	"The person whose token it is.":                                                                      holder(200),
}

// letThrough says which callers get past the checks of who they are. A 404 counts if the owner gets it too, since there is then no such record.
// The last says whether an admin of another tenant is forbidden, which marks a route that is for the first tenant alone.
func (a access) letThrough() (passes []bool) {
	for _, status := range []int{a.owner, a.maker, a.stranger, a.colleague, a.admin, a.approver, a.viewer} {
		passes = append(passes, status != 0 && status != http.StatusForbidden && (status != http.StatusNotFound || a.owner == status))
	}
	return append(passes, a.foreigner == http.StatusForbidden)
}

func TestEachOperationSaysWhoMayCallIt(t *testing.T) {
	t.Parallel()
	var document struct {
		Paths map[string]map[string]struct{ Description string }
	}
	require.NoError(t, json.Unmarshal([]byte(servertest.New(t, servertest.Setup{}).Raw("", "GET /openapi.json", "").Body), &document))
	tried := map[string][][]bool{}
	for _, row := range rows {
		route, _, _ := strings.Cut(row.route, "?")
		tried[route] = append(tried[route], row.want.letThrough())
	}
	for path, methods := range document.Paths {
		for method, operation := range methods {
			_, who, _ := strings.Cut(operation.Description, "Who may call it: ")
			route := strings.ToUpper(method) + " " + path
			assert.Contains(t, tried[route], described[who].letThrough(), "no row of %s agrees with its entry in callers, %q", route, who)
		}
	}
}
