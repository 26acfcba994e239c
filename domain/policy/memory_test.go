package policy_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/policy"
)

func TestBadProhibitionNamesItsField(t *testing.T) {
	t.Parallel()
	for prohibition, field := range map[domain.Prohibition]string{
		{Pattern: "x"}: "name", {Name: "a"}: "pattern", {Name: "a", Pattern: "("}: "pattern", {Name: "a", Pattern: "x|"}: "pattern",
	} {
		_, err := policy.NormalRules(domain.Rules{ProhibitedMemory: []domain.Prohibition{prohibition}}, nil)
		assert.ErrorContains(t, err, "assurance.prohibited_memory[0]."+field)
	}
}
