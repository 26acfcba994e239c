package display_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/display"
	"github.com/countersign/countersign/internal/testing/contracttest"
)

func TestEverySettingIsShown(t *testing.T) {
	t.Parallel()
	contracttest.Each(t, nil, func(t *testing.T, s contracttest.Setting) {
		assert.NotEqual(t, display.Settings(domain.Defaults{}), display.Settings(s.Sample), "display.Settings needs a row for it")
	})
}

func TestOutlineOfALargeTreeKeepsWhatMatters(t *testing.T) {
	t.Parallel()
	tree := []domain.Run{{ID: "r", Status: domain.RunWaiting}}
	add := func(parent domain.Run, number int) domain.Run {
		run := domain.Run{ID: domain.RunID(fmt.Sprint(parent.ID, ".", number)), ParentID: &parent.ID, Status: domain.RunCompleted}
		run.Contract.Delegation.Ancestors = append(slices.Clone(parent.Contract.Delegation.Ancestors), parent.ID)
		if run.ID == "r.90.3" {
			run.Status, run.Reason = domain.RunWaiting, domain.WaitQuestion
		}
		tree = append(tree, run)
		return run
	}
	for i := range 100 {
		child := add(tree[0], i)
		for j := range 5 {
			add(child, j)
		}
	}
	var drawn []string
	for _, branch := range display.Outline(tree, "r.50.1", 6) {
		drawn = append(drawn, fmt.Sprintf("%s+%d", branch.ID, branch.Omitted))
	}
	assert.Equal(t, []string{"r+97", "r.0+5", "r.50+4", "r.50.1+0", "r.90+4", "r.90.3+0"}, drawn)
	assert.Len(t, display.Outline(tree, "r", len(tree)), len(tree))
}
