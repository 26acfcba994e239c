package policy

import (
	"encoding/json"
	"errors"
	"fmt"

	"cel.dev/cel-go/cel"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/countersign/countersign/domain"
)

const maxAcceptanceRules = 50

func compileAcceptance(r domain.AcceptanceRule) (cel.Program, error) {
	return compileCondition(r.Require, cel.Variable("answer", cel.StringType), cel.Variable("output", cel.DynType), cel.Variable("executed", cel.IntType))
}

func checkAcceptance(rules []domain.AcceptanceRule) error {
	if len(rules) > maxAcceptanceRules {
		return domain.Invalidf("acceptance", "has %d rules; the limit is %d", len(rules), maxAcceptanceRules)
	}
	for i, rule := range rules {
		field := fmt.Sprintf("acceptance[%d]", i)
		if err := domain.FirstError(domain.Require(field+".require", rule.Require, domain.CheckLine), domain.CheckLine(field+".message", rule.Message)); err != nil {
			return err
		}
		if _, err := compileAcceptance(rule); err != nil {
			return domain.Invalidf(field+".require", "does not compile: %v", err)
		}
	}
	return nil
}

// CheckOutput checks a run's answer against the output schema in its contract.
func CheckOutput(r domain.Run, answer string) domain.Check {
	const name = "output_schema"
	if !json.Valid([]byte(answer)) {
		return failed(name, "the answer must be JSON and nothing else")
	}
	compiled, err := CompileSchema(name, r.Contract.OutputSchema, schemaFormats(r)...)
	if err == nil {
		err = compiled.Validate("answer", json.RawMessage(answer))
	}
	if err != nil {
		return failed(name, "%v", err)
	}
	return passed(name, "the answer satisfies the schema")
}

// JudgeAnswer checks an answer against one acceptance rule. The facts are the variables that the rule can use.
func JudgeAnswer(r domain.AcceptanceRule, name string, facts map[string]any) domain.Check {
	program, err := compileAcceptance(r)
	holds := false
	if err == nil {
		holds, err = evalCondition(program, facts)
	}
	return conditionCheck(name, r.Require, r.Message, holds, err)
}

// knownIDFormat is the format of a string in a child's output that must be the id of a message or the name of a document that it was shown.
const knownIDFormat = "known_id"

func schemaFormats(r domain.Run) []*jsonschema.Format {
	if r.Depth() == 0 {
		return nil
	}
	known := r.KnownIDs()
	return []*jsonschema.Format{{Name: knownIDFormat, Validate: func(value any) error {
		if id, isText := value.(string); isText && !known[id] {
			return errors.New("it is not the id of a message that you have found or read, or the name of one of your documents")
		}
		return nil
	}}}
}
