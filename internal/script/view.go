package script

import (
	"fmt"
	"slices"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/format/sheet"
)

// viewName is no identifier, so a script can neither call nor replace it.
const viewName = "<view>"

// insertViews turns x.name, x[key] and "key in x" into the same on <view>(x). Outcomes and rows
// can so be true dicts, which compare, merge and print as any other, and still be easy to read.
func insertViews(file *syntax.File) {
	wrap := func(operand *syntax.Expr, at syntax.Position) {
		*operand = &syntax.CallExpr{Fn: &syntax.Ident{NamePos: at, Name: viewName}, Lparen: at, Args: []syntax.Expr{*operand}, Rparen: at}
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.DotExpr:
			wrap(&node.X, node.Dot)
		case *syntax.IndexExpr:
			wrap(&node.X, node.Lbrack)
		case *syntax.BinaryExpr:
			if node.Op == syntax.IN || node.Op == syntax.NOT_IN {
				wrap(&node.Y, node.OpPos)
			}
		}
		return true
	})
}

func (in *interpreter) view(_ string, args starlark.Tuple, _ []starlark.Tuple) (starlark.Value, error) {
	if dict, is := args[0].(*starlark.Dict); is {
		return view{dict, in.rows[dict]}, nil
	}
	return args[0], nil
}

// view is a dict for the length of one lookup.
type view struct {
	*starlark.Dict
	isRow bool
}

// spelling returns the key as a row's header has it.
func (v view) spelling(key starlark.Value) starlark.Value {
	name, isText := key.(starlark.String)
	if !v.isRow || !isText || field(v.Dict, string(name)) != nil {
		return key
	}
	wanted := sheet.Fold(string(name))
	for _, header := range v.Keys() {
		if text, is := header.(starlark.String); is && sheet.Fold(string(text)) == wanted {
			return header
		}
	}
	return key
}

// Get says what the dict has instead. The "in" operator ignores that error.
func (v view) Get(key starlark.Value) (starlark.Value, bool, error) {
	value, found, err := v.Dict.Get(v.spelling(key))
	if err == nil && !found {
		err = missingKey{v.Dict, key}
	}
	return value, found, err
}

func (v view) SetKey(key, value starlark.Value) error { return v.Dict.SetKey(v.spelling(key), value) }

func (v view) SetField(name string, value starlark.Value) error {
	return v.SetKey(starlark.String(name), value)
}

// Attr prefers a dict's methods to its keys, so that data cannot change what d.get means.
func (v view) Attr(name string) (starlark.Value, error) {
	method, err := v.Dict.Attr(name)
	switch {
	case method != nil && v.isRow && slices.Contains([]string{"get", "pop", "setdefault"}, name):
		return v.withHeaderSpelling(name, method), nil
	case method != nil || err != nil:
		return method, err
	}
	value, found, err := v.Get(starlark.String(name))
	if !found && isOutcome(v.Dict) && slices.Contains([]string{"result", "error", "proposal_id", "edited_to"}, name) {
		return starlark.None, nil
	}
	return value, err
}

// withHeaderSpelling wraps a method whose first argument is a key.
func (v view) withHeaderSpelling(name string, method starlark.Value) starlark.Value {
	return starlark.NewBuiltin(name, func(thread *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
		if len(args) > 0 {
			args = append(starlark.Tuple{v.spelling(args[0])}, args[1:]...)
		}
		return starlark.Call(thread, method, args, kwargs)
	})
}

type missingKey struct {
	dict *starlark.Dict
	key  starlark.Value
}

func (m missingKey) Error() string {
	if cause := field(m.dict, "error"); cause != nil && isOutcome(m.dict) {
		return fmt.Sprintf("key %s not in the outcome, whose status is %s: %s", m.key, field(m.dict, "status"), cause)
	}
	return fmt.Sprintf("key %s not in dict, which has %s", m.key, domain.Excerpt(starlark.NewList(m.dict.Keys()).String(), 300))
}
