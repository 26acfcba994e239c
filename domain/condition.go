package domain

import (
	"cmp"
	"fmt"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/ext"
)

// ruleCostLimit stops a runaway rule by counting work, which unlike a timeout is deterministic.
const ruleCostLimit = 10_000_000

// compileCondition compiles CEL that must give true or false.
func compileCondition(text string, variables ...cel.EnvOption) (cel.Program, error) {
	env, err := cel.NewEnv(append(variables, ext.Strings(), ext.Lists(), cel.OptionalTypes(), cel.CrossTypeNumericComparisons(true))...)
	if err != nil {
		return nil, err
	}
	tree, issues := env.Compile(text)
	if issues.Err() != nil {
		return nil, issues.Err()
	}
	if kind := tree.OutputType(); !kind.IsExactType(cel.BoolType) && !kind.IsExactType(cel.DynType) {
		return nil, fmt.Errorf("it gives %s, not true or false", kind)
	}
	return env.Program(tree, cel.CostLimit(ruleCostLimit))
}

func evalCondition(program cel.Program, facts map[string]any) (bool, error) {
	value, _, err := program.Eval(facts)
	if err != nil {
		return false, err
	}
	holds, isBool := value.Value().(bool)
	if !isBool {
		return false, fmt.Errorf("it gave %s, not true or false", value.Type().TypeName())
	}
	return holds, nil
}

// conditionCheck fails a condition that could not be evaluated, as well as one that does not hold.
func conditionCheck(name, condition, message string, holds bool, err error) Check {
	switch {
	case err != nil:
		return failed(name, "the rule could not be evaluated: %s", Storable(Excerpt(err.Error(), 300)))
	case !holds:
		return failed(name, "%s", cmp.Or(message, "does not hold: "+condition))
	default:
		return passed(name, "holds: %s", condition)
	}
}
