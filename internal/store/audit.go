package store

import (
	"context"

	"github.com/countersign/countersign/domain"
)

var changes = table[domain.Change]{name: "changes", columns: func(c *domain.Change) []column {
	return []column{fixed("seq", &c.Seq), fixed("type", &c.Type), fixed("at", asTime(&c.At)), fixed("actor", asJSON(&c.Actor)),
		fixed("subject", &c.Subject), fixed("owner_id", &c.OwnerID), fixed("tool", &c.Tool), fixed("detail", &c.Detail), fixed("prev_hash", &c.PrevHash), fixed("hash", &c.Hash)}
}}

type audited struct {
	tenant domain.TenantID
	change domain.Change
}

// Audit adds an entry to a tenant's audit trail, which commits with the change or fails it.
func (tx *Tx) Audit(tenant domain.TenantID, change domain.Change) {
	tx.audited = append(tx.audited, audited{tenant, change})
}

// saveAudit comes last in a transaction, so the lock on the trail's head is the last of all locks.
func (tx *Tx) saveAudit(ctx context.Context) error {
	for _, entry := range tx.audited {
		change := entry.change
		err := tx.send(ctx, statement{about: changes.name, args: []any{entry.tenant}, text: `INSERT INTO change_heads (tenant_id, seq, hash) VALUES ($1, 1, '')
			ON CONFLICT (tenant_id) DO UPDATE SET seq = change_heads.seq + 1 RETURNING seq, hash, ` + tx.dialect.now,
			each: func(row scanner) error { return row.Scan(&change.Seq, &change.PrevHash, asTime(&change.At)) }})
		if err != nil {
			return err
		}
		if change.Hash, err = change.Digest(); err != nil {
			return err
		}
		if _, err := tx.exec(ctx, "UPDATE change_heads SET hash = $1 WHERE tenant_id = $2", change.Hash, entry.tenant); err != nil {
			return err
		}
		if err := changes.insert(ctx, tx.Queries, &change, fixed("tenant_id", &entry.tenant),
			fixed("kind", new(change.Type.Kind())), fixed("actor_id", &change.Actor.PersonID)); err != nil {
			return err
		}
	}
	return nil
}

// ownerName is a column of any table with an owner_id.
const ownerName = "COALESCE((SELECT name FROM people WHERE people.id = owner_id), '')"

// A grant's condition is read from the grant, so that an erasure has one place to take it from.
var trail = table[domain.TrailEntry]{name: "changes", columns: func(e *domain.TrailEntry) []column {
	return append(changes.columns(&e.Change), fixed(ownerName, &e.Owner),
		fixed("COALESCE((SELECT condition FROM grants WHERE grants.id = subject), '')", &e.Condition))
}}

// Trail lists the changes that the caller may see, in the order of their chain.
func (q Queries) Trail(ctx context.Context, caller domain.Caller, request domain.PageRequest) (domain.Page[domain.TrailEntry], error) {
	return pageByNumber(ctx, q, trail, reachOf(caller), "seq", request, func(e domain.TrailEntry) int { return e.Seq })
}

var trailHeads = table[domain.TrailHead]{name: "change_heads", noun: "audit trail", columns: func(h *domain.TrailHead) []column {
	return []column{fixed("seq", &h.Seq), fixed("hash", &h.Hash)}
}}

// TrailHead returns how far a tenant's trail must reach. It is kept apart, so that entries lost from the end show as missing.
func (q Queries) TrailHead(ctx context.Context, tenant domain.TenantID) (*domain.TrailHead, error) {
	return trailHeads.get(ctx, q, "WHERE tenant_id = $1", tenant)
}
