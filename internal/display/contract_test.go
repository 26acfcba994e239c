package display_test

import (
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
