//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
)

// isAGoExample finds a block in the examples that are compiled with the client's tests.
func isAGoExample(u *terminal, text string) {
	squeeze := func(code string) string { return strings.Join(strings.Fields(code), " ") }
	examples := squeeze(string(must(os.ReadFile("../client/example_test.go"))(u.t)))
	require.Contains(u.t, examples, squeeze(text))
}

// hasFieldsOf is for a reply whose type is private to a file.
func hasFieldsOf(file string) func(*terminal, string) {
	return func(u *terminal, text string) {
		var reply map[string]json.RawMessage
		require.NoError(u.t, json.Unmarshal([]byte(text), &reply))
		for field := range reply {
			require.Regexp(u.t, `json:"`+field+`[",]`, string(must(os.ReadFile("../"+file))(u.t)))
		}
	}
}

func tryMailMerge(u *terminal, text string) {
	run := u.begin(domain.RunRequest{Driver: domain.DriverExternal, WorkItemID: u.workItem(guestList(2)).ID})
	before, call := len(u.sent()), u.script(run, text)
	u.until(run.ID, func() bool { return len(u.pending(run)) == 2 })
	for _, proposal := range u.pending(run) {
		u.approve(proposal)
	}
	require.JSONEq(u.t, `{"guest0@example.org": "done", "guest1@example.org": "done"}`, u.scriptResult(call))
	require.Len(u.t, u.sent(), before+2)
}

// tryFetchCondition only previews the grant, so nothing is fetched.
func tryFetchCondition(u *terminal, text string) {
	run := u.external()
	within := u.submit(run, use(domain.ToolWebFetch, fields{"url": "https://example.org/prices"})).ProposalID
	beyond := u.submit(run, use(domain.ToolWebFetch, fields{"url": "https://example.org.example.net/"})).ProposalID
	covered := u.paste(fmt.Sprintf("countersign grant create web_fetch --condition '%s' --preview --json | jq .covered", strings.TrimSpace(text)))
	require.Contains(u.t, covered, within)
	require.NotContains(u.t, covered, beyond)
}
