package agent

import (
	"cmp"
	"encoding/json"
	"regexp"
	"strings"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/runstate"
	"github.com/countersign/countersign/internal/model"
)

// notInName matches what providers refuse in the name of a function, also when it is their own reply coming back.
var notInName = regexp.MustCompile(`[^A-Za-z0-9_-]`)

const maxNameLength = 64

func (s source) call(made model.Call) runstate.TurnCall {
	if made.Name == string(toolRun.Name) {
		inner, err := unwrap(made)
		if err != nil {
			call := s.catalog.ReadCall(toolRun.Name, json.RawMessage(made.Arguments))
			call.Fault = domain.AsError(err)
			return call
		}
		made = inner
	}
	name := notInName.ReplaceAllString(cmp.Or(strings.TrimSpace(made.Name), "unnamed"), "_")
	return s.catalog.ReadCall(domain.ToolName(name[:min(len(name), maxNameLength)]), json.RawMessage(made.Arguments))
}
