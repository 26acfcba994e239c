package cli

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/countersign/countersign/domain"
)

// A run's record has no asker after a retention, and its bundle names the system.
func TestErasureThatNobodyAskedForIsPutDownToRetention(t *testing.T) {
	t.Parallel()
	for _, by := range []*domain.Actor{nil, {Kind: domain.ActorSystem}} {
		assert.Contains(t, erasureText(time.Now(), by), "when retention ended")
	}
}
