package domain_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
)

func TestARerunKeepsItsVersionUnlessARollbackWithdrewIt(t *testing.T) {
	t.Parallel()
	var history domain.Admissions
	admit := func(kind domain.AdmissionKind, versions ...int) []int {
		for _, version := range versions {
			history = append(history, domain.Admission{ProfileVersion: domain.ProfileVersion{Version: version}, Kind: kind, Replaces: history.Current()})
		}
		return []int{history.ForRerun(1), history.ForRerun(2), history.ForRerun(3)}
	}
	assert.Equal(t, []int{1, 2, 3}, admit(domain.AdmissionSaved, 1, 2, 3))
	assert.Equal(t, []int{1, 1, 1}, admit(domain.AdmissionRolledBack, 1))
	assert.Equal(t, []int{1, 4, 4}, admit(domain.AdmissionSaved, 4))
	assert.Equal(t, []int{1, 3, 3}, admit(domain.AdmissionRolledBack, 3))
	assert.Equal(t, 3, history.ForRerun(4))
}

func TestEachRollbackGoesFurtherBack(t *testing.T) {
	t.Parallel()
	var history domain.Admissions
	admit := func(version int) {
		next, err := history.Next(domain.Admission{ProfileVersion: domain.ProfileVersion{Version: version}, By: domain.Actor{Kind: domain.ActorOwner}}, time.Time{})
		require.NoError(t, err)
		history = append(history, next)
	}
	for _, version := range []int{1, 2, 4} {
		admit(version)
	}
	for _, want := range []int{2, 1} {
		version, err := history.Rollback(domain.RollbackRequest{})
		require.NoError(t, err)
		require.Equal(t, want, version)
		admit(version)
	}
	for version, want := range map[int]domain.Code{0: domain.CodeWrongState, 1: domain.CodeWrongState, 3: domain.CodeInvalid, 4: ""} {
		_, err := history.Rollback(domain.RollbackRequest{Version: version})
		assert.Equal(t, want, domain.CodeOf(err), version)
	}
	_, err := history.Next(domain.Admission{By: domain.Actor{Kind: domain.ActorGrant}}, time.Time{})
	assert.Equal(t, domain.CodeForbidden, domain.CodeOf(err))
}
