package e2e

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/testing/storetest"
)

func (s *site) inboxKinds() (kinds []domain.InboxKind) {
	s.t.Helper()
	for _, entry := range must(s.api.ListInbox(s.t.Context()).All())(s.t) {
		kinds = append(kinds, entry.Kind)
	}
	return kinds
}

func TestAnApprovedMailThatIsVoidedStaysInSightUntilItIsDismissed(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		hook := newReceiver(t, http.StatusOK)
		s := newSite(t, setup{database: database, gmail: true, env: []string{"HOOK_SECRET=whsec_" + signingKey},
			config: fmt.Sprintf("webhooks: [{name: phone, url: %q, secret_env: HOOK_SECRET}]\n", hook.url)})
		kept, browser := s.kept("Kept"), s.session(s.token)
		assert.Contains(t, s.visit("GET /team/rules", nil, browser).Body, "voids 1 waiting action.")
		assert.Contains(t, s.visit("GET /settings/gmail", nil, browser).Body, "voids 1 waiting action.")
		assert.Contains(t, s.cli("policy", "set", tempFile(t, "rules.yaml", []byte("assurance: {max_recipients: 3}"))).ends(0), "voids 1 waiting action.")
		must(s.api.CancelRun(t.Context(), kept.RunID))(t)

		assert.Equal(t, []domain.InboxKind{domain.InboxNotDone}, s.inboxKinds())
		assert.Empty(t, s.withToken(domain.TokenAgent).inboxKinds())
		for _, path := range []string{"/", "/runs/" + string(kept.RunID), "/runs/" + string(kept.RunID) + "/review"} {
			assert.Contains(t, s.visit("GET "+path, nil, browser).Body, "Approved, but not carried out", path)
		}
		hook.until(func(post posted) bool { return post.batch(t).Counts[domain.NoticeNotDone] == 1 })
		assert.Contains(t, s.cli("inbox").ends(0), "dismiss "+kept.ID)
		assert.Contains(t, s.cli("dismiss", "--all").ends(0), "Dismissed 1 action.")
		assert.Empty(t, s.inboxKinds())
		s.verified(domain.Run{ID: kept.RunID})
	})
}

func TestRemovingANeededApproverIsAnnouncedAndStrandsNothingUnseen(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		s := newSite(t, setup{database: database})
		olga := s.join("olga", domain.RoleOwner)
		s.join("april", domain.RoleApprover)
		s.setRules("assurance: {approvals: [{roles: [approver], count: 2}]}")
		olga.propose(olga.external(), note("Before"))

		const warning = "It leaves 1 other action without a needed approver. New actions will be stuck"
		assert.Contains(t, s.visit("GET /team/people/april", nil, s.session(s.token)).Body, warning)
		assert.Contains(t, s.visit("GET /team/people/olga", nil, s.session(s.token)).Body, "Taking away their right to send voids 1 waiting action.")
		assert.NotContains(t, s.cli("policy", "set", tempFile(t, "same.yaml", []byte("assurance: {approvals: [{roles: [approver], count: 2}]}"))).ends(0), "voids")
		assert.Contains(t, s.cli("person", "change", "april", "--role", "owner").ends(0), warning)
		assert.Contains(t, s.operate("doctor").expect(`runs +(.*)\n`), "too few people are left to approve: 1 action")
		s.reassign("april", domain.RoleApprover)
		assert.Regexp(t, `leaves 1 other action`, s.cli("person", "remove", "april", "--yes").ends(0))
		olga.propose(olga.external(), note("After"))
		for _, who := range []*site{s, olga} {
			assert.Equal(t, []domain.InboxKind{domain.InboxStranded, domain.InboxStranded}, who.inboxKinds())
			assert.Contains(t, who.visit("GET /", nil, who.session(who.token)).Body, "Too few people are left")
		}
		assert.Len(t, s.join("abe", domain.RoleApprover).inboxKinds(), 2)
		assert.Empty(t, olga.inboxKinds())
	})
}
