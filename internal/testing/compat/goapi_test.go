package compat_test

import (
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/client"
	"github.com/countersign/countersign/internal/testing/compat"
)

// goAPI lists a package's exports, and the types of its companion that they reach, with their fields and constants.
type goAPI struct {
	main, companion *types.Package
	reached         map[types.Object]bool
	facts           []string
}

func listGoAPI(main, companion *types.Package) []byte {
	api := &goAPI{main: main, companion: companion, reached: map[types.Object]bool{}}
	for _, name := range main.Scope().Names() {
		if token.IsExported(name) {
			api.add(main.Scope().Lookup(name))
		}
	}
	for _, name := range companion.Scope().Names() {
		if constant, is := companion.Scope().Lookup(name).(*types.Const); is && constant.Exported() {
			if named, is := constant.Type().(*types.Named); is && api.reached[named.Obj()] {
				api.add(constant)
			}
		}
	}
	return compat.Listing(api.facts)
}

var qualified = regexp.MustCompile(`(\w+)\.(\w+)`)

// note adds a fact, and each type of the companion's that it names.
func (a *goAPI) note(format string, args ...any) {
	fact := fmt.Sprintf(format, args...)
	a.facts = append(a.facts, fact)
	for _, name := range qualified.FindAllStringSubmatch(fact, -1) {
		if named, is := a.companion.Scope().Lookup(name[2]).(*types.TypeName); is && name[1] == a.companion.Name() {
			a.add(named)
		}
	}
}

func (a *goAPI) add(object types.Object) {
	if a.reached[object] {
		return
	}
	a.reached[object] = true
	name := object.Pkg().Name() + "." + object.Name()
	switch object := object.(type) {
	case *types.Const:
		a.note("%s const %s = %s", name, spell(object.Type()), object.Val().ExactString())
	case *types.TypeName:
		a.addType(name, object)
	default:
		a.note("%s %s", name, spell(object.Type()))
	}
}

func (a *goAPI) addType(name string, object *types.TypeName) {
	if record, is := object.Type().Underlying().(*types.Struct); is {
		a.note("%s struct", spell(object.Type()))
		a.addFields(name, record)
	} else {
		a.note("%s type %s", spell(object.Type()), spell(object.Type().Underlying()))
	}
	if named, is := object.Type().(*types.Named); is && object.Pkg() == a.main {
		for method := range named.Methods() {
			if method.Exported() {
				a.note("(%s).%s %s", spell(method.Signature().Recv().Type()), method.Name(), spell(method.Type()))
			}
		}
	}
}

// addFields leaves out those that only the server fills in.
func (a *goAPI) addFields(name string, record *types.Struct) {
	for i := range record.NumFields() {
		field := record.Field(i)
		inner, isStruct := field.Type().Underlying().(*types.Struct)
		switch {
		case reflect.StructTag(record.Tag(i)).Get("json") == "-":
		case field.Exported() && field.Embedded():
			a.note("%s embeds %s", name, spell(field.Type()))
		case field.Exported():
			a.note("%s.%s %s", name, field.Name(), spell(field.Type()))
		case field.Embedded() && isStruct:
			a.addFields(name, inner)
		}
	}
}

// spell leaves out the names of parameters, which no caller can depend on.
func spell(kind types.Type) string {
	text := types.TypeString(kind, (*types.Package).Name)
	if signature, is := kind.(*types.Signature); is {
		for _, list := range []*types.Tuple{signature.Params(), signature.Results()} {
			for variable := range list.Variables() {
				text = strings.NewReplacer("("+variable.Name()+" ", "(", ", "+variable.Name()+" ", ", ").Replace(text)
			}
		}
		if signature.Results().Len() == 1 {
			result := types.TypeString(signature.Results().At(0).Type(), (*types.Package).Name)
			text = strings.Replace(text, ") ("+result+")", ") "+result, 1)
		}
	}
	return text
}

func TestReleasedGoClientStillCompiles(t *testing.T) {
	t.Parallel()
	compiled := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) {
		file, err := exec.CommandContext(t.Context(), "go", "list", "-export", "-f", "{{.Export}}", path).Output()
		if err != nil {
			return nil, err
		}
		return os.Open(strings.TrimSpace(string(file)))
	})
	path := reflect.TypeFor[client.Client]().PkgPath()
	main, err := compiled.Import(path)
	require.NoError(t, err)
	companion, err := compiled.Import(strings.TrimSuffix(path, "client") + "domain")
	require.NoError(t, err)
	compat.Keep(t, "go-api.txt", listGoAPI(main, companion), compat.LinesLost)
}

// lone imports one package under any path.
type lone struct{ *types.Package }

func (l lone) Import(string) (*types.Package, error) { return l.Package, nil }

func TestAChangedGoAPIIsNoticed(t *testing.T) {
	list := func(sources []byte) []byte {
		var checked []*types.Package
		var last lone
		for source := range strings.SplitSeq(string(sources), "---") {
			files := token.NewFileSet()
			file, err := parser.ParseFile(files, "", source, 0)
			require.NoError(t, err)
			last.Package, err = (&types.Config{Importer: last}).Check(file.Name.Name, files, []*ast.File{file}, nil)
			require.NoError(t, err)
			checked = append(checked, last.Package)
		}
		return listGoAPI(checked[1], checked[0])
	}
	judge(t, func(frozen, today []byte) ([]string, error) { return compat.LinesLost(list(frozen), list(today)) }, `package domain
type Status string
const Done Status = "done"
type Step struct { Status Status; Fence int "json:\"-\"" }
type Run struct { Steps []Step; Title string }
func (Run) Settle() {}
type Lease struct { Holder string }
--- package client
import "domain"
type Client struct { token string }
func New(server string) *Client { return nil }
func (*Client) Run(id string) (run domain.Run) { return }`,
		change{"func New", "func Dial", "client.New"},
		change{"id string", "id int", "(*client.Client).Run func(string) domain.Run"},
		change{"Title string", "Title []byte", "domain.Run.Title"},
		change{"{ Status Status;", "{ State Status;", "domain.Step.Status"},
		change{`"done"`, `"finished"`, "domain.Done"},
		change{"id string", "name string", ""},
		change{"(run domain.Run) { return }", "domain.Run { return domain.Run{} }", ""},
		change{"Title string", "Title, Answer string", ""},
		change{"token", "secret", ""},
		change{"Fence", "Turn", ""},
		change{"Settle", "Lapse", ""},
		change{"Holder", "Owner", ""},
	)
	assert.Contains(t, string(list([]byte("package domain\n--- package client\nconst Limit = 3"))), "client.Limit const untyped int = 3")
}
