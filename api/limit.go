package api

import (
	"context"

	"github.com/countersign/countersign/domain"
)

func (a *api) models() {
	route(a, get("/models", "listModels", "List the models, the default first"),
		func(_ context.Context, caller domain.Caller, in *domain.PageRequest) (domain.Page[domain.ModelSpec], error) {
			return a.control.ModelSpecs(caller, *in)
		})
	route(a, get("/usage", "getUsage", "Read your model use, and what your limits leave"),
		func(ctx context.Context, caller domain.Caller, _ *none) (domain.OwnerUsage, error) {
			return a.control.Usage(ctx, caller)
		})
}
