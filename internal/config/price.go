package config

import (
	"cmp"

	"github.com/countersign/countersign/domain"
)

const (
	maxRate = 1_000_000
	// anthropicCacheWrite is what Anthropic charges to write its five-minute cache, as a multiple of the input rate.
	anthropicCacheWrite = 1.25
)

// Price is in dollars for a million tokens. A rate that is left out is nil, which differs from free.
type Price struct {
	Input       *domain.USD `yaml:"input"`
	Output      *domain.USD `yaml:"output"`
	CachedInput *domain.USD `yaml:"cached_input"`
	CacheWrite  *domain.USD `yaml:"cache_write"`
}

func (p *Price) check(field string) error {
	if p == nil {
		return nil
	}
	return cmp.Or(checkRate(field+".input", p.Input), checkRate(field+".output", p.Output),
		checkRate(field+".cached_input", cmp.Or(p.CachedInput, p.Input)), checkRate(field+".cache_write", cmp.Or(p.CacheWrite, p.Input)))
}

func checkRate(field string, rate *domain.USD) error {
	if rate != nil && *rate >= 0 && *rate <= maxRate {
		return nil
	}
	return domain.Invalidf(field, "must be given in dollars for a million tokens, from 0 to %d", maxRate)
}

func (p *Price) withDefaults(provider Provider) *domain.Price {
	if p == nil {
		return nil
	}
	write := *p.Input
	if provider == Anthropic {
		write *= anthropicCacheWrite
	}
	return &domain.Price{Input: *p.Input, Output: *p.Output, CachedInput: *cmp.Or(p.CachedInput, p.Input), CacheWrite: *cmp.Or(p.CacheWrite, &write)}
}
