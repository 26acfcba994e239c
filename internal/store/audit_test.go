package store_test

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/store"
	"github.com/countersign/countersign/internal/testing/storetest"
)

func auditOf(t *testing.T, f *storetest.Fixture, caller domain.Caller, query domain.AuditQuery, pageSize int) (rows []domain.AuditRow) {
	t.Helper()
	for request := (domain.PageRequest{Limit: pageSize}); ; {
		page := storetest.Must(f.Store.AuditRows(t.Context(), caller, query, request))(t)
		if rows, request.Cursor = append(rows, page.Items...), page.NextCursor; request.Cursor == "" {
			return rows
		}
	}
}

func TestTrailIsOneChainWhoeverWritesAtOnce(t *testing.T) {
	each(t, func(t *testing.T, f *storetest.Fixture) {
		ctx, tenant := t.Context(), f.Caller.Owner.TenantID
		before := storetest.Must(f.Store.TrailHead(ctx, tenant))(t).Seq
		var writers sync.WaitGroup
		for i := range 20 {
			writers.Go(func() {
				err := f.Store.Update(ctx, func(tx *store.Tx) error {
					_, err := tx.IssueToken(ctx, f.Caller.Actor(), domain.Token{Owner: f.Caller.Owner, Name: "bot", Role: domain.TokenAgent})
					if i%2 == 1 {
						return assert.AnError
					}
					return err
				})
				assert.Equal(t, i%2 == 1, errors.Is(err, assert.AnError), err)
			})
		}
		writers.Wait()
		f.NewTenant("other")

		var head domain.TrailHead
		for _, entry := range storetest.Must(f.Store.Trail(ctx, f.Caller, domain.PageRequest{}))(t).Items {
			require.Equal(t, domain.TrailHead{Seq: entry.Seq - 1, Hash: entry.PrevHash}, head)
			head = domain.TrailHead{Seq: entry.Seq, Hash: storetest.Must(entry.Digest())(t)}
		}
		assert.Equal(t, before+10, head.Seq, "a change that failed, or another tenant's, has no entry")
		assert.Equal(t, &head, storetest.Must(f.Store.TrailHead(ctx, tenant))(t))
	})
}

func TestWhatCannotBeAuditedDoesNotHappen(t *testing.T) {
	each(t, func(t *testing.T, f *storetest.Fixture) {
		ctx, id := t.Context(), f.Propose()
		require.NoError(t, f.Place.Exec(ctx, "DROP TABLE changes; DROP TABLE decisions"))
		require.Error(t, f.Store.Update(ctx, func(tx *store.Tx) error {
			_, err := tx.AddPerson(ctx, domain.Operator, domain.Person{TenantID: f.Caller.Owner.TenantID, Name: "bo", Role: domain.RoleAdmin})
			return err
		}))
		assert.Len(t, storetest.Must(f.Store.People(ctx, f.Caller.Owner.TenantID, domain.PageRequest{}))(t).Items, 1)
		_, err := f.Store.UpdateRun(ctx, f.RunID, func(tx *store.RunTx) error {
			return tx.Reject(f.Caller.Actor(), f.Load(tx, id), domain.RejectRequest{})
		})
		require.Error(t, err)
		assert.Equal(t, domain.ProposalPending, f.Proposal(id).Status)
		f.Propose() // Work that decides nothing never touches the index.
	})
}

