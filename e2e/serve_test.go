package e2e

import (
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/client"
	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/ops/version"
	"github.com/countersign/countersign/internal/testing/fakemodel"
	"github.com/countersign/countersign/internal/testing/temporaltest"
)

func TestFirstStartAndSecondServer(t *testing.T) {
	t.Parallel()
	s := newSite(t, setup{args: []string{"--public-url", "https://countersign.example.org"}})
	s.server.expect("run: countersign login")
	assert.NotContains(t, s.server.text(), s.token)
	assert.Contains(t, s.raw("", "GET /openapi.json", "").Body, "https://countersign.example.org")
	for _, name := range []string{"owner.token", "secret.key", "signing.key", "countersign.db", "temporal.db"} {
		assert.Equal(t, fs.FileMode(0o600), must(os.Stat(filepath.Join(s.dir, name)))(t).Mode(), name)
	}
	for _, entry := range must(os.ReadDir(s.dir))(t) { // A folder that its owner made by hand is open to others.
		assert.Zero(t, must(entry.Info())(t).Mode().Perm()&0o077, entry.Name())
	}
	second := launch(t, nil, "serve", "--data-dir", s.dir, "--listen", "127.0.0.1:0")
	assert.Equal(t, 1, second.wait())
	assert.Contains(t, second.text(), "another server is using")
	assert.Contains(t, second.text(), "more than one process needs --temporal-address and --database-url")

	// Revoking the owner's token and starting again is how it is replaced.
	old := client.New(s.url, s.token)
	s.withToken(domain.TokenPersonal)
	must(old.RevokeToken(t.Context(), must(old.GetServer(t.Context()))(t).Token.ID))(t)
	s.crash()
	assert.Equal(t, domain.CodeUnauthenticated, refusal(old.GetServer(t.Context())))
	assert.Equal(t, domain.TokenPersonal, must(s.api.GetServer(t.Context()))(t).Token.Role)
}

func TestBadConfigStopsStartUp(t *testing.T) {
	t.Parallel()
	for config, cause := range map[string]string{
		"assurance:\n  max_recipients: 5\n  colour: red\n":                `line 3: unknown field "colour"`,
		"assurance:\n  rules: [{name: typo, require: 'recipents == []'}]": `rule "typo" does not compile`,
		"gmail: {client_id: x, client_secret_env: NOT_SET}":               "NOT_SET is not set",
	} {
		file := filepath.Join(t.TempDir(), "mine.yaml")
		require.NoError(t, os.WriteFile(file, []byte(config), 0o600))
		server := launch(t, []string{"COUNTERSIGN_CONFIG=" + file, "COUNTERSIGN_LISTEN=127.0.0.1:0"}, "serve")
		assert.Equal(t, 1, server.wait())
		assert.Contains(t, server.text(), cause)
	}
}

func TestAKeyAndAModelNameAreEnough(t *testing.T) {
	t.Parallel()
	model := fakemodel.New(t, fakemodel.Turns(fakemodel.Reply{Text: "Nothing to do."}))
	s := newSite(t, setup{})
	s.env, s.args = []string{"OPENAI_API_KEY=" + fakemodel.Key, "OPENAI_BASE_URL=" + model.URL}, []string{"--model", "named"}
	s.crash()
	assert.Equal(t, "Nothing to do.", s.await(s.agent(), domain.RunCompleted, "").Answer)
	assert.Equal(t, "named", model.Requests()[0].Model)
}

func TestServerUsesAnotherTemporal(t *testing.T) {
	t.Parallel()
	temporal := temporaltest.New(t)
	shared := setup{args: []string{"--temporal-address", temporal.Address}}
	guest := newSite(t, shared)
	for _, s := range []*site{newSite(t, shared), guest} {
		proposal := s.propose(s.external(), note("Shared"))
		s.approve(proposal)
		s.outcome(proposal, domain.ProposalExecuted)
		assert.Len(t, s.sent(), 1)
	}
	assert.NoFileExists(t, filepath.Join(guest.dir, "temporal.db"))

	// With Temporal away, a decision is still committed and reads still work.
	proposal := guest.propose(guest.external(), note("Kept"))
	temporal.Kill()
	guest.approve(proposal)
	assert.Equal(t, domain.ProposalApproved, guest.proposal(proposal.ID).Status)
	assert.Equal(t, domain.CodeUnavailable, guest.raw("", "GET /readyz", "").Problem.Code)

	// The signal was lost, so only the sweep can deliver it.
	temporal.Start()
	guest.crash()
	guest.outcome(proposal, domain.ProposalExecuted)
}

func TestOneVersionEverywhere(t *testing.T) {
	t.Parallel()
	s := newSite(t, setup{})
	build := printed[version.Build](launch(t, nil, "version", "--json"))
	assert.Equal(t, runtime.GOOS+"/"+runtime.GOARCH, build.Platform)
	assert.Equal(t, build, printed[version.Build](launch(t, nil, "--version", "--json")))
	for _, asked := range []string{"version", "--version"} {
		assert.Equal(t, "countersign "+build.String()+"\n", launch(t, nil, asked).ends(0))
	}
	assert.Equal(t, build.Version, must(s.api.GetServer(t.Context()))(t).Version)
	assert.Contains(t, s.raw("", "GET /openapi.json", "").Body, `"version":"`+build.Version+`"`)
}
