// Package agent is the built-in driver. It turns a run's transcript into a model request, and the reply into calls.
package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/connector"
	"github.com/countersign/countersign/internal/model"
	"github.com/countersign/countersign/internal/store"
)

// Agent takes the turns of agent runs. It knows the tools' descriptions and cannot call them.
type Agent struct {
	Store   *store.Store
	Catalog *connector.Catalog
	Models  []model.Model
}

// Turn does a model step.
func (a *Agent) Turn(ctx context.Context, work store.Work) (domain.Due, error) {
	run := work.Run
	i := slices.IndexFunc(a.Models, func(m model.Model) bool { return m.Name == run.Model })
	if i < 0 {
		return domain.Due{}, domain.Errorf(domain.CodeNoModel, "the server no longer has the model %q; configure it again and retry", run.Model)
	}
	request, err := a.request(ctx, run, a.Models[i].ContextTokens)
	if err != nil {
		return domain.Due{}, err
	}
	reply, err := a.Models[i].Complete(ctx, request)
	if err != nil {
		return domain.Due{}, err
	}
	turn := a.turn(request, reply)
	if run.Progress.Messages == 0 && len(turn.Calls) == 0 && strings.TrimSpace(turn.Text) == "" {
		// Later, silence can mean that the work is done. Now it would complete a run that has done nothing.
		turn.Fault = cmp.Or(turn.Fault, domain.Errorf(domain.CodeUnavailable, "the model's first reply was empty"))
	}
	return a.Store.UpdateRun(context.WithoutCancel(ctx), run.ID, func(tx *store.RunTx) error { return tx.TakeTurn(work.Lease, turn) })
}

func (a *Agent) turn(request model.Request, reply model.Reply) domain.Turn {
	turn := domain.Turn{Text: domain.Storable(reply.Text)}
	written := len(reply.Text)
	for _, call := range reply.Calls {
		turn.Calls = append(turn.Calls, a.call(call))
		written += len(call.Arguments)
	}
	// A server that reports no usage must not make the budget endless.
	turn.Tokens = cmp.Or(reply.Usage.Tokens(), (size(request)+written)/bytesPerToken)
	if reply.CutOff {
		turn.Fault = domain.Errorf(domain.CodeRefused, "the model's reply was cut off by its length limit or a filter, so none of it was used")
	}
	return turn
}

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
