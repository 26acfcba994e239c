package store

import (
	"cmp"
	"context"
	"slices"

	"github.com/countersign/countersign/domain"
)

// Webhook is a webhook with the message that is on its way, if there is one.
type Webhook struct {
	domain.Webhook
	TenantID domain.TenantID
	Batch    *domain.WebhookBatch
}

var webhooks = table[Webhook]{name: "webhooks", noun: "webhook", key: 1, columns: func(w *Webhook) []column {
	return []column{
		fixed("id", &w.ID), fixed("tenant_id", &w.TenantID), fixed("name", &w.Name), mutable("format", &w.Format), mutable("host", &w.Host),
		mutable("events", asJSON(&w.Events)), mutable("public_url", &w.PublicURL), mutable("bulletin", asJSON(&w.Batch)),
		mutable("delivered_at", asTime(&w.LastDeliveredAt)), mutable("failed_at", asTime(&w.LastFailedAt)), mutable("error", &w.LastError),
	}
}}

// SetWebhooks gives each tenant those of the config's webhooks that are for it. One that keeps its name keeps what it has yet to be told.
func (s *Store) SetWebhooks(ctx context.Context, configured []domain.Webhook) error {
	return s.Update(ctx, func(tx *Tx) error {
		all, err := tx.AllTenants(ctx)
		for i := 0; err == nil && i < len(all); i++ {
			err = tx.SetWebhooks(ctx, all[i], configured)
		}
		if err == nil {
			_, err = tx.exec(ctx, "DELETE FROM notices WHERE webhook_id NOT IN (SELECT id FROM webhooks)")
		}
		return err
	})
}

// SetWebhooks is the same for one tenant.
func (tx *Tx) SetWebhooks(ctx context.Context, tenant domain.Tenant, configured []domain.Webhook) error {
	own := slices.DeleteFunc(slices.Clone(configured), func(hook domain.Webhook) bool { return !hook.Tenants.Has(tenant.Name) })
	// Servers that start together then take the rows' locks in one order.
	slices.SortFunc(own, func(a, b domain.Webhook) int { return cmp.Compare(a.Name, b.Name) })
	for _, hook := range own {
		if _, err := tx.exec(ctx, `INSERT INTO webhooks (id, tenant_id, name, format, host, events, public_url)
			VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT (tenant_id, name) DO UPDATE
			SET format = excluded.format, host = excluded.host, events = excluded.events, public_url = excluded.public_url`,
			domain.NewID[domain.WebhookID]("whk", Random), tenant.ID, hook.Name, hook.Format, hook.Host, asJSON(&hook.Events), hook.PublicURL); err != nil {
			return err
		}
	}
	stored, err := webhooks.list(ctx, tx.Queries, "WHERE tenant_id = $1", tenant.ID)
	for i := 0; err == nil && i < len(stored); i++ {
		if !slices.ContainsFunc(own, func(hook domain.Webhook) bool { return hook.Name == stored[i].Name }) {
			_, err = tx.exec(ctx, "DELETE FROM webhooks WHERE id = $1", stored[i].ID)
		}
	}
	return err
}

// Webhooks lists a tenant's webhooks by name, with how much each has yet to be told.
func (q Queries) Webhooks(ctx context.Context, tenant domain.TenantID) ([]domain.Webhook, error) {
	stored, err := webhooks.list(ctx, q, "WHERE tenant_id = $1 ORDER BY name", tenant)
	listed := make([]domain.Webhook, len(stored))
	for i := 0; err == nil && i < len(stored); i++ {
		listed[i] = stored[i].Webhook
		err = q.db.QueryRowContext(ctx, "SELECT count(*) FROM notices WHERE webhook_id = $1", stored[i].ID).Scan(&listed[i].Waiting)
		if stored[i].Batch != nil {
			listed[i].Waiting += stored[i].Batch.Size()
		}
	}
	return listed, err
}

// Webhook reads one webhook.
func (q Queries) Webhook(ctx context.Context, id domain.WebhookID) (*Webhook, error) {
	return webhooks.get(ctx, q, "WHERE id = $1", id)
}

var webhookIDs = table[domain.WebhookID]{name: "webhooks", columns: func(id *domain.WebhookID) []column { return []column{fixed("id", id)} }}

// WebhooksToTell returns the webhooks that have something undelivered.
func (q Queries) WebhooksToTell(ctx context.Context) ([]domain.WebhookID, error) {
	return webhookIDs.list(ctx, q, "WHERE bulletin IS NOT NULL OR EXISTS (SELECT 1 FROM notices WHERE webhook_id = webhooks.id)")
}

// RecordPost notes how one try at a bulletin went, and reports whether to try again. A nil fault is a delivery.
func (s *Store) RecordPost(ctx context.Context, id domain.WebhookID, posted domain.WebhookBatchID, fault *domain.Error) (again bool, err error) {
	err = s.updateWebhook(ctx, id, func(tx *Tx, hook *Webhook) error {
		now, err := tx.Now(ctx)
		if fault == nil {
			hook.LastDeliveredAt, hook.LastError = now, ""
		} else {
			hook.LastFailedAt, hook.LastError = now, fault.Message
		}
		if hook.Batch == nil || hook.Batch.ID != posted {
			return err
		}
		if again = fault != nil && fault.Retryable() && now.Sub(hook.Batch.At) < domain.DeliveryLimit; again {
			return err
		}
		if hook.Batch = nil; fault != nil {
			hook.LastError += "; that message was given up"
		}
		return err
	})
	return again, err
}

func (s *Store) updateWebhook(ctx context.Context, id domain.WebhookID, change func(*Tx, *Webhook) error) error {
	return s.Update(ctx, func(tx *Tx) error {
		hook, err := webhooks.get(ctx, tx.Queries, "WHERE id = $1"+tx.dialect.forUpdate, id)
		if err != nil {
			return err
		}
		before, err := webhooks.snapshot(hook)
		if err != nil {
			return err
		}
		if err := change(tx, hook); err != nil {
			return err
		}
		return webhooks.update(ctx, tx.Queries, hook, before)
	})
}
