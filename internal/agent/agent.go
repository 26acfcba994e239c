// Package agent is the built-in driver. It turns a run's transcript into a model request, and the reply into calls.
package agent

import (
	"cmp"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/runstate"
	"github.com/countersign/countersign/internal/connector"
	"github.com/countersign/countersign/internal/model"
	"github.com/countersign/countersign/internal/store"
)

// Agent takes the turns of agent runs. It knows the tools' descriptions and cannot call them.
type Agent struct {
	Store   *store.Store
	Catalog *connector.Catalog
	Models  model.Models
	Limits  domain.Limits

	windows windows
}

func (r *routing) turnOf(reply model.Reply) runstate.Turn {
	s, spec, sent, request := r.source, r.spec, r.route.Projection, r.request
	turn := runstate.Turn{Text: domain.CleanText(reply.Text), Native: reply.Native, Usage: reply.Usage, CutOff: reply.CutOff}
	written := len(reply.Text)
	for _, call := range reply.Calls {
		turn.Calls = append(turn.Calls, s.call(call))
		written += len(call.Arguments)
	}
	// A server that reports no usage must not make the budget endless.
	usage := cmp.Or(reply.Usage, domain.ModelUsage{Input: sent.Bytes / bytesPerToken, Output: min(written/bytesPerToken, request.MaxOutputTokens)})
	turn.Charge = domain.Amount{Tokens: usage.Tokens(), CostUSD: spec.Cost(usage)}
	if r.chosen.MayCut() {
		turn.Fault = s.wasCut(spec, request, sent, reply.Usage)
	}
	return turn
}
