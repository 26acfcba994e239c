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
| ´memory add TEXT´, ´memory delete ID´ | ´--kind´ is [a kind](#the-rest). |
| ´serve´ | See [the start](../README.md) and [all](reference/all.md#all). |

<img src="cli.md">

## The rest

´countersign serve --listen ADDRESS´ reads ´COUNTERSIGN_LISTEN´ and ´mail.label´, and writes ´owner.token´.
´POST /v1/runs´ and ´GET /v1/runs/{run}/steps?limit=1´ take ´{run_id}´ or give ´not_found´, as ´/login´ does.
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
			"README.md":             file("[Commands](docs/cli.md)"),
			"docs/reference/all.md": file("# All\n´--unchecked´"),
			"docs/cli.md":           file(manual),
			"Makefile":              file("test:\n"),
			"domain/error.go": file(`package domain
				const CodeNotFound Code = "not_found"
				var environmentFlags, tokenFile = []string{"listen"}, "owner.token"
				const advice = "See docs/cli.md."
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
		{"memory delete ID", "forget ID", "there is no command forget"},
		{"countersign memory add", "countersign memory put", "there is no command memory put"},
		{"--kind user", "--sort user", "memory add has no flag --sort"},
		{"--listen ADDRESS", "--kind K", "serve has no flag --kind"},
		{"´their_name´", "´--theirs´", "there is no flag --theirs"},
		{"POST /v1/runs", "PUT /v1/runs", "there is no route PUT /v1/runs"},
		{"/steps", "/turns", "there is no route GET /v1/runs/{run}/turns"},
		{"/login", "/enter", "there is no route /enter"},
		{"mail.label", "mail.tag", "there is no config key mail.tag"},
		{"{run_id}", "{work_id}", "the program has no name work_id"},
		{"COUNTERSIGN_LISTEN", "COUNTERSIGN_KIND", "there is no variable COUNTERSIGN_KIND"},
		{"make test", "make check", "there is no make target check"},
		{"domain/error.go", "domain/fault.go", "there is no file domain/fault.go"},
		{"owner.token", "admin.token", "there is no file admin.token"},
		{"domain.Code", "domain.Kind", "no Go code has the name domain.Kind"},
		{"../README.md", "README.md", "the link README.md leads nowhere"},
		{"#the-rest", "#rest", "the link #rest leads nowhere"},
		{"all.md#all", "all.md#none", "the link reference/all.md#none leads nowhere"},
		{`src="cli.md"`, `src="cli.png"`, "the link cli.png leads nowhere"},
		{"[all](reference/all.md#all)", "more", "no other page links to docs/reference/all.md"},
	} {
		require.Contains(t, trueManual, spoilt.was)
		assert.Contains(t, strings.Join(faultsOf(t, strings.Replace(trueManual, spoilt.was, spoilt.is, 1)), "\n"), spoilt.fault)
	}
}

func TestProgramMayNameOnlyPagesThatExist(t *testing.T) {
	faults, err := Check(Product{Repository: fstest.MapFS{"main.go": {Data: []byte(`package main; const advice = "See docs/gone.md."`)}}})
	require.NoError(t, err)
	assert.Equal(t, []string{"the program names the page docs/gone.md, which does not exist"}, faults)
}

func TestBlocksAreNamedForTheirSection(t *testing.T) {
	page := parse("docs/a.md", []byte("# A\n## The `7-day` trap!\n```sh\nls\n```\n- item\n  ```json\n  {}\n  ```\n"))
	assert.Equal(t, []Block{{"docs/a.md#the-7-day-trap", "sh", "ls\n"}, {"docs/a.md#the-7-day-trap/2", "json", "{}\n"}}, page.Blocks)
}
