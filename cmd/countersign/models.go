package main

import (
	"context"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/model"
)

func (p *process) openModels(context.Context) error {
	for _, entry := range p.settings.Models {
		key, err := entry.Key()
		if err != nil {
			return err
		}
		p.models = append(p.models, model.Model{Provider: model.NewOpenAI(entry.BaseURL, entry.Model, key), ModelSpec: domain.ModelSpec{Name: entry.Name, ContextTokens: entry.ContextTokens}})
	}
	return nil
}
