package policy

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"

	"cel.dev/cel-go/cel"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/countersign/countersign/domain"
)

// UndoRule names the call that undoes a reversible tool.
type UndoRule struct {
	// Tool is the tool to call, by its whole name, with any server's.
	Tool domain.ToolName `json:"tool"`
	// Arguments gives each argument as CEL over the `arguments` and the `result` of the call being undone. One that gives null is left out.
	Arguments map[string]string `json:"arguments"`
}

var resultVariable = cel.Variable("result", cel.DynType)

// Check refuses a rule that does not compile.
func (r UndoRule) Check(field string) error {
	if err := domain.Require(field+".tool", string(r.Tool), domain.CheckLine); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(r.Arguments)) {
		if _, _, err := compileExpression(r.Arguments[name], argumentsVariable, resultVariable); err != nil {
			return domain.Invalidf(field+".arguments."+name, "is not CEL over arguments and result; put plain text in quotes of its own, as in \"'text'\": %v", err)
		}
	}
	return nil
}

// For works out as much of the undoing call as is known before the action.
func (r UndoRule) For(arguments json.RawMessage) (*domain.Undo, error) {
	known, later := map[string]string{}, map[string]string{}
	for name, text := range r.Arguments {
		if _, _, err := compileExpression(text, argumentsVariable); err == nil {
			known[name] = text
		} else {
			later[name] = text
		}
	}
	filled, err := fillArguments(json.RawMessage("{}"), known, arguments, json.RawMessage("null"))
	return &domain.Undo{Tool: r.Tool, Arguments: filled, FromResult: later}, err
}

// fillArguments adds the values of expressions to an object. One that gives null is left out.
func fillArguments(object json.RawMessage, expressions map[string]string, arguments, result json.RawMessage) (json.RawMessage, error) {
	var filled map[string]any
	var returned any
	given, err := argumentValues(arguments)
	if err == nil {
		err = json.Unmarshal(object, &filled)
	}
	if err != nil {
		return nil, err
	}
	_ = json.Unmarshal(result, &returned) // Null, if there was no result.
	for _, name := range slices.Sorted(maps.Keys(expressions)) {
		value, err := evalJSON(expressions[name], map[string]any{"arguments": given, "result": returned})
		if err != nil {
			return nil, domain.Errorf(domain.CodeRefused, "the config's undo cannot work out its argument %s: %s", name, domain.CleanText(domain.Excerpt(err.Error(), 300)))
		}
		if plain := value.AsInterface(); plain != nil {
			filled[name] = plain
		}
	}
	return domain.Canonical(filled)
}

func evalJSON(text string, facts map[string]any) (*structpb.Value, error) {
	program, _, err := compileExpression(text, argumentsVariable, resultVariable)
	if err != nil {
		return nil, err
	}
	value, _, err := program.Eval(facts)
	if err != nil {
		return nil, err
	}
	native, err := value.ConvertToNative(reflect.TypeFor[*structpb.Value]())
	converted, _ := native.(*structpb.Value)
	return converted, err
}

// UndoCall returns the call that undoes an executed proposal.
func UndoCall(proposal *domain.Proposal) (domain.CallRequest, error) {
	switch {
	case proposal.Undo == nil:
		return domain.CallRequest{}, domain.Errorf(domain.CodeWrongState, "no call is known that undoes this proposal")
	case proposal.Status != domain.ProposalExecuted:
		return domain.CallRequest{}, domain.Errorf(domain.CodeWrongState, "the proposal is %s; only what was done can be undone", proposal.Status)
	}
	arguments, err := fillArguments(proposal.Undo.Arguments, proposal.Undo.FromResult, proposal.Arguments, proposal.Receipt.Result)
	if err != nil && proposal.Receipt.Source == domain.ReceiptOwner {
		err = domain.Errorf(domain.CodeRefused, "it was settled by hand, so the result that would undo it is not known; undo it at %s", proposal.Target.Service())
	}
	return domain.CallRequest{Tool: proposal.Undo.Tool, Arguments: arguments, Reason: "It undoes proposal " + string(proposal.ID) + "."}, err
}
