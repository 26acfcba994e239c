package domain_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/countersign/countersign/domain"
)

func TestALongRequestCostsTheLongPriceThroughout(t *testing.T) {
	t.Parallel()
	spec := domain.ModelSpec{Price: &domain.Price{Input: 2, CachedInput: 1, Output: 10, LongAbove: 200_000, Long: &domain.Price{Input: 4, CachedInput: 2, Output: 20}}}
	assert.InDelta(t, 1.3, float64(spec.Cost(domain.ModelUsage{Input: 100_000, CachedInput: 100_000, Output: 100_000})), 1e-9)
	assert.InDelta(t, 3.0, float64(spec.Cost(domain.ModelUsage{Input: 200_000, CachedInput: 100_000, Output: 100_000})), 1e-9)
}
