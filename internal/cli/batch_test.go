package cli

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/countersign/countersign/domain"
)

func TestSelectionOfRows(t *testing.T) {
	t.Parallel()
	rows := make([]domain.Proposal, 5)
	for i := range rows {
		rows[i].Class = domain.ClassExternalCommunication
	}
	rows[2].Warnings, rows[4].Class = []domain.Warning{{}}, domain.ClassFinancial
	for typed, want := range map[string][]int{"all": {1, 2, 4}, "ALL, 3": {1, 2, 3, 4}, "2 – 5,": {2, 4}, "all except 1-2": {4}, "3 1": {1, 3}, "none": nil} {
		chosen, err := parseSelection(typed, rows)
		var numbers []int
		for i, meant := range chosen {
			if meant {
				numbers = append(numbers, i+1)
			}
		}
		assert.NoError(t, err, typed)
		assert.Equal(t, want, numbers, typed)
	}
	for _, typed := range []string{"y", "0", "6", "5", "4-2", "1-", "-1", "all -3", "all except", "except 1", "none 1", ","} {
		_, err := parseSelection(typed, rows)
		assert.Error(t, err, typed)
	}
}
