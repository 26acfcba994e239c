package legible_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/legible"
)

func TestAuditCellsSayWhereACredentialCameFrom(t *testing.T) {
	t.Parallel()
	cells := legible.AuditCells(domain.AuditRow{By: domain.Actor{Issuer: "https://id.example.org"}}, time.UTC)
	require.Len(t, cells, len(legible.AuditColumns))
	assert.Equal(t, "https://id.example.org", cells[slices.Index(legible.AuditColumns, "issuer")])
}
