package main

import (
	"context"

	"github.com/countersign/countersign/internal/webhook"
)

func (p *process) openWebhooks(context.Context) (err error) {
	p.webhooks, err = webhook.Open(p.settings.Webhooks)
	return err
}

// recordWebhooks lets every process know which notices to keep, and where their links lead.
func (s *server) recordWebhooks(ctx context.Context) error {
	return s.store.SetWebhooks(ctx, s.webhooks.Describe(s.publicURL))
}
