package domain_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/countersign/countersign/domain"
)

func TestErrorWithNoCodeKeepsItsTextToItself(t *testing.T) {
	t.Parallel()
	shown := domain.AsError(errors.New("dial postgres://ada:hunter2@db"))
	assert.Equal(t, domain.CodeInternal, shown.Code)
	assert.NotContains(t, shown.Error(), "hunter2")
}
