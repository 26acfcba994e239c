package agent

import (
	"cmp"
	"encoding/json"
	"regexp"
	"strings"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/connector"
	"github.com/countersign/countersign/internal/model"
)

// notInName matches what providers refuse in the name of a function, also when it is their own reply coming back.
var notInName = regexp.MustCompile(`[^A-Za-z0-9_-]`)

const maxNameLength = 64

func (a *Agent) call(made model.Call) domain.TurnCall {
	name := notInName.ReplaceAllString(cmp.Or(strings.TrimSpace(made.Name), "unnamed"), "_")
	tool := domain.ToolName(name[:min(len(name), maxNameLength)])
	call := domain.TurnCall{Kind: a.Catalog.StepKind(tool), Spoken: json.RawMessage("{}")}
	call.Tool, call.Arguments = tool, call.Spoken
	arguments, err := domain.CanonicalArguments(json.RawMessage(made.Arguments))
	if err == nil {
		call.Arguments, call.Spoken = arguments, arguments
		if call.Kind == domain.StepAssurance {
			err = takeExplanation(&call.CallRequest)
		}
	}
	call.Fault = domain.AsError(err)
	return call
}

// takeExplanation moves reason and alternative out of the arguments: they are for the owner, not for the tool.
func takeExplanation(call *domain.CallRequest) error {
	fields, err := connector.Decode[map[string]json.RawMessage](call.Arguments)
	if err != nil {
		return err
	}
	if call.Reason, err = take(fields, reasonField); err != nil {
		return err
	}
	if call.Alternative, err = take(fields, alternativeField); err != nil {
		return err
	}
	call.Arguments, err = domain.Canonical(fields)
	return err
}

func take(fields map[string]json.RawMessage, name string) (text string, err error) {
	if raw, given := fields[name]; given && json.Unmarshal(raw, &text) != nil {
		return "", domain.Invalidf("arguments."+name, "must be text")
	}
	delete(fields, name)
	return text, nil
}
