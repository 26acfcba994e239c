package script

import (
	"fmt"
	"slices"
	"strings"

	"go.starlark.net/resolve"
	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/countersign/countersign/domain"
)

// CheckLibrary splits a text of definitions into its functions and constants. It runs none of them,
// and leaves the names that they use to be found when they are called.
func CheckLibrary(source string) ([]domain.Function, error) {
	functions, err := splitLibrary(source)
	if err != nil {
		return nil, domain.Errorf(domain.CodeInvalid, "%s", explain(err, ""))
	}
	return functions, nil
}

func splitLibrary(source string) (functions []domain.Function, err error) {
	if err := checkSize(source); err != nil {
		return nil, err
	}
	file, source, err := parse(scriptFile, source)
	if err != nil {
		return nil, err
	}
	lines, defined := strings.Split(source, "\n"), map[string]bool{}
	for _, statement := range file.Stmts {
		found, is := definitionOf(statement, lines)
		at := place(syntax.Start(statement))
		switch {
		case !is:
			return nil, fmt.Errorf("%s: only a def, or a name given a plain literal, can be saved", at)
		case !found.runsNothing:
			return nil, fmt.Errorf("%s: %s", at, computedDefault)
		case reserved(found.Name):
			return nil, fmt.Errorf("%s: %s is the name of a built-in", at, found.Name)
		case defined[found.Name]:
			return nil, fmt.Errorf("%s: %s is defined twice", at, found.Name)
		}
		defined[found.Name] = true
		functions = append(functions, found.Function)
	}
	return functions, resolve.File(file, foundLater, starlark.Universe.Has)
}

// foundLater lets saved functions call each other in any order, and name a tool that has since gone.
func foundLater(name string) bool { return !starlark.Universe.Has(name) }

// load defines the library. A definition that cannot be loaded fails only the script that calls it.
func (in *interpreter) load(library []domain.Function) {
	latest := map[string]int{}
	for i, function := range library {
		latest[function.Name] = i
	}
	// Constants go first, since a def may have one as a default.
	for _, defs := range []bool{false, true} {
		for i, function := range library {
			if latest[function.Name] != i || strings.HasPrefix(function.Source, function.Name+" =") == defs || in.provides(function.Name) {
				continue
			}
			value, err := in.define(function)
			if err != nil {
				value = builtin(function.Name, func(name string, _ starlark.Tuple, _ []starlark.Tuple) (starlark.Value, error) {
					return nil, fmt.Errorf("%s could not be loaded: %s", name, explain(err, ""))
				})
			}
			in.names[function.Name] = value
		}
	}
}

func (in *interpreter) define(function domain.Function) (starlark.Value, error) {
	file, source, err := parse(function.Name, function.Source)
	if err != nil {
		return nil, err
	}
	found := definitionsOf(file, source)
	if len(file.Stmts) != 1 || len(found) != 1 || !found[0].runsNothing || found[0].Name != function.Name {
		return nil, fmt.Errorf("its source is not one definition of %s", function.Name)
	}
	globals, err := in.execute(file, foundLater)
	return globals[function.Name], err
}

// provides reports whether a name is a built-in's or a tool's, which nothing saved may hide.
func (in *interpreter) provides(name string) bool {
	_, isTool := in.names[name].(tool)
	return isTool || reserved(name)
}

// definition is a top-level def, or a constant: a name given a plain literal.
type definition struct {
	domain.Function
	def      *syntax.DefStmt
	constant starlark.Value
	// runsNothing is set if loading it evaluates no code. Loading a def evaluates the defaults of its parameters.
	runsNothing bool
}

const computedDefault = "the default of a parameter is neither a literal nor a name"

func definitionsOf(file *syntax.File, source string) (definitions []definition) {
	lines := strings.Split(source, "\n")
	for _, statement := range file.Stmts {
		if found, is := definitionOf(statement, lines); is {
			definitions = append(definitions, found)
		}
	}
	return definitions
}

