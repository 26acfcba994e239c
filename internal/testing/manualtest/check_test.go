package manualtest

import (
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// trueManual has ´ for each backtick.
const trueManual = `# Command line

| Command | |
|---|---|
| ´memory add TEXT´, ´delete ID´ | ´--kind´ is [a kind](#the-rest). |
| ´serve´ | See [the start](../README.md). |

## The rest

´countersign serve --listen ADDRESS´ reads ´COUNTERSIGN_LISTEN´ and ´mail.label´, and writes ´owner.token´.
´GET´, ´POST /v1/runs´ and ´GET /runs/{run}´, ´…/steps´ take ´{run_id}´ or give ´not_found´, as ´/login´ does.
´make test´ tries ´domain/error.go´ and its ´domain.Code´, but not ´their_name´.

´´´sh
sudo countersign memory add "--so" --kind user # not --this
´´´
`

func faultsOf(t *testing.T, manual string) []string {
	file := func(text string) *fstest.MapFile {
		return &fstest.MapFile{Data: []byte(strings.ReplaceAll(text, "´", "`"))}
	}
	faults, err := Check(Product{
		Repository: fstest.MapFS{
			"README.md":   file("[Commands](docs/cli.md)"),
			"docs/cli.md": file(manual),
			"Makefile":    file("test:\n"),
			"domain/error.go": file(`package domain
				const CodeNotFound Code = "not_found"
				var environmentFlags, tokenFile = []string{"listen"}, "owner.token"
				type Call struct{ Run string ´json:"run_id" doc:"To serve."´ }`),
			"domain/error_test.go": file(`package domain; const old = "work_id"`),
		},
		Commands:   map[string][]string{"": nil, "serve": {"--listen"}, "memory": nil, "memory add": {"--kind"}, "memory delete": nil},
		Routes:     []string{"GET /v1/runs", "POST /v1/runs", "GET /v1/runs/{id}", "GET /v1/runs/{id}/steps"},
		Pages:      []string{"GET /login"},
		ConfigKeys: []string{"mail", "mail.label"},
		Foreign:    []string{"their_name"},
	})
	require.NoError(t, err)
	return faults
}

func TestEachCheckCanFail(t *testing.T) {
	require.Empty(t, faultsOf(t, trueManual))
	for _, spoilt := range []struct{ was, is, fault string }{
		{"countersign serve", "countersign start", "there is no command start"},
		{"memory add TEXT", "memory put TEXT", "there is no command memory put"},
		{"delete ID", "forget ID", "there is no command forget"},
		{"countersign memory add", "countersign memory put", "there is no command memory put"},
		{"--kind user", "--sort user", "memory add has no flag --sort"},
		{"--listen ADDRESS", "--kind K", "serve has no flag --kind"},
		{"´--kind´", "´--listen´", "memory add has no flag --listen"},
		{"´their_name´", "´--theirs´", "there is no flag --theirs"},
		{"POST /v1/runs", "PUT /v1/runs", "there is no route PUT /v1/runs"},
		{"…/steps", "…/turns", "there is no route GET …/turns"},
		{"/login", "/enter", "there is no route GET /enter"},
		{"mail.label", "mail.tag", "there is no config key mail.tag"},
		{"{run_id}", "{work_id}", "the program has no name work_id"},
		{"COUNTERSIGN_LISTEN", "COUNTERSIGN_KIND", "there is no variable COUNTERSIGN_KIND"},
		{"make test", "make check", "there is no make target check"},
		{"domain/error.go", "domain/fault.go", "there is no file domain/fault.go"},
		{"owner.token", "admin.token", "there is no file admin.token"},
		{"domain.Code", "domain.Kind", "no Go code has the name domain.Kind"},
		{"../README.md", "README.md", "the link README.md leads nowhere"},
		{"#the-rest", "#rest", "the link #rest leads nowhere"},

		{", ´delete ID´", "", "does not name the command memory delete"},
		{" --listen ADDRESS", "", "does not name the flag --listen"},
		{"´GET´, ", "", "does not name the route GET /v1/runs"},
		{"´mail.label´", "´mail´", "does not name the config key mail.label"},
		{"´not_found´", "an error", "does not name the error code not_found"},
	} {
		require.Contains(t, trueManual, spoilt.was)
		assert.Contains(t, strings.Join(faultsOf(t, strings.Replace(trueManual, spoilt.was, spoilt.is, 1)), "\n"), spoilt.fault)
	}
}

func TestBlocksAreNamedForTheirSection(t *testing.T) {
	page := parse("docs/a.md", []byte("# A\n## The `7-day` trap!\n```sh\nls\n```\n- item\n  ```json\n  {}\n  ```\n"))
	assert.Equal(t, []Block{{"docs/a.md#the-7-day-trap", "sh", "ls\n"}, {"docs/a.md#the-7-day-trap/2", "json", "{}\n"}}, page.Blocks)
}
