package compat_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/internal/testing/compat"
)

var changelog = strings.ReplaceAll(`# Changelog
## Unreleased
### Breaking changes
| What breaks | Upgrade step |
|---|---|
| 'serve --listen' and 'serve --port' are gone. | Give 'serve --address'. |
### Changed
| 'serve --quiet' | It says less. |
## v0.2.0
### Breaking changes
| What breaks | Upgrade step |
|---|---|
| '/notes post 201 application/json state' is gone. | Read 'status'. |
## v0.1.0
`, "'", "`")

func declaredSince(t *testing.T, version string) compat.Declared {
	declared, err := compat.DeclaredSince(changelog, version)
	require.NoError(t, err)
	return declared
}

func TestADeclarationCoversOnlyEarlierReleases(t *testing.T) {
	t.Parallel()
	assert.Equal(t, compat.Declared{"serve --listen", "serve --port"}, declaredSince(t, "v0.2.0"))
	assert.Equal(t, compat.Declared{"serve --listen", "serve --port", "/notes post 201 application/json state"}, declaredSince(t, "v0.1.0"))
	_, err := compat.DeclaredSince(changelog, "v0.3.0")
	assert.ErrorContains(t, err, "no heading for v0.3.0")
}

func TestADeclarationNeedsItsUpgradeStep(t *testing.T) {
	t.Parallel()
	for _, blank := range []string{" |", " - |", "|", ""} {
		_, err := compat.DeclaredSince(strings.Replace(changelog, " Read `status`. |", blank, 1), "v0.1.0")
		assert.ErrorContains(t, err, "no upgrade step", "%q", blank)
	}
}

func TestADeclarationCoversOnlyWhatItNames(t *testing.T) {
	declared := declaredSince(t, "v0.1.0")
	undeclared := func(compare compat.Comparison, filter func([]string) []string) compat.Comparison {
		return func(frozen, today []byte) ([]string, error) {
			breaks, err := compare(frozen, today)
			return filter(breaks), err
		}
	}
	t.Run("listing", func(t *testing.T) {
		judge(t, undeclared(compat.LinesLost, declared.Undeclared), "serve\nserve --listen\nserve --listen-tls\nserve --quiet\nserve --address\n",
			change{"serve --listen\n", "", ""},
			change{"serve\n", "", "serve: is gone"},
			change{"serve --listen-tls\n", "", "--listen-tls"},
			change{"serve --quiet\n", "", "--quiet"},
			change{"serve --address\n", "", "--address"},
		)
	})
	t.Run("API", func(t *testing.T) {
		judge(t, undeclared(compat.APIBreaks, declared.Undeclared), notes,
			change{`"state"`, `"status"`, ""},
			change{`"parent"`, `"mother"`, "parent: is gone"},
			change{`"/notes"`, `"/memos"`, "/notes: is gone"},
		)
	})
	t.Run("replies", func(t *testing.T) {
		judge(t, undeclared(compat.ReplyBreaks, declared.UndeclaredInReplies), `{"/notes/a": {"id": "a", "state": "new"}}`,
			change{`"state"`, `"status"`, ""},
			change{`"new"`, `"old"`, "state: was new"},
			change{`"id"`, `"key"`, "id: is gone"},
		)
	})
}
