package control

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/connector"
)

func TestGrantNamesTheAccountThatItsToolUses(t *testing.T) {
	t.Parallel()
	gmail, lapsed := domain.MailTarget("gmail", "sam@example.org"), domain.Errorf(domain.CodeConnectionNeeded, "Gmail needs consent again")
	for _, tc := range []struct {
		named, used, want domain.Target
		trouble           error
		code              domain.Code
	}{
		{used: gmail, want: gmail},
		{named: domain.LocalTarget, used: gmail, want: gmail, code: domain.CodeInvalid},
		{named: gmail, trouble: lapsed, want: gmail},
		{trouble: lapsed, code: domain.CodeConnectionNeeded},
	} {
		tool := connector.Tool{Target: func(context.Context, domain.Owner) (domain.Target, error) { return tc.used, tc.trouble }}
		target, err := targetOf(t.Context(), domain.Caller{}, tool, tc.named)
		assert.Equal(t, tc.want, target, tc)
		assert.Equal(t, tc.code, domain.CodeOf(err), tc)
	}
}
