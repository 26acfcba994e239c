package runstate_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/policy"
	"github.com/countersign/countersign/domain/runstate"
)

func grantRequest(condition string) domain.GrantRequest {
	return domain.GrantRequest{ExpiresIn: domain.Duration(time.Hour), GrantTerms: domain.GrantTerms{
		Tool: domain.ToolMailSend, Condition: condition, Scope: domain.ScopeStanding, Holder: domain.HolderOwner, Target: "local:mailbox"}}
}

func (b *bench) grant(request domain.GrantRequest) *domain.Grant {
	grant, err := policy.IssueGrant(request, owner, domain.ClassExternalCommunication, b.Now)
	require.NoError(b.t, err)
	grant.ID = domain.GrantID("grt_" + b.random())
	b.grants = append(b.grants, grant)
	return &b.grants[len(b.grants)-1]
}

const toAda = `arguments.to == ["ada@example.org"]`

func TestGrantBindsEachOfItsTerms(t *testing.T) {
	t.Parallel()
	for name, differ := range map[string]func(*bench, *domain.Grant){
		"nothing": func(*bench, *domain.Grant) {},
		"tool":    func(_ *bench, g *domain.Grant) { g.Tool = domain.ToolMailLabel },
		"target":  func(_ *bench, g *domain.Grant) { g.Target = "gmail:owner@example.org" },
		"owner":   func(_ *bench, g *domain.Grant) { g.Owner.PersonID = "another" },
		"holder": func(b *bench, _ *domain.Grant) {
			b.run.Contract.Actor, b.run.TokenID = agentToken, agentToken.TokenID
		},
		"run":       func(_ *bench, g *domain.Grant) { g.Scope, g.RunID = domain.ScopeRun, "run_2" },
		"work item": func(_ *bench, g *domain.Grant) { g.Scope, g.WorkItemID = domain.ScopeWorkItem, "wrk_2" },
		"expiry":    func(b *bench, _ *domain.Grant) { b.wait(time.Hour) },
		"uses":      func(_ *bench, g *domain.Grant) { g.MaxUses, g.Uses = 2, 2 },
		"revoked":   func(b *bench, g *domain.Grant) { require.NoError(t, g.Revoke(owner, b.Now)) },
		"void":      func(b *bench, g *domain.Grant) { g.Void(b.Now) },
		"changed":   func(b *bench, _ *domain.Grant) { b.shape = func(a *domain.Action) { a.Definition = "new" } },
		"class":     func(b *bench, _ *domain.Grant) { b.shape = func(a *domain.Action) { a.Class = domain.ClassFinancial } },
	} {
		b := external(t)
		differ(b, b.grant(grantRequest(toAda)))
		assert.Equal(t, name == "nothing", b.proposal(b.propose()).Status == domain.ProposalApproved, name)
	}
}

func TestRecipientFieldsThatAConditionDoesNotMentionMustBeEmpty(t *testing.T) {
	t.Parallel()
	const withBcc = `{"bcc":["eve@example.org"],"to":["ada@example.org"]}`
	for _, tc := range []struct {
		condition, arguments string
		covered              bool
	}{
		{toAda, `{"bcc":[],"cc":null,"to":["ada@example.org"]}`, true},
		{toAda, withBcc, false},
		{"true", `{"to":["ada@example.org"]}`, false},
		{toAda + ` // arguments.bcc`, withBcc, false},
		{toAda + ` && "arguments.bcc" != "recipients"`, withBcc, false},
		{toAda + ` && {"bcc": 1}.bcc == 1`, withBcc, false},
		{toAda + ` && size(arguments["bcc"]) == 1`, withBcc, true},
		{toAda + ` && arguments.?bcc.hasValue()`, withBcc, true},
		{`size(recipients) > 0`, withBcc, true},
		{`size(recipients) > 0`, `{"cc":"ada@example.org, #everyone"}`, false},
		{toAda + ` && arguments.missing == 1`, `{"to":["ada@example.org"]}`, false},
	} {
		b := external(t)
		b.grant(grantRequest(tc.condition))
		b.shape = func(a *domain.Action) { a.Arguments = json.RawMessage(tc.arguments) }
		assert.Equal(t, tc.covered, b.proposal(b.propose()).GrantID != "", "%+v", tc)
	}
}

