package main

import (
	"context"
	"time"

	"github.com/countersign/countersign/internal/config"
	"github.com/countersign/countersign/internal/model"
)

const (
	// learnTimeout is how long a start waits for a model's server to give its window and price.
	learnTimeout = 3 * time.Second
	// learnInterval is how often one that has not answered is asked again.
	learnInterval = time.Minute
)

func (p *process) openModels(ctx context.Context) error {
	for _, entry := range p.settings.Models {
		opened, err := openModel(entry)
		if err != nil {
			return err
		}
		opened.Provider = p.telemetry.Model(entry, opened.Provider)
		p.models = append(p.models, opened)
	}
	learn(ctx, p.models)
	running, stop := context.WithCancel(context.WithoutCancel(ctx))
	p.onClose(func() error { stop(); return nil })
	go func() {
		for {
			select {
			case <-running.Done():
				return
			case <-time.After(learnInterval):
				learn(running, p.models)
			}
		}
	}()
	return p.settings.Limits.CheckPrices(p.models.Specs())
}

func learn(ctx context.Context, models model.Models) {
	ctx, stop := context.WithTimeout(ctx, learnTimeout)
	defer stop()
	models.Learn(ctx)
}

func openModel(entry config.Model) (*model.Model, error) {
	key, err := entry.Key()
	if err != nil {
		return nil, err
	}
	headers, err := entry.Headers()
	if err != nil {
		return nil, err
	}
	settings := model.Settings{API: model.API(entry.API), BaseURL: entry.BaseURL, Model: entry.Model, Key: key, Headers: headers,
		Effort: entry.ReasoningEffort, Thinking: model.Thinking(entry.Thinking)}
	if entry.Provider == config.Anthropic {
		settings.API = model.Messages
	}
	return model.New(settings, entry.Spec()), nil
}
