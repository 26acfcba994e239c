package agent

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/model"
	"github.com/countersign/countersign/internal/store"
)

var orders = map[domain.Preference]string{domain.PreferListed: "first", domain.PreferCheapest: "cheapest"}

// tooLong matches how providers refuse a request that overflows the window, for which they share no code.
var tooLong = regexp.MustCompile(`(?i)context[ _](length|window|size)|prompt is too long|too many (input )?tokens|token count.*exceeds`)

// routing is one attempt's way through the models that the contract allows, in order.
// It goes on to the next only when one is too small, down or rate-limited.
type routing struct {
	*Agent
	work    store.Work
	source  source
	untried []domain.ModelSpec
	outage  *domain.Error

	// These are the call that has been reserved.
	chosen  model.Model
	request model.Request
	route   domain.Route
}

// Begin starts a model step: it makes the request for the first model, and reserves what that can cost.
func (a *Agent) Begin(ctx context.Context, tx *store.RunTx, work store.Work) (store.Rest, error) {
	source, err := a.gather(ctx, tx, work.Run)
	if err != nil {
		return nil, err
	}
	r := &routing{Agent: a, work: work, source: source}
	r.untried, r.route.PassedOver = work.Run.Contract.Candidates(Specs(a.Models), work.Run.Budget)
	r.route.Why = fmt.Sprintf("the %s of the models that the contract allows", orders[work.Run.Contract.Models.Prefer])
	if reserved, err := r.reserve(ctx, tx); !reserved {
		return nil, err
	}
	return r.finish, nil
}

// reserve picks the next model whose window is large enough. It reports false, with no error, if the budget has paused the run.
func (r *routing) reserve(ctx context.Context, tx *store.RunTx) (reserved bool, err error) {
	for fits := false; !fits; r.untried = r.untried[1:] {
		if len(r.untried) == 0 {
			return false, cmp.Or(r.outage, domain.NoModel(r.route.PassedOver))
		}
		r.route.Model = r.untried[0].Name
		if r.request, r.route.Projection, fits = r.source.project(r.untried[0]); !fits {
			r.passOver("its window cannot hold the task, the owner's words and the last turn", "the next with a window that is large enough")
		}
	}
	r.chosen = r.Models[slices.IndexFunc(r.Models, func(each model.Model) bool { return each.Name == r.route.Model })]
	var spent []domain.Spending
	if r.Limits.Set() {
		if spent, err = tx.LockSpending(ctx); err != nil {
			return false, err
		}
	}
	r.request.MaxOutputTokens, err = tx.Reserve(r.work.Lease, r.chosen.ModelSpec, r.route, r.Limits, spent)
	return r.request.MaxOutputTokens > 0, err
}

func (r *routing) passOver(reason, whyNext string) {
	r.route.PassedOver, r.route.Why = append(r.route.PassedOver, domain.Passover{Model: r.route.Model, Reason: reason}), whyNext
}

func (r *routing) finish(ctx context.Context) (domain.Due, error) {
	for {
		due, down, err := r.call(ctx)
		if down == nil {
			return due, err
		}
		r.passOver(string(down.Code), "a fallback")
		// A rate limit is waited out, where an outage would run out of tries.
		if r.outage == nil || (down.Code == domain.CodeRateLimited && r.outage.Code != down.Code) {
			r.outage = down
		}
		reserved := false
		if due, err = r.Store.UpdateRun(ctx, r.work.Run.ID, func(tx *store.RunTx) (err error) {
			reserved, err = r.reserve(ctx, tx)
			return err
		}); err != nil || !reserved {
			return due, err
		}
	}
}

// call makes the reserved call and settles it. It returns down if another model may do better.
func (r *routing) call(ctx context.Context) (due domain.Due, down *domain.Error, err error) {
	work := r.work
	reply, failure := r.complete(ctx, work, r.chosen, r.request)
	if ctx.Err() != nil && failure != nil {
		return due, nil, failure // The end of the attempt charges its reservation.
	}
	due, err = r.Store.UpdateRun(context.WithoutCancel(ctx), work.Run.ID, func(tx *store.RunTx) error {
		if cause := domain.AsError(failure); cause != nil {
			if cause.Code == domain.CodeRefused && tooLong.MatchString(cause.Message) && tx.AssumeDense(r.route) {
				failure = domain.Errorf(domain.CodeUnavailable, "%s", cause.Message) // The next attempt sends less.
			}
			return tx.Release(work.Lease, reply.Began, cause)
		}
		return tx.TakeTurn(work.Lease, r.source.turnOf(r.chosen.ModelSpec, r.route.Projection, r.request, reply))
	})
	if code := domain.CodeOf(failure); err == nil && (code == domain.CodeUnavailable || code == domain.CodeRateLimited) {
		return due, domain.AsError(failure), nil
	}
	return due, nil, cmp.Or(err, failure)
}
