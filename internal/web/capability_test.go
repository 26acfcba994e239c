package web

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/countersign/countersign/domain"
)

func TestEveryClassHasWords(t *testing.T) {
	t.Parallel()
	for _, class := range domain.ToolClasses {
		assert.NotEmpty(t, classes[class].meaning, class)
	}
}

func TestAFetchShowsWhereItsAddressCameFrom(t *testing.T) {
	t.Parallel()
	view := approval{Proposal: &domain.Proposal{}, you: "you"}
	view.Provenance.Fetched = domain.Trace{Value: "https://example.net/a", Origin: domain.OriginUntrusted, Source: "message 7"}
	assert.Equal(t, "Addresses that did not come from you: 1 of 1.", view.provenance())
	assert.Regexp(t, `https://example.net/a.*From message 7`, rendered(t, origins(view.traces())))
}

func TestAnUnknownOutcomeSaysWhereToLook(t *testing.T) {
	t.Parallel()
	for want, action := range map[string]domain.Action{
		"Sent folder":          {Tool: domain.ToolMailSend, Arguments: []byte(`{"to":[]}`)},
		"MCP server files":     {Tool: "files_write", Target: "mcp:files"},
		"caller may still rep": {Tool: "refund", Executor: domain.ExecutorCaller},
	} {
		assert.Contains(t, rendered(t, settling(approval{Proposal: &domain.Proposal{Terms: domain.Terms{Action: action}}})), want)
	}
}