func definitionOf(statement syntax.Stmt, lines []string) (definition, bool) {
	switch statement := statement.(type) {
	case *syntax.DefStmt:
		start, end := statement.Span()
		source := strings.Join(lines[start.Line-1:end.Line], "\n") + "\n"
		return definition{
			Function:    domain.Function{Name: statement.Name.Name, Source: source},
			def:         statement,
			runsNothing: !slices.ContainsFunc(statement.Params, hasComputedDefault),
		}, true
	case *syntax.AssignStmt:
		name, isName := statement.LHS.(*syntax.Ident)
		if !isName || statement.Op != syntax.EQ || !isLiteral(statement.RHS) {
			break
		}
		if value, err := starlark.EvalExprOptions(dialect, &starlark.Thread{}, statement.RHS, nil); err == nil {
			source := name.Name + " = " + value.String() + "\n"
			return definition{Function: domain.Function{Name: name.Name, Source: source}, constant: value, runsNothing: true}, true
		}
	}
	return definition{}, false
}

func hasComputedDefault(parameter syntax.Expr) bool {
	optional, is := parameter.(*syntax.BinaryExpr)
	if !is {
		return false
	}
	_, isName := optional.Y.(*syntax.Ident)
	return !isName && !isLiteral(optional.Y)
}

// isLiteral admits nothing whose value can outgrow its source, so the server itself may evaluate one.
func isLiteral(expression syntax.Expr) bool {
	literal := true
	syntax.Walk(expression, func(node syntax.Node) bool {
		switch node := node.(type) {
		case nil, *syntax.Literal, *syntax.ListExpr, *syntax.TupleExpr, *syntax.DictExpr, *syntax.DictEntry, *syntax.ParenExpr, *syntax.UnaryExpr:
		case *syntax.Ident:
			literal = literal && slices.Contains([]string{"True", "False", "None"}, node.Name)
		default:
			literal = false
		}
		return literal
	})
	return literal
}

// gave reports whether a global's last value is the one that this definition gave it.
func (d definition) gave(value starlark.Value) bool {
	if d.def != nil {
		function, is := value.(*starlark.Function)
		return is && function.Position() == d.def.Def
	}
	if value == nil {
		return false
	}
	same, err := starlark.EqualDepth(d.constant, value, maxNesting)
	return err == nil && same
}

// keep returns the definitions that will work without the rest of the script, and why any def will not.
func (in *interpreter) keep(definitions []definition, globals starlark.StringDict) (kept []domain.Function, notKept map[string]string) {
	candidates, notKept := map[string]definition{}, map[string]string{}
	for _, found := range definitions {
		switch {
		case found.Name == resultGlobal || !found.gave(globals[found.Name]):
		case !found.runsNothing:
			notKept[found.Name] = computedDefault
		case !in.provides(found.Name):
			candidates[found.Name] = found
		case found.def != nil:
			notKept[found.Name] = "a built-in or a tool has that name"
		}
	}
	// Dropping one function drops those that call it.
	for before := -1; before != len(candidates); {
		before = len(candidates)
		for _, found := range definitions {
			if found.def == nil || candidates[found.Name].def != found.def {
				continue
			}
			if name := missingGlobal(found.def, candidates); name != "" {
				notKept[found.Name] = fmt.Sprintf("it uses the script's global %s, which is not kept; pass that as an argument", name)
				delete(candidates, found.Name)
			}
		}
	}
	for _, found := range definitions {
		if last, isCandidate := candidates[found.Name]; isCandidate {
			kept = append(kept, last.Function)
			delete(candidates, found.Name)
		}
	}
	return kept, notKept
}

func missingGlobal(def *syntax.DefStmt, candidates map[string]definition) (missing string) {
	syntax.Walk(def, func(node syntax.Node) bool {
		if name, is := node.(*syntax.Ident); is && missing == "" {
			binding, _ := name.Binding.(*resolve.Binding)
			if _, isCandidate := candidates[name.Name]; !isCandidate && binding != nil && binding.Scope == resolve.Global {
				missing = name.Name
			}
		}
		return missing == ""
	})
	return missing
}
