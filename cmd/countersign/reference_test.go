package main

import (
	"flag"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/config"
	"github.com/countersign/countersign/internal/connector/mail"
	"github.com/countersign/countersign/internal/store"
	"github.com/countersign/countersign/internal/testing/reference"
	"github.com/countersign/countersign/internal/testing/servertest"
	"github.com/countersign/countersign/internal/testing/usertest"
)

var update = flag.Bool("update", false, "write the pages in docs/reference, in place of comparing them")

func TestReference(t *testing.T) {
	const checkout = "../.."
	// With a Python that is not there, code_run's description names none of this machine's packages.
	p := &process{store: &store.Store{}, settings: config.Config{Code: config.Code{Python: filepath.Join(t.TempDir(), "python")}}}
	p.mail = &mail.Accounts{Store: p.store, Labelling: true}
	catalog, err := p.newCatalog()
	require.NoError(t, err)
	s := servertest.New(t, servertest.Setup{})
	agent, err := s.API.CreateToken(t.Context(), domain.TokenRequest{Name: "agent"})
	require.NoError(t, err)
	overMCP := s.Send("POST /mcp", `{"jsonrpc": "2.0", "id": 1, "method": "tools/list"}`,
		usertest.Header{"Authorization": "Bearer " + agent.Secret, "Content-Type": "application/json", "Accept": "application/json, text/event-stream"})

	source := reference.NewSource(t, checkout)
	for name, want := range map[string]string{
		"commands.md": reference.Commands(t, newRoot()),
		"api.md":      source.API(s.Raw("", "GET /openapi.json", "").Body),
		"config.md":   source.Config(),
		"tools.md":    source.Tools(catalog, overMCP.Body),
		"limits.md":   source.Limits(),
	} {
		path := filepath.Join(checkout, "docs", "reference", name)
		if *update {
			require.NoError(t, os.WriteFile(path, []byte(want), 0o600))
		} else if got, err := os.ReadFile(path); err != nil || string(got) != want {
			t.Errorf("docs/reference/%s is out of date: run make reference, and commit the result", name)
		}
	}
}
