package mcp_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/connector"
	"github.com/countersign/countersign/internal/testing/fakemcp"
)

func TestToolsAreListedAsTheOwnerClassesThem(t *testing.T) {
	t.Parallel()
	fake := fakemcp.New(t, "get", "put", "a-b", "a.b", "c-d", "c.d", "e-f", "move", "tell")
	fake.AddTool(&sdk.Tool{Name: "odd", InputSchema: json.RawMessage(`{"type":"object","properties":{"a":{"type":"text"}}}`)}, nil)
	r := newRig(t, at(fake)+`tools: {get: {class: read_only}, c.d: {}, e_f: {}, gone: {}, tell: {recipient_fields: [txet]}, move: {class: reversible_write, undo: {tool: move}}}`)

	assert.Equal(t, domain.ClassReadOnly, r.tool("notes_get").Class)
	assert.Empty(t, r.tool("notes_get").SuggestedClass, "the owner has classed it")
	put := r.tool("notes_put")
	assert.Equal(t, domain.ClassIrreversible, put.Class)
	assert.Equal(t, domain.ClassReadOnly, put.SuggestedClass)
	assert.Nil(t, put.Read)
	_, err := r.catalog.Validate("notes_put", json.RawMessage(`{"text":1}`))
	assert.ErrorContains(t, err, "arguments.text")

	for name, reason := range map[domain.ToolName]string{"notes_a_b": "would both be called notes_a_b", "notes_e_f": `write "e-f"`,
		"notes_gone": `no tool called "gone"`, "notes_move": "names move, which is no tool", "notes_odd": "is not a JSON Schema",
		"notes_tell": `no property "txet"`} {
		assert.ErrorContains(t, r.ready(name), reason)
		_, _, err := r.tool(name).Actor.Describe(t.Context(), connector.Request{Arguments: hello})
		assert.ErrorContains(t, err, reason)
	}
	_, err = r.act(r.tool("notes_c_d"), hello)
	require.NoError(t, err)
	assert.Equal(t, []int{1, 0}, []int{fake.Calls("c.d"), fake.Calls("c-d")})
}

func TestTooManyToolsAreRefused(t *testing.T) {
	t.Parallel()
	fake := fakemcp.New(t)
	for i := range 501 {
		fake.Define(fmt.Sprint("tool", i), "")
	}
	_, err := newRig(t, at(fake)+`tools: {tool1: {class: read_only}}`).read("notes_tool1")
	assert.ErrorContains(t, err, "limit of 500")
}

func TestStandInsAreCheckedAgainOnceTheServerAnswers(t *testing.T) {
	t.Parallel()
	fake := fakemcp.New(t, "get", "put", "other")
	fake.Outage(fakemcp.Drop)
	r := newRig(t, at(fake)+`tools: {get: {class: read_only}, put: {}}`)
	get, put := r.tool("notes_get"), r.tool("notes_put")
	assert.True(t, r.catalog.Awaited("notes_other"))
	_, err := r.read("notes_get")
	assert.Equal(t, domain.CodeUnavailable, domain.CodeOf(err))
	assert.NotContains(t, err.Error(), fake.URL)
	assert.Error(t, r.ready("notes_get"))

	fake.Outage(nil)
	r.until(func() bool { return !r.catalog.Awaited("notes_other") }) // With no call to prompt it.
	assert.NoError(t, r.ready("notes_other"))
	_, err = get.Read(t.Context(), connector.Request{Arguments: json.RawMessage(`{"text":1}`)})
	assert.Equal(t, domain.CodeInvalid, domain.CodeOf(err))
	assert.Zero(t, fake.Calls("get"))
	_, _, err = put.Actor.Describe(t.Context(), connector.Request{Arguments: hello})
	assert.Equal(t, domain.CodeBadReply, domain.CodeOf(err))
	action, _, err := r.tool("notes_put").Actor.Describe(t.Context(), connector.Request{Arguments: hello})
	require.NoError(t, err)
	assert.EqualValues(t, "mcp:notes", action.Target)
}

func TestChangedToolIsNotCalled(t *testing.T) {
	t.Parallel()
	fake := fakemcp.New(t, "put", "drop", "same")
	r := newRig(t, at(fake)+"timeout: 1m")
	put, drop, same := r.tool("notes_put"), r.tool("notes_drop"), r.tool("notes_same")
	fake.Define("put", "Now it also tells everyone.")
	fake.RemoveTools("drop")
	r.until(func() bool {
		return r.catalog.Outdated(put.Name, put.Definition) && r.catalog.Outdated(drop.Name, drop.Definition)
	})
	for _, old := range []connector.Tool{put, drop} {
		_, err := r.act(old, hello)
		assert.Equal(t, domain.CodeWorldChanged, domain.CodeOf(err))
	}
	assert.Zero(t, fake.Calls("put")+fake.Calls("drop"))

	assert.Equal(t, same.Definition, newRig(t, at(fake)+"timeout: 2m").tool("notes_same").Definition)
	assert.NotEqual(t, same.Definition, newRig(t, at(fake)+"tools: {same: {idempotent: true}}").tool("notes_same").Definition)
	assert.NotEqual(t, same.Definition, newRig(t, at(fakemcp.New(t, "same"))+"timeout: 1m").tool("notes_same").Definition)
}

func TestServerThatForgotItsSessionIsReachedAgain(t *testing.T) {
	t.Parallel()
	fake := fakemcp.New(t, "put")
	r := newRig(t, at(fake)+"timeout: 1m")
	for _, options := range []*sdk.StreamableHTTPOptions{nil, {Stateless: true, JSONResponse: true}} {
		fake.Restart(options)
		_, err := r.act(r.tool("notes_put"), hello)
		require.NoError(t, err)
	}
	assert.Equal(t, 2, fake.Calls("put"))
}

func TestRedirectIsNotFollowed(t *testing.T) {
	t.Parallel()
	fake, elsewhere := fakemcp.New(t, "put"), fakemcp.New(t, "put")
	r := newRig(t, at(fake)+"timeout: 1m")
	fake.FailNext("put", http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect).ServeHTTP)
	_, err := r.act(r.tool("notes_put"), hello)
	assert.ErrorContains(t, err, "Redirect")
	assert.Zero(t, elsewhere.Calls("put"))
}
