package manualtest

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path"
	"regexp"
	"strconv"
	"strings"
)

// source is what the repository's files say of the product.
type source struct {
	// words are those in the strings and struct tags of the program itself or in the Python package, and dotted the names there such as owner.token.
	words, dotted set
	// identifiers are Go's, those of tests too.
	identifiers set
	// files has the base name of every file and folder.
	files set
	// pages are those of the manual that the program's messages name.
	pages              set
	variables, targets set
}

var (
	wordPattern   = regexp.MustCompile(`\w+`)
	dottedPattern = regexp.MustCompile(`[\w-]+(\.\w+)+`)
	pagePattern   = regexp.MustCompile(`\bdocs/[\w/-]+\.md`)
	targetPattern = regexp.MustCompile(`(?m)^([a-z-]+):`)
	testPattern   = regexp.MustCompile(`_test\.go$|^internal/testing/fake/|test/[^/]+$`)
)

func readSource(repository fs.FS) (source, error) {
	s := source{set{}, set{}, set{}, set{}, set{}, set{}, set{}}
	return s, fs.WalkDir(repository, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() && (name == ".git" || name == "bin" || entry.Name() == "node_modules") {
			return fs.SkipDir
		}
		s.files.add(entry.Name())
		python := strings.HasPrefix(name, "sdk/python/src/") && path.Ext(name) == ".py"
		if name != "Makefile" && path.Ext(name) != ".go" && !python {
			return nil
		}
		content, err := fs.ReadFile(repository, name)
		if err != nil {
			return err
		}
		if python {
			s.words.add(wordPattern.FindAllString(string(content), -1)...)
			return nil
		}
		if name != "Makefile" {
			return s.readGo(name, content)
		}
		for _, match := range targetPattern.FindAllStringSubmatch(string(content), -1) {
			s.targets.add(match[1])
		}
		return nil
	})
}

func (s source) readGo(name string, content []byte) error {
	file, err := parser.ParseFile(token.NewFileSet(), name, content, parser.SkipObjectResolution)
	if err != nil {
		return err
	}
	for node := range ast.Preorder(file) {
		if identifier, ok := node.(*ast.Ident); ok {
			s.identifiers.add(identifier.Name)
		}
	}
	if testPattern.MatchString(name) {
		return nil
	}
	for _, text := range stringsIn(file) {
		s.words.add(wordPattern.FindAllString(text, -1)...)
		s.pages.add(pagePattern.FindAllString(text, -1)...)
		s.dotted.add(dottedPattern.FindAllString(text, -1)...)
	}
	for node := range ast.Preorder(file) {
		if declared, ok := node.(*ast.ValueSpec); ok {
			s.readDeclaration(declared)
		}
	}
	return nil
}

// readDeclaration finds the command line's list of the flags that a variable can set.
func (s source) readDeclaration(declared *ast.ValueSpec) {
	if declared.Names[0].Name == "environmentFlags" {
		for _, flag := range stringsIn(declared) {
			s.variables.add("COUNTERSIGN_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_")))
		}
	}
}

func stringsIn(root ast.Node) (texts []string) {
	for node := range ast.Preorder(root) {
		if literal, ok := node.(*ast.BasicLit); ok && literal.Kind == token.STRING {
			text, _ := strconv.Unquote(literal.Value) // The parser has accepted it.
			texts = append(texts, text)
		}
	}
	return texts
}
