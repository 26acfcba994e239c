package mcp_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/config"
	"github.com/countersign/countersign/internal/connector"
	"github.com/countersign/countersign/internal/connector/mcp"
	"github.com/countersign/countersign/internal/testing/fakemcp"
)

var hello = json.RawMessage(`{"text":"hello"}`)

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "serve" {
		serveOverStdio()
		return
	}
	if err := os.Setenv("NOTES_TOKEN", fakemcp.Token); err != nil {
		panic(err)
	}
	m.Run()
}

// rig is a catalog with one server, called notes.
type rig struct {
	t         *testing.T
	catalog   *connector.Catalog
	server    *mcp.Server
	redefined chan struct{}
	// ended has the root runs that have.
	ended sync.Map
}

func (r *rig) TreeActivity(_ context.Context, root domain.RunID) (open, waiting bool, err error) {
	_, ended := r.ended.Load(root)
	return !ended, root == "run_waiting", nil
}

func at(fake *fakemcp.Server) string {
	return fmt.Sprintf("url: %q, token_env: NOTES_TOKEN, ", fake.URL)
}

func newRig(t *testing.T, fields string) *rig {
	t.Helper()
	settings, err := config.Parse(strings.NewReader("mcp_servers: [{name: notes, " + fields + "}]"))
	require.NoError(t, err)
	r := &rig{t: t, redefined: make(chan struct{}, 100)}
	r.catalog, err = connector.NewCatalog()
	require.NoError(t, err)
	r.server, err = mcp.New(settings.MCPServers[0], r.catalog, func(context.Context) error {
		r.redefined <- struct{}{}
		return nil
	})
	require.NoError(t, err)
	r.server.Trees = r
	r.server.Start(t.Context())
	t.Cleanup(r.server.Close)
	return r
}

func (r *rig) tool(name domain.ToolName) connector.Tool {
	r.t.Helper()
	tool, err := r.catalog.Tool(name)
	require.NoError(r.t, err)
	return tool
}

func (r *rig) ready(name domain.ToolName) error {
	return r.tool(name).Ready(r.t.Context(), domain.Owner{})
}

func (r *rig) read(name domain.ToolName) (json.RawMessage, error) {
	return r.tool(name).Read(r.t.Context(), connector.Request{Arguments: hello})
}

// act does what Relay does.
func (r *rig) act(tool connector.Tool, arguments json.RawMessage) (domain.Receipt, error) {
	delivery, err := tool.Actor.Prepare(r.t.Context(), domain.Owner{}, domain.Terms{Action: domain.Action{Arguments: arguments, Definition: tool.Definition}})
	if err != nil {
		return domain.Receipt{}, err
	}
	ctx, stop := context.WithTimeout(r.t.Context(), delivery.Timeout)
	defer stop()
	return delivery.Do(ctx)
}

// until waits for the catalog to change so that a condition holds.
func (r *rig) until(holds func() bool) {
	r.t.Helper()
	for !holds() {
		select {
		case <-r.redefined:
		case <-time.After(time.Minute):
			r.t.Fatal("the tools never changed as the test expected")
		}
	}
}
