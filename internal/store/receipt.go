package store

import (
	"context"
	"time"

	"github.com/countersign/countersign/domain"
)

var receipts = table[domain.Receipt]{name: "proposals", columns: func(r *domain.Receipt) []column {
	return []column{fixed("receipt", asJSON(r))}
}}

// SentMessages returns the message ids in the receipts of an owner's latest mails, each with its receipt's time.
func (q Queries) SentMessages(ctx context.Context, owner domain.Owner, limit int) (map[string]time.Time, error) {
	latest, err := receipts.list(ctx, q, "WHERE owner_id = $1 AND status = 'executed' AND tool = $2 ORDER BY created_at DESC, id DESC LIMIT $3",
		owner.PersonID, domain.ToolMailSend, limit)
	sent := map[string]time.Time{}
	for _, receipt := range latest {
		sent[receipt.MessageID] = receipt.At
	}
	return sent, err
}
