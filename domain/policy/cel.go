package policy

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/ext"

	"github.com/countersign/countersign/domain"
)

// ruleCostLimit stops a runaway rule by counting work, which unlike a timeout is deterministic.
const ruleCostLimit = 10_000_000

var argumentsVariable = cel.Variable("arguments", cel.MapType(cel.StringType, cel.DynType))

// argumentValues drops a null, which stands for an argument left out: has() must see it so.
func argumentValues(arguments json.RawMessage) (values map[string]any, err error) {
	err = json.Unmarshal(arguments, &values)
	maps.DeleteFunc(values, func(_ string, value any) bool { return value == nil })
	return values, err
}

func compileExpression(text string, variables ...cel.EnvOption) (cel.Program, *cel.Ast, error) {
	env, err := cel.NewEnv(append(variables, ext.Strings(), ext.Lists(), cel.OptionalTypes(), cel.CrossTypeNumericComparisons(true))...)
	if err != nil {
		return nil, nil, err
	}
	tree, issues := env.Compile(text)
	if issues.Err() != nil {
		return nil, nil, issues.Err()
	}
	program, err := env.Program(tree, cel.CostLimit(ruleCostLimit))
	return program, tree, err
}

// compileCondition compiles CEL that must give true or false.
func compileCondition(text string, variables ...cel.EnvOption) (cel.Program, error) {
	program, tree, err := compileExpression(text, variables...)
	if err != nil {
		return nil, err
	}
	return program, requireBool(tree)
}

func requireBool(tree *cel.Ast) error {
	if kind := tree.OutputType(); !kind.IsExactType(cel.BoolType) && !kind.IsExactType(cel.DynType) {
		return fmt.Errorf("it gives %s, not true or false", kind)
	}
	return nil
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
func conditionCheck(name, condition, message string, holds bool, err error) domain.Check {
	switch {
	case err != nil:
		return failed(name, "the rule could not be evaluated: %s", domain.CleanText(domain.Excerpt(err.Error(), 300)))
	case !holds:
		return failed(name, "%s", cmp.Or(message, "does not hold: "+condition))
	default:
		return passed(name, "holds: %s", condition)
	}
}