func TestCoverIsCheckedAgainAtTheClaim(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*runstate.RunState){
		"revoked": func(s *runstate.RunState) { require.NoError(t, s.Grants[0].Revoke(owner, s.Now)) },
		"warned":  func(s *runstate.RunState) { s.Proposals[0].Warnings = []domain.Warning{{Code: domain.WarnDuplicate}} },
		"expired": func(s *runstate.RunState) { s.Now = s.Now.Add(time.Hour) },
	} {
		b := external(t)
		b.grant(grantRequest(toAda))
		id := b.propose()
		lease := b.acquire(domain.StepRelay)
		b.do(func(s *runstate.RunState) {
			end(s)
			claimed, err := s.Claim(lease, s.Proposal(id).Terms, "")
			require.NoError(t, err)
			assert.False(t, claimed, name)
		})
		assert.Equal(t, "approval", b.standing(), name)
		b.approve(id)
		b.report(b.claim(), nil)
		assert.Empty(t, b.proposal(id).GrantID, name)
	}
}

func TestSuggestedGrantCoversItsOwnProposal(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		tool            domain.ToolName
		arguments, want string
	}{
		{domain.ToolWebFetch, `{"url":"https://example.org/a?b"}`, `arguments.url.startsWith("https://example.org/")`},
		{"files_write", `{"content":"Dear all","in":true,"path":"/my notes/a\"b.txt"}`, `arguments["in"] == true && arguments.path == "/my notes/a\"b.txt"`},
		{"chat_post", `{"text":"Good morning","to":"#the team"}`, `arguments.to == "#the team"`},
		{domain.ToolMailSend, "", `recipients.all(r, r in ["ada@example.org"]) && !has(arguments.attachments)`},
	} {
		b := external(t)
		if tc.arguments != "" {
			b.shape = func(a *domain.Action) {
				a.Tool, a.Arguments, a.Recipients = tc.tool, json.RawMessage(tc.arguments), nil
			}
		}
		suggested, err := policy.SuggestGrant(b.proposal(b.propose()), b.run)
		require.NoError(t, err)
		assert.Equal(t, tc.want, suggested.Condition)
		b.grant(suggested)
		assert.Equal(t, domain.ProposalApproved, b.proposal(b.propose()).Status, tc.want)
	}
}

func TestAnAddressInAConditionThatHoldsIsTheOwnersWord(t *testing.T) {
	t.Parallel()
	untraced := domain.Provenance{Recipients: []domain.Trace{{Value: "ada@example.org", Origin: domain.OriginNowhere}}}
	for condition, vouches := range map[string]bool{
		toAda: true,
		`recipients.all(r, r in ['bo@example.org', 'ada@example.org'])`: true,
		`!("ADA@example.org" in arguments.to)`:                          false,
		`arguments.to != ["Ada <ada@example.org>"]`:                     false,
		`!("ada@example.org" in recipients)`:                            false,
		`recipients.all(r, r.endsWith("@example.org"))`:                 false,
	} {
		b := external(t)
		grant := b.grant(grantRequest(condition))
		assert.Equal(t, vouches, len(b.load().TrustGrantRecipients(mailAction(honestBody), untraced).Warnings()) == 0, condition)

		past := domain.Proposal{Terms: domain.Terms{RunID: b.run.ID, Action: mailAction(honestBody), Provenance: untraced}, Warnings: untraced.Warnings()}
		preview, err := policy.PreviewGrant(*grant, nil, []domain.Proposal{past}, map[domain.RunID]domain.Run{b.run.ID: b.run})
		require.NoError(t, err)
		assert.Equal(t, vouches, len(preview.Covered) == 1, condition)
	}
}
