package reference

import (
	"fmt"
	"go/ast"
	"go/build"
	"go/constant"
	"go/parser"
	"go/token"
	"go/types"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const module = "github.com/countersign/countersign/"

// Source reads the module's constants and comments, exported or not. Of other packages it reads only time, which is all that
// a limit needs, so it compiles nothing.
type Source struct {
	t            testing.TB
	root, goroot string
	files        *token.FileSet
	packages     map[string]*types.Package
	// comments are keyed by a package's path and then a constant, a type or Type.Field, with a dot between.
	comments map[string]string
}

// NewSource reads the checkout at root as its pages ask for it.
func NewSource(t testing.TB, root string) *Source {
	goroot, err := exec.CommandContext(t.Context(), "go", "env", "GOROOT").Output()
	require.NoError(t, err)
	return &Source{t, root, strings.TrimSpace(string(goroot)), token.NewFileSet(), map[string]*types.Package{}, map[string]string{}}
}

// Import makes Source a types.Importer. It reads the files that Linux builds, on any system.
func (s *Source) Import(path string) (*types.Package, error) {
	if known := s.packages[path]; known != nil {
		return known, nil
	}
	folder := filepath.Join(s.root, strings.TrimPrefix(path, module))
	if path == "time" {
		folder = filepath.Join(s.goroot, "src", path)
	} else if !strings.HasPrefix(path, module) {
		return nil, fmt.Errorf("%s is not read", path)
	}
	linux := build.Default
	linux.GOOS = "linux"
	listed, err := linux.ImportDir(folder, 0)
	require.NoError(s.t, err)
	var files []*ast.File
	for _, name := range listed.GoFiles {
		file, err := parser.ParseFile(s.files, filepath.Join(folder, name), nil, parser.ParseComments|parser.SkipObjectResolution)
		require.NoError(s.t, err)
		s.noteComments(path, file)
		files = append(files, file)
	}
	// The packages that are not read cause errors. A constant that one of those spoils has no value, which value reports.
	s.packages[path], _ = (&types.Config{Importer: s, IgnoreFuncBodies: true, Error: func(error) {}}).Check(path, s.files, files, nil)
	return s.packages[path], nil
}

func (s *Source) noteComments(path string, file *ast.File) {
	for _, declaration := range file.Decls {
		group, is := declaration.(*ast.GenDecl)
		if !is {
			continue
		}
		note := func(name string, comment *ast.CommentGroup) { s.comments[path+"."+name] = comment.Text() }
		own := func(comment *ast.CommentGroup) *ast.CommentGroup {
			if group.Lparen.IsValid() {
				return comment
			}
			return group.Doc
		}
		for _, spec := range group.Specs {
			switch spec := spec.(type) {
			case *ast.ValueSpec:
				note(spec.Names[0].Name, own(spec.Doc))
			case *ast.TypeSpec:
				note(spec.Name.Name, own(spec.Doc))
				if structure, is := spec.Type.(*ast.StructType); is {
					for _, field := range structure.Fields.List {
						for _, name := range field.Names {
							note(spec.Name.Name+"."+name.Name, field.Doc)
						}
					}
				}
			}
		}
	}
}

func (s *Source) scope(path string) *types.Scope {
	read, err := s.Import(path)
	require.NoError(s.t, err)
	return read.Scope()
}

var (
	leadIn = regexp.MustCompile(`^\s+(?:(?:is|are|means\s+that)\s+)?`)
	// docLink is Go's link to a constant, whose name has a capital inside it.
	docLink = regexp.MustCompile(`\[(?:(\w+)\.)?([A-Za-z]*[a-z][A-Z]\w*)\]`)
)

// comment returns what a comment says of its subject: "Name is the size, at most [maxSize]." gives "The size, at most 10."
// A comment that does not begin with its subject's name counts as none.
func (s *Source) comment(path, name string) string {
	s.scope(path)
	text, named := strings.CutPrefix(s.comments[path+"."+name], name[strings.Index(name, ".")+1:])
	if !named {
		return ""
	}
	return docLink.ReplaceAllStringFunc(capital(leadIn.ReplaceAllString(text, "")), func(link string) string {
		match := docLink.FindStringSubmatch(link)
		home := strings.TrimSuffix(path+"/"+match[1], "/") // A package that is not imported is one below this.
		for _, imported := range s.packages[path].Imports() {
			if imported.Name() == match[1] {
				home = imported.Path()
			}
		}
		return s.value(home, match[2], false)
	})
}

// value puts a constant in words. A number is of bytes if its name or the caller says so.
func (s *Source) value(path, name string, bytes bool) string {
	found, is := s.scope(path).Lookup(name).(*types.Const)
	require.True(s.t, is && found.Val().Kind() != constant.Unknown, "docs/reference needs the constant %s.%s", path, name)
	number, whole := constant.Int64Val(constant.ToInt(found.Val()))
	switch {
	case found.Val().Kind() == constant.String:
		return code(constant.StringVal(found.Val()))
	case !whole:
		return found.Val().String()
	case strings.HasSuffix(found.Type().String(), ".Duration"):
		return inUnits(number, []unit{{int64(24 * time.Hour), "day", "days"}, {int64(time.Hour), "hour", "hours"}, {int64(time.Minute), "minute", "minutes"},
			{int64(time.Second), "second", "seconds"}, {int64(time.Millisecond), "ms", "ms"}})
	case bytes || strings.Contains(name, "Bytes"):
		return inUnits(number, []unit{{1 << 30, "GiB", "GiB"}, {1 << 20, "MiB", "MiB"}, {1e6, "MB", "MB"}, {1 << 10, "KiB", "KiB"}, {1, "byte", "bytes"}})
	default:
		return grouped(number)
	}
}

type unit struct {
	size      int64
	one, many string
}

// inUnits takes the first unit that gives a whole number.
func inUnits(number int64, units []unit) string {
	unit := units[slices.IndexFunc(units, func(unit unit) bool { return number%unit.size == 0 })]
	if number == unit.size {
		return "1 " + unit.one
	}
	return grouped(number/unit.size) + " " + unit.many
}

func grouped(number int64) string {
	if number < 1000 {
		return strconv.FormatInt(number, 10)
	}
	return fmt.Sprintf("%s,%03d", grouped(number/1000), number%1000)
}

// word is a string constant of package domain, with its comment.
type word struct{ name, value, meaning string }

// words returns the constants of a type in package domain whose names have one of the prefixes, in the order of their source.
func (s *Source) words(p *page, typeName string, prefixes ...string) (words []word) {
	const domain = module + "domain"
	scope := s.scope(domain)
	names := scope.Names()
	slices.SortFunc(names, func(a, b string) int { return int(scope.Lookup(a).Pos() - scope.Lookup(b).Pos()) })
	for _, name := range names {
		found, is := scope.Lookup(name).(*types.Const)
		wanted := len(prefixes) == 0 || slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
		if is && wanted && found.Type().String() == domain+"."+typeName {
			words = append(words, word{name, constant.StringVal(found.Val()), p.need("The constant domain."+name, s.comment(domain, name))})
		}
	}
	require.NotEmpty(s.t, words, "docs/reference needs the constants of domain.%s", typeName)
	return words
}

// glossary adds a table of words.
func (p *page) glossary(heading string, words []word) {
	var rows [][]string
	for _, word := range words {
		rows = append(rows, []string{code(word.value), inline(word.meaning)})
	}
	p.table(rows, heading, "Meaning")
}
