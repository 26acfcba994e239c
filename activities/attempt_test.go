package activities

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/testing/brokertest"
	"github.com/countersign/countersign/internal/testing/storetest"
)

func TestMain(m *testing.M) { os.Exit(storetest.Main(m)) }

// On Postgres the failed statement also aborts the transaction that took the lease.
func TestAttemptWhoseFirstStatementFailsIsCounted(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		r, ctx := brokertest.New(t, database, storetest.External, domain.DocumentUpload{Name: "notes.txt", Text: new("It is paid.")}), t.Context()
		call := r.Submit(domain.StepTool, domain.ToolDocumentRead, `{"name": "notes.txt"}`)
		steps, task := &Activities{Store: r.Store}, r.Task(domain.StepTool)
		attempts := func() (statuses []domain.StepStatus) {
			for _, attempt := range storetest.Must(r.Store.Steps(ctx, r.RunID, domain.PageRequest{}))(t).Items[0].Attempts {
				statuses = append(statuses, attempt.Status)
			}
			return statuses
		}

		require.NoError(t, r.Place.Exec(ctx, "ALTER TABLE revisions RENAME TO out_of_reach"))
		_, err := steps.underLease(ctx, task, r.Broker.Begin)
		require.Error(t, err, "Temporal must try again")
		assert.NotContains(t, err.Error(), "revisions", "history holds no error text")
		assert.Equal(t, []domain.StepStatus{domain.StepFailed}, attempts())

		require.NoError(t, r.Place.Exec(ctx, "ALTER TABLE out_of_reach RENAME TO revisions"))
		storetest.Must(steps.underLease(ctx, task, r.Broker.Begin))(t)
		assert.Equal(t, []domain.StepStatus{domain.StepFailed, domain.StepCompleted}, attempts())
		assert.Contains(t, string(r.Call(call).Result), "It is paid.")
	})
}
