package domain_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/countersign/countersign/domain"
)

func TestOnlyAMailAccountHasAnAddress(t *testing.T) {
	t.Parallel()
	assert.Equal(t, "sam@example.org", domain.MailTarget("gmail", "Sam@Example.org").OwnAddress())
	assert.Equal(t, domain.LocalAddress, domain.LocalTarget.OwnAddress())
	assert.Empty(t, domain.Target("mcp:files").OwnAddress())
}
