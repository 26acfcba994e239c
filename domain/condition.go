package domain

import (
	"fmt"

	"cel.dev/cel-go/cel"
)

// compileCondition compiles CEL that must give true or false.
func compileCondition(env *cel.Env, text string) (cel.Program, error) {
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