func TestAuditFiltersAndPagesAlike(t *testing.T) {
	each(t, func(t *testing.T, f *storetest.Fixture) {
		bo := f.NewPerson(f.Caller.Owner.TenantID, "bo", domain.RoleOwner)
		bos := f.Start(bo, storetest.External)
		f.Reject(f.Approve(f.Propose()))
		bos.Approve(bos.Propose())
		f.NewPerson(f.Caller.Owner.TenantID, "cy", domain.RoleViewer)
		stranger := f.Start(f.NewPerson(f.NewTenant("other"), "bo", domain.RoleAdmin), storetest.External)
		stranger.Approve(stranger.Propose())

		for _, times := range []string{"at", "1800000000000000 + seq % 2"} {
			require.NoError(t, f.Place.Exec(t.Context(), "UPDATE changes SET at = "+times+"; UPDATE decisions SET at = "+times))
			all := auditOf(t, f, f.Caller, domain.AuditQuery{}, 100)
			require.Len(t, all, 8, "the tenant, three people, the policy and three decisions")
			require.True(t, slices.IsSortedFunc(all, func(a, b domain.AuditRow) int { return a.At.Compare(b.At) }))
			queries := []domain.AuditQuery{{}, {Tool: domain.ToolMailSend}, {Tool: "other"}, {ApproverID: bo.Owner.PersonID},
				{Period: domain.Period{From: all[7].At}}, {Period: domain.Period{Before: all[7].At}}}
			for _, kind := range domain.AuditKinds {
				queries = append(queries, domain.AuditQuery{Kind: kind})
			}
			for _, query := range queries {
				want := slices.DeleteFunc(slices.Clone(all), func(row domain.AuditRow) bool { return !query.Matches(row) })
				assert.Equal(t, want, append([]domain.AuditRow{}, auditOf(t, f, f.Caller, query, 1)...), "%+v", query)
				assert.Equal(t, len(want), storetest.Must(f.Store.AuditSize(t.Context(), f.Caller, query))(t), "%+v", query)
			}
			assert.Equal(t, slices.DeleteFunc(all, func(row domain.AuditRow) bool { return row.Owner != "bo" }), auditOf(t, f, bo, domain.AuditQuery{}, 1))
		}
		assert.Len(t, auditOf(t, f, bo, domain.AuditQuery{}, 100), 2, "his joining and his approval")
		_, err := f.Store.AuditRows(t.Context(), bo, domain.AuditQuery{}, domain.PageRequest{Cursor: "12"})
		assert.Equal(t, store.BadCursor(), err)
	})
}

func TestAuditPagesThroughAHundredThousandDecisionsByIndex(t *testing.T) {
	each(t, func(t *testing.T, f *storetest.Fixture) {
		many := 100_000
		if testing.Short() {
			many = 3000
		}
		f.Approve(f.Propose())
		require.NoError(t, f.Place.Exec(t.Context(), fmt.Sprintf(`WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < %d)
			INSERT INTO decisions SELECT run_id, seq + i, tenant_id, owner_id, at + i / 3, kind, type, actor, actor_id, proposal_id, tool, digest, grant_id, withdrawn
			FROM n, decisions`, many-1)))
		if f.Place.Exec(t.Context(), "SELECT pg_backend_pid()") == nil {
			require.NoError(t, f.Place.Exec(t.Context(), "ANALYZE")) // Postgres would soon do so itself.
		}
		rows := auditOf(t, f, f.Caller, domain.AuditQuery{Kind: domain.AuditDecision}, 1000)
		require.Len(t, rows, many)
		for i, row := range rows {
			require.Equal(t, rows[0].Seq+i, row.Seq)
		}

		middle, owner := rows[many/2], f.Caller
		owner.Person.Role = domain.RoleOwner
		hour := domain.Period{From: rows[0].At, Before: rows[0].At.Add(time.Hour)}
		for _, caller := range []domain.Caller{f.Caller, owner} {
			for _, query := range []domain.AuditQuery{{}, {Period: hour}, {Tool: domain.ToolMailSend}, {Tool: "rare", Period: hour},
				{ApproverID: owner.Owner.PersonID, Tool: domain.ToolMailSend}, {Kind: domain.AuditEdit}} {
				plan := storetest.Must(f.Store.AuditPlan(t.Context(), caller, query, fmt.Sprintf("%d.%s.%d", middle.At.UnixMicro(), middle.RunID, middle.Seq)))(t)
				assert.Regexp(t, `decisions_by_\w+ \(.*\(at,run_id,seq\)>|Index Cond: .*ROW\(at, run_id, seq\) >`, plan, "%+v", query)
				assert.NotRegexp(t, `TEMP B-TREE|Sort|Seq Scan on decisions`, plan, "%+v", query)
			}
		}
	})
}
