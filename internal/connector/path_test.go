package connector_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The linter says which packages may hold a Tool. This says which of those may use its ways to a connector.
// It goes by name, so an unrelated Read or Prepare in such a package must be called something else.
func TestOnlyTheBrokerReadsAndOnlyRelayActs(t *testing.T) {
	t.Parallel()
	users := map[string][]string{}
	for dir, files := range sourcesOutsideConnectors(t) {
		if !slices.ContainsFunc(files, importsConnector) {
			continue
		}
		for _, file := range files {
			for node := range ast.Preorder(file) {
				if used, is := node.(*ast.SelectorExpr); is && !slices.Contains(users[used.Sel.Name], dir) {
					users[used.Sel.Name] = append(users[used.Sel.Name], dir)
				}
			}
		}
	}
	const wrapper = "internal/ops/telemetry" // It passes each call on.
	assert.ElementsMatch(t, []string{"internal/broker", wrapper}, users["Read"])
	assert.ElementsMatch(t, []string{"internal/relay", wrapper}, users["Prepare"])
}

func importsConnector(file *ast.File) bool {
	return slices.ContainsFunc(file.Imports, func(spec *ast.ImportSpec) bool { return strings.HasSuffix(spec.Path.Value, `/internal/connector"`) })
}

func sourcesOutsideConnectors(t *testing.T) map[string][]*ast.File {
	t.Helper()
	module, byDir := os.DirFS("../.."), map[string][]*ast.File{}
	require.NoError(t, fs.WalkDir(module, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && (name == "internal/connector" || name == ".git" || entry.Name() == "node_modules"):
			return fs.SkipDir
		case path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), path.Join("../..", name), nil, parser.SkipObjectResolution)
		byDir[path.Dir(name)] = append(byDir[path.Dir(name)], file)
		return err
	}))
	return byDir
}
