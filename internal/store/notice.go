package store

import (
	"context"
	"slices"
	"strings"

	"github.com/countersign/countersign/domain"
)

// maxGathered bounds the notices that are made into one message.
const maxGathered = 5000

type noticeRow struct {
	domain.Notice
	key     string
	webhook domain.WebhookID
}

var notices = table[noticeRow]{name: "notices", columns: func(n *noticeRow) []column {
	return append([]column{fixed("id", &n.key), fixed("webhook_id", &n.webhook), fixed("kind", &n.Kind), fixed("subject", &n.ID),
		fixed("run_id", &n.RunID), fixed("tool", &n.Tool), fixed("reason", &n.Reason), fixed("at", asTime(&n.At))}, owned(&n.Owner)...)
}}

// saveNotices keeps a notice for each of the tenant's webhooks that wants it, and so none if there is no webhook.
func (r *RunTx) saveNotices(ctx context.Context, news []domain.Notice) error {
	if len(news) == 0 {
		return nil
	}
	hooks, err := webhooks.list(ctx, r.Tx.Queries, "WHERE tenant_id = $1", r.Run.Owner.TenantID)
	for _, hook := range hooks {
		for _, notice := range news {
			if err == nil && slices.Contains(hook.Events, notice.Kind) {
				err = notices.insert(ctx, r.Tx.Queries, &noticeRow{notice, Random(), hook.ID})
			}
		}
	}
	return err
}

// Gather returns what is due for a webhook. Once a burst is over it turns the notices into a bulletin,
// which stays as it is until it has been delivered or given up.
func (s *Store) Gather(ctx context.Context, id domain.WebhookID) (domain.WebhookDue, error) {
	due := domain.WebhookDue{Webhook: id}
	err := s.updateWebhook(ctx, id, func(tx *Tx, hook *Webhook) (err error) {
		if hook.Batch == nil {
			err = tx.gather(ctx, hook, &due)
		}
		if hook.Batch != nil {
			due.Batch = hook.Batch.ID
		}
		return err
	})
	return due, err
}

func (tx *Tx) gather(ctx context.Context, hook *Webhook, due *domain.WebhookDue) error {
	burst, err := notices.list(ctx, tx.Queries, "WHERE webhook_id = $1 ORDER BY at, id LIMIT $2", hook.ID, maxGathered)
	if err != nil || len(burst) == 0 {
		return err
	}
	now, err := tx.Now(ctx)
	if due.Wait = domain.BurstWait(burst[0].At, burst[len(burst)-1].At, now); err != nil || due.Wait > 0 {
		return err
	}
	news, err := tx.undecided(ctx, hook, burst)
	if err != nil {
		return err
	}
	if len(news) > 0 {
		hook.Batch = new(domain.NewWebhookBatch(news, hook.PublicURL, now, Random))
	}
	// By id, since on Postgres an earlier notice may have been committed in the meantime.
	var args arguments
	marks := make([]string, len(burst))
	for i, notice := range burst {
		marks[i] = args.add(notice.key)
	}
	_, err = tx.exec(ctx, "DELETE FROM notices WHERE id IN ("+strings.Join(marks, ", ")+")", args...)
	return err
}

// stillWaiting is which of the subjects of the webhook $2 wait for somebody, and which connections of the tenant $1 do.
const stillWaiting = `(SELECT 'connection' AS matter, provider AS id, tenant_id, owner_id FROM connections WHERE tenant_id = $1 AND ` + connectionWanted + `
	UNION ALL SELECT CASE status WHEN 'pending' THEN 'approval' ELSE 'unknown' END, id, tenant_id, owner_id FROM proposals WHERE status IN ('pending', 'unknown') AND ` + noticed + `
	UNION ALL SELECT 'not_done', id, tenant_id, owner_id FROM proposals WHERE not_done AND ` + noticed + `
	UNION ALL SELECT 'question', id, tenant_id, owner_id FROM questions WHERE status = 'pending' AND ` + noticed + `
	UNION ALL SELECT 'delay', id, tenant_id, owner_id FROM runs WHERE ` + delayWanted + ` AND ` + noticed + `
	UNION ALL SELECT 'pause', id, tenant_id, owner_id FROM runs WHERE ` + pauseWanted + ` AND ` + noticed + `) AS waiting`

const noticed = "id IN (SELECT subject FROM notices WHERE webhook_id = $2)"

var matters = table[domain.Notice]{name: stillWaiting, columns: func(n *domain.Notice) []column {
	return append([]column{fixed("matter", &n.Kind), fixed("id", &n.ID)}, owned(&n.Owner)...)
}}

// undecided leaves out what has been dealt with since.
func (q Queries) undecided(ctx context.Context, hook *Webhook, burst []noticeRow) (news []domain.Notice, err error) {
	items, err := matters.list(ctx, q, "", hook.TenantID, hook.ID)
	waits := map[domain.Notice]bool{}
	for _, item := range items {
		waits[item] = true
	}
	for _, notice := range burst {
		if !notice.Kind.Waits() || waits[notice.Subject()] {
			news = append(news, notice.Notice)
		}
	}
	return news, err
}
