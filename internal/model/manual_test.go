package model

import (
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var modelName = regexp.MustCompile(`\b(gpt-\d|claude-[a-z]+-\d)([\w.-]*\w)?`)

// constantsOf returns the comment on each string constant in a file of a dependency, by the constant's value.
func constantsOf(t *testing.T, module, file string) map[string]string {
	folder, err := exec.CommandContext(t.Context(), "go", "list", "-m", "-f", "{{.Dir}}", module).Output()
	require.NoError(t, err)
	source, err := parser.ParseFile(token.NewFileSet(), filepath.Join(strings.TrimSpace(string(folder)), file), nil, parser.ParseComments)
	require.NoError(t, err)
	comments := map[string]string{}
	for node := range ast.Preorder(source) {
		if spec, is := node.(*ast.ValueSpec); is && len(spec.Values) == 1 {
			if text, is := spec.Values[0].(*ast.BasicLit); is {
				comments[strings.Trim(text.Value, `"`)] += spec.Doc.Text()
			}
		}
	}
	return comments
}

// This fails after an update of an SDK in which its maker has marked one of those models as deprecated.
func TestManualNamesOnlyModelsThatAreCurrent(t *testing.T) {
	t.Parallel()
	sdks := map[string]map[string]string{
		"gpt":    constantsOf(t, "github.com/openai/openai-go/v3", "shared/shared.go"),
		"claude": constantsOf(t, "github.com/anthropics/anthropic-sdk-go/v2", "message.go"),
	}
	require.Contains(t, sdks["gpt"]["gpt-5"], "Deprecated:", "the SDK has another way of marking a retired model")
	pages, err := filepath.Glob("../../docs/*/*.md")
	require.NoError(t, err)
	named := 0
	for _, page := range append(pages, "../../README.md", "../../docker-compose.yaml") {
		text, err := os.ReadFile(page)
		require.NoError(t, err)
		for _, name := range modelName.FindAllString(string(text), -1) {
			family, _, _ := strings.Cut(name, "-")
			comment, known := sdks[family][name]
			assert.True(t, known, "%s names %s, which the SDK does not list", page, name)
			assert.NotContains(t, comment, "Deprecated:", "%s names %s", page, name)
			assert.NotNil(t, listed("", name).Price, "%s names %s, which the catalogue lacks", page, name)
			named++
		}
	}
	assert.Positive(t, named)
}
