package store

import (
	"context"

	"github.com/countersign/countersign/domain"
)

var decisions = table[domain.AuditRow]{name: "decisions", columns: func(r *domain.AuditRow) []column {
	return []column{fixed("run_id", &r.RunID), fixed("seq", &r.Seq), fixed("owner_id", &r.OwnerID), fixed("at", asTime(&r.At)),
		fixed("kind", &r.Kind), fixed("type", &r.Type), fixed("actor", asJSON(&r.By)), fixed("proposal_id", &r.ProposalID),
		fixed("tool", &r.Tool), fixed("digest", &r.Digest), fixed("grant_id", &r.GrantID), fixed("withdrawn", &r.Withdrawn)}
}}

// Subqueries are worked out only for the rows of a page, where a join would leave the order of work to the planner.
var describedDecisions = table[domain.AuditRow]{name: "decisions", columns: func(r *domain.AuditRow) []column {
	return append(decisions.columns(r), fixed(ownerName, &r.Owner),
		fixed("(SELECT status FROM proposals WHERE proposals.id = proposal_id)", &r.Outcome),
		fixed("(SELECT terms FROM proposals WHERE proposals.id = proposal_id)", &termsField{r}))
}}

// termsField keeps only a row's summary of the terms, so that a page does not hold a thousand mails.
type termsField struct{ row *domain.AuditRow }

func (f *termsField) Scan(source any) error {
	var terms *domain.Terms
	err := asJSON(&terms).Scan(source)
	f.row.Describe(terms)
	return err
}

// saveDecisions runs no SQL for a change that decides nothing.
func (r *RunTx) saveDecisions(ctx context.Context, sealed []domain.Event) (err error) {
	for i := 0; err == nil && i < len(sealed); i++ {
		if row, is := sealed[i].Decision(); is {
			err = r.saveDecision(ctx, row)
		} else if sealed[i].Withdraws() {
			_, err = r.Tx.exec(ctx, "UPDATE decisions SET withdrawn = TRUE WHERE run_id = $1 AND proposal_id = $2 AND kind = 'approval'", r.Run.ID, sealed[i].Data.ProposalID)
		}
	}
	return err
}

func (r *RunTx) saveDecision(ctx context.Context, row domain.AuditRow) error {
	row.OwnerID = r.Run.Owner.PersonID
	return decisions.insert(ctx, r.Tx.Queries, &row, fixed("tenant_id", &r.Run.Owner.TenantID), fixed("actor_id", &row.By.PersonID))
}
