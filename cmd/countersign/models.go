package main

import (
	"context"

	"github.com/countersign/countersign/internal/agent"
	"github.com/countersign/countersign/internal/config"
	"github.com/countersign/countersign/internal/model"
)

func (p *process) openModels(context.Context) error {
	for _, entry := range p.settings.Models {
		key, err := entry.Key()
		if err != nil {
			return err
		}
		p.models = append(p.models, model.Model{Provider: p.telemetry.Model(entry, newProvider(entry, key)), ModelSpec: entry.Spec()})
	}
	return p.settings.Limits.Cover(agent.Specs(p.models))
}

func newProvider(entry config.Model, key string) model.Lister {
	if entry.Provider == config.Anthropic {
		return model.NewAnthropic(entry.BaseURL, entry.Model, key, model.Thinking(entry.Thinking))
	}
	return model.NewOpenAI(entry.BaseURL, entry.Model, key)
}
