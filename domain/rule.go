package domain

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/ext"
)

// ruleCostLimit stops a runaway rule by counting work, which unlike a timeout is deterministic.
const ruleCostLimit = 10_000_000

// compile declares each fact by its full name, so that a misspelt one stops start-up.
func (r Rule) compile() (cel.Program, error) {
	texts := cel.ListType(cel.StringType)
	options := []cel.EnvOption{
		ext.Strings(), ext.Lists(), cel.OptionalTypes(), cel.CrossTypeNumericComparisons(true),
		cel.Variable("run.title", cel.StringType), cel.Variable("run.driver", cel.StringType),
		cel.Variable("run.tools", texts), cel.Variable("run.revision", cel.IntType),
		cel.Variable("run.steps", cel.IntType), cel.Variable("run.tokens", cel.IntType),
	}
	if r.Subject != SubjectRun {
		options = append(options,
			cel.Variable("tool", cel.StringType), cel.Variable("target", cel.StringType), cel.Variable("recipients", texts),
			cel.Variable("arguments", cel.MapType(cel.StringType, cel.DynType)))
	}
	env, err := cel.NewEnv(options...)
	if err != nil {
		return nil, err
	}
	tree, issues := env.Compile(r.Require)
	if issues.Err() != nil {
		return nil, issues.Err()
	}
	if kind := tree.OutputType(); !kind.IsExactType(cel.BoolType) && !kind.IsExactType(cel.DynType) {
		return nil, fmt.Errorf("it gives %s, not true or false", kind)
	}
	return env.Program(tree, cel.CostLimit(ruleCostLimit))
}

type compiledRule struct {
	Rule
	program cel.Program
}

func (r compiledRule) judges(facts Facts) bool {
	switch {
	case facts.Action == nil || r.Subject == SubjectRun:
		// A run that breaks its rules may not act either.
		return r.Subject == SubjectRun
	case len(r.Tools) == 0:
		return facts.Class.HasEffect()
	default:
		return slices.Contains(r.Tools, facts.Action.Tool)
	}
}

func (r compiledRule) judge(facts Facts) Check {
	name := "rule:" + r.Name
	holds, err := r.holds(facts)
	switch {
	case err != nil:
		return failed(name, "the rule could not be evaluated: %s", Excerpt(err.Error(), 300))
	case !holds:
		return failed(name, "%s", cmp.Or(r.Message, "does not hold: "+r.Require))
	default:
		return passed(name, "holds: %s", r.Require)
	}
}

func (r compiledRule) holds(facts Facts) (bool, error) {
	run := facts.Run
	tools := make([]string, len(run.Tools))
	for i, tool := range run.Tools {
		tools[i] = string(tool)
	}
	values := map[string]any{
		"run.title": run.Title, "run.driver": string(run.Driver), "run.tools": tools,
		"run.revision": run.Revision, "run.steps": run.Usage.Steps, "run.tokens": run.Usage.Tokens,
	}
	if action := facts.Action; action != nil {
		var arguments map[string]any
		if err := json.Unmarshal(action.Arguments, &arguments); err != nil {
			return false, err
		}
		// A null stands for an argument left out, and has() must see it so.
		maps.DeleteFunc(arguments, func(_ string, value any) bool { return value == nil })
		values["tool"], values["target"] = string(action.Tool), string(action.Target)
		values["recipients"], values["arguments"] = action.Recipients, arguments
	}
	value, _, err := r.program.Eval(values)
	if err != nil {
		return false, err
	}
	holds, isBool := value.Value().(bool)
	if !isBool {
		return false, fmt.Errorf("it gave %s, not true or false", value.Type().TypeName())
	}
	return holds, nil
}
