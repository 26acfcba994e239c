package control_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/testing/storetest"
)

func TestManyAtOnceReachesNobodyElsesWork(t *testing.T) {
	t.Parallel()
	c, r := newPlane(t, storetest.SQLite)
	ctx, lost := t.Context(), r.Approve(r.Propose())
	r.Report(r.Claim(), domain.Errorf(domain.CodeOutcomeUnknown, "no answer"))
	r.Pause()
	colleague, runs := r.NewPerson(r.Caller.Owner.TenantID, "bo", domain.RoleOwner), []domain.RunID{r.RunID}

	resumed := storetest.Must(c.ResumeMany(ctx, colleague, domain.ResumeRunsRequest{IDs: runs}))(t)
	retried := storetest.Must(c.RetryMany(ctx, colleague, domain.RunsRequest{IDs: runs}))(t)
	settled := storetest.Must(c.SettleMany(ctx, colleague, domain.SettleBatchRequest{IDs: []domain.ProposalID{lost}, SettleRequest: domain.SettleRequest{Outcome: domain.ProposalFailed}}))(t)
	for _, refusal := range []*domain.Error{resumed.Items[0].Error, retried.Items[0].Error, settled.Items[0].Error} {
		require.NotNil(t, refusal)
		assert.Equal(t, domain.CodeNotFound, refusal.Code)
	}
	for _, ids := range [][]domain.RunID{nil, {r.RunID, r.RunID}, {r.RunID, "a\x00"}, make([]domain.RunID, domain.MaxBulk+1)} {
		assert.Equal(t, domain.CodeInvalid, domain.CodeOf(failure(c.ResumeMany(ctx, r.Caller, domain.ResumeRunsRequest{IDs: ids}))))
	}
	assert.Equal(t, domain.RunPaused, r.Run().Status)
	assert.Equal(t, domain.ProposalUnknown, r.Proposal(lost).Status)
}
