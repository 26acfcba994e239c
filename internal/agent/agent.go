// Package agent is the built-in driver. It turns a run's transcript into a model request, and the reply into calls.
package agent

import (
	"cmp"
	"context"
	"fmt"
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
	Limits  domain.Limits

	windows windows
}

// Turn does a model step. It tries the models that the contract allows, in order,
// and goes on to the next only when one is too small, down or rate-limited.
func (a *Agent) Turn(ctx context.Context, work store.Work) (domain.Due, error) {
	source, err := a.gather(ctx, work.Run)
	if err != nil {
		return domain.Due{}, err
	}
	specs := Specs(a.Models)
	allowed, passedOver := work.Run.Contract.Candidates(specs, work.Run.Budget)
	why := fmt.Sprintf("the %s of the models that the contract allows", orders[work.Run.Contract.Models.Prefer])
	var outage *domain.Error
	for _, spec := range allowed {
		request, projection, fits := source.project(spec)
		if !fits {
			passedOver = append(passedOver, domain.Passover{Model: spec.Name, Reason: "its window cannot hold the task, the owner's words and the last turn"})
			why = "the next with a window that is large enough"
			continue
		}
		chosen := a.Models[slices.IndexFunc(specs, func(other domain.ModelSpec) bool { return other.Name == spec.Name })]
		due, down, err := a.try(ctx, work, chosen, request, domain.Route{Model: spec.Name, Why: why, PassedOver: passedOver, Projection: projection})
		if down == nil {
			return due, err
		}
		passedOver, why = append(passedOver, domain.Passover{Model: spec.Name, Reason: string(down.Code)}), "a fallback"
		// A rate limit is waited out, where an outage would run out of tries.
		if outage == nil || (down.Code == domain.CodeRateLimited && outage.Code != down.Code) {
			outage = down
		}
	}
	return domain.Due{}, cmp.Or(outage, domain.NoModel(passedOver))
}

// Specs returns what routing knows of the models.
func Specs(models []model.Model) []domain.ModelSpec {
	specs := make([]domain.ModelSpec, len(models))
	for i, each := range models {
		specs[i] = each.ModelSpec
	}
	return specs
}

var orders = map[domain.Preference]string{domain.PreferListed: "first", domain.PreferCheapest: "cheapest"}

// tooLong matches how providers refuse a request that overflows the window, for which they share no code.
var tooLong = regexp.MustCompile(`(?i)context[ _](length|window|size)|prompt is too long|too many (input )?tokens|token count.*exceeds`)

// try reserves, calls and settles. It returns down if another model may do better.
func (a *Agent) try(ctx context.Context, work store.Work, chosen model.Model, request model.Request, route domain.Route) (due domain.Due, down *domain.Error, err error) {
	due, err = a.Store.UpdateRun(ctx, work.Run.ID, func(tx *store.RunTx) (err error) {
		var spent []domain.Spending
		if a.Limits.Set() {
			if spent, err = tx.LockSpending(ctx); err != nil {
				return err
			}
		}
		request.MaxOutputTokens, err = tx.Reserve(work.Lease, chosen.ModelSpec, route, a.Limits, spent)
		return err
	})
	if err != nil || request.MaxOutputTokens == 0 {
		return due, nil, err
	}
	reply, failure := a.complete(ctx, work, chosen, request)
	if ctx.Err() != nil && failure != nil {
		return due, nil, failure // The end of the attempt charges its reservation.
	}
	due, err = a.Store.UpdateRun(context.WithoutCancel(ctx), work.Run.ID, func(tx *store.RunTx) error {
		if cause := domain.AsError(failure); cause != nil {
			if cause.Code == domain.CodeRefused && tooLong.MatchString(cause.Message) && tx.AssumeDense(route) {
				failure = domain.Errorf(domain.CodeUnavailable, "%s", cause.Message) // The next attempt sends less.
			}
			return tx.Release(work.Lease, reply.Began, cause)
		}
		return tx.TakeTurn(work.Lease, a.turn(work.Run, chosen.ModelSpec, route.Projection, request, reply))
	})
	if code := domain.CodeOf(failure); err == nil && (code == domain.CodeUnavailable || code == domain.CodeRateLimited) {
		return due, domain.AsError(failure), nil
	}
	return due, nil, cmp.Or(err, failure)
}

func (a *Agent) turn(run domain.Run, spec domain.ModelSpec, sent domain.Projection, request model.Request, reply model.Reply) domain.Turn {
	turn := domain.Turn{Text: domain.Storable(reply.Text), Native: reply.Native, Usage: reply.Usage, CutOff: reply.CutOff}
	written := len(reply.Text)
	for _, call := range reply.Calls {
		turn.Calls = append(turn.Calls, a.call(call))
		written += len(call.Arguments)
	}
	// A server that reports no usage must not make the budget endless.
	usage := cmp.Or(reply.Usage, domain.ModelUsage{Input: sent.Bytes / bytesPerToken, Output: min(written/bytesPerToken, request.MaxOutputTokens)})
	turn.Charge = domain.Amount{Tokens: usage.Tokens(), CostUSD: spec.Cost(usage)}
	if run.Usage.Steps == 1 && len(turn.Calls) == 0 && strings.TrimSpace(turn.Text) == "" && !turn.CutOff {
		// Later, silence can mean that the work is done. Now it would complete a run that has done nothing.
		turn.Fault = domain.Errorf(domain.CodeUnavailable, "the model's first reply was empty")
	}
	return turn
}
