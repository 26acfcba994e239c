package display_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/display"
)

func TestAGrantForOneRunIsSaidToEndWithIt(t *testing.T) {
	t.Parallel()
	grant := domain.Grant{Status: domain.GrantActive, ExpiresAt: time.Now().Add(7 * domain.Day)}
	grant.Scope = domain.ScopeStanding
	assert.Equal(t, "7 days left", display.GrantLife(grant))
	grant.Scope = domain.ScopeRun
	assert.Equal(t, "when its run ends", display.GrantLife(grant))
}

func TestAuditCellsSayWhereACredentialCameFrom(t *testing.T) {
	t.Parallel()
	cells := display.AuditCells(domain.AuditRow{By: domain.Actor{Issuer: "https://id.example.org"}}, time.UTC)
	require.Len(t, cells, len(display.AuditColumns))
	assert.Equal(t, "https://id.example.org", cells[slices.Index(display.AuditColumns, "issuer")])
}
