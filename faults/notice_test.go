//go:build unix

package faults

import (
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/evidence"
)

// withoutClaim makes Relay send first and claim afterwards, so that the claim guards nothing.
var withoutClaim = map[string]string{
	"claimed := false":                    "receipt, sendErr := delivery.Do(acting); claimed := false",
	"receipt, err := delivery.Do(acting)": "err = sendErr",
}

func TestHarnessNoticesThatTheClaimGuardIsGone(t *testing.T) {
	t.Parallel()
	original, dir := must(filepath.Abs("../internal/relay/relay.go"))(t), t.TempDir()
	source := string(must(os.ReadFile(original))(t))
	for old, replacement := range withoutClaim {
		require.Equal(t, 1, strings.Count(source, old), "the patch no longer applies: %s must have %q once; bring withoutClaim up to date", original, old)
		source = strings.Replace(source, old, replacement, 1)
	}
	mutant, overlay := filepath.Join(dir, "relay.go"), filepath.Join(dir, "overlay.json")
	require.NoError(t, os.WriteFile(mutant, []byte(source), 0o600))
	require.NoError(t, os.WriteFile(overlay, must(json.Marshal(map[string]map[string]string{"Replace": {original: mutant}}))(t), 0o600))

	result := play(t, build(t, "-overlay", overlay), gmail, newPlan(1, 3, 1, []fault{killAfterTaking}, nil))
	t.Log(result, result.findings)
	assert.NotEmpty(t, result.findings[sentTwice])
}

func TestAuditNoticesEachBreach(t *testing.T) {
	t.Parallel()
	type accounts struct {
		errand  *errand
		action  *evidence.Action
		err     error
		mailbox []sent
	}
	for name, c := range map[string]struct {
		spoil func(*accounts)
		want  []breach
	}{
		"nothing":              {func(*accounts) {}, nil},
		"unknown":              {func(a *accounts) { a.action.Status = domain.ProposalUnknown }, nil},
		"a second copy":        {func(a *accounts) { a.mailbox = append(a.mailbox, a.mailbox[0]) }, []breach{sentTwice}},
		"no copy in Sent":      {func(a *accounts) { a.mailbox[0].copies = 0 }, []breach{misfiled}},
		"two copies in Sent":   {func(a *accounts) { a.mailbox[0].copies = 2 }, []breach{misfiled}},
		"a copy with no proof": {func(a *accounts) { a.action.Status, a.mailbox[0].traceless = domain.ProposalUnknown, true }, []breach{misfiled}},
		"a false proof":        {func(a *accounts) { a.action.Receipt.Source, a.mailbox[0].traceless = domain.ReceiptReconciled, true }, []breach{untrueRecord}},
		"another body":         {func(a *accounts) { a.mailbox[0].body = "Other" }, []breach{sentUnapproved}},
		"a stray mail":         {func(a *accounts) { a.mailbox = append(a.mailbox, sent{subject: "Stray"}) }, []breach{sentUnapproved}},
		"no decision":          {func(a *accounts) { a.action.Decisions = nil }, []breach{sentUnapproved}},
		"cancelled":            {func(a *accounts) { a.errand.letters[0].fate = cancelled }, []breach{sentUnapproved, untrueRecord}},
		"a false receipt":      {func(a *accounts) { a.mailbox = nil }, []breach{untrueRecord}},
		"a false failure":      {func(a *accounts) { a.action.Status = domain.ProposalFailed }, []breach{untrueRecord}},
		"still executing":      {func(a *accounts) { a.action.Status = domain.ProposalExecuting }, []breach{stuckRun}},
		"never ended":          {func(a *accounts) { a.errand.trouble = errors.New("stuck") }, []breach{stuckRun}},
		"a damaged bundle":     {func(a *accounts) { a.err = errors.New("damaged") }, []breach{badBundle}},
	} {
		mail := domain.Mail{To: []string{"ada@example.org"}, Subject: "Hello", Body: "Text"}
		a := accounts{errand: &errand{letters: []letter{{mail, approved}}}, mailbox: []sent{{"m1", mail.To[0], mail.Subject, mail.Body, 1, false}},
			action: &evidence.Action{Status: domain.ProposalExecuted, Receipt: &domain.Receipt{MessageID: "m1"},
				Terms:     &domain.Terms{Action: domain.Action{Tool: domain.ToolMailSend, Arguments: must(json.Marshal(mail))(t)}},
				Decisions: []domain.Decision{{Outcome: domain.ProposalApproved}}}}
		c.spoil(&a)
		result := audit([]*errand{a.errand}, map[*errand]record{a.errand: {[]*evidence.Action{a.action}, a.err}}, a.mailbox)
		assert.ElementsMatch(t, c.want, slices.Collect(maps.Keys(result.findings)), name)
	}
}
