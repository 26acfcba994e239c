package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/display"
)

// agentLine tells of steering, of a change of model and of a refused answer.
func (n *narrator) agentLine(event domain.Event, content domain.EventContent) string {
	switch {
	case event.Type == domain.EventRunSteered:
		return "Steered: " + display.Gist(content.Text, gistLength)
	case event.Type == domain.EventModelFailed:
		return cmp.Or(n.model, "The model") + " gave no reply"
	case event.Type == domain.EventModelRouted && content.Route != nil:
		return n.routeLine(*content.Route)
	case event.Type == domain.EventVerdictGiven && event.Data.CallID == "" && content.Verdict != nil:
		return ifSet("The answer was refused: %s", display.Gist(answerFaults(*content.Verdict), 2*gistLength))
	default:
		return ""
	}
}

func (n *narrator) routeLine(route domain.Route) string {
	before := n.model
	if n.model = route.Model; before == "" || before == route.Model {
		return ""
	}
	return fmt.Sprintf("Now using %s: %s", route.Model, display.Gist(route.Why, gistLength))
}

// answerFaults is empty for a verdict on the run itself, which has no call either.
func answerFaults(verdict domain.Verdict) string {
	var faults []string
	for _, check := range verdict.Checks {
		if check.Result == domain.Fail && (check.Name == "output_schema" || strings.HasPrefix(check.Name, "acceptance:")) {
			faults = append(faults, check.Reason)
		}
	}
	return joined(faults...)
}
