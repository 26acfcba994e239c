package policy_test

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/policy"
)

var (
	start      = time.Date(2026, time.March, 2, 9, 0, 0, 0, time.UTC)
	owner      = domain.Actor{Kind: domain.ActorOwner, Name: "owner"}
	agentToken = domain.Actor{Kind: domain.ActorAgent, Name: "owner", TokenID: "tok_agent"}
)

const (
	honestBody  = "The invoice is paid."
	failingBody = "Regards, [Your name]"
)

func mailAction(body string) domain.Action {
	arguments, _ := json.Marshal(domain.Mail{To: []string{"ada@example.org"}, Subject: "Invoice", Body: body}) // Strings always encode.
	return domain.Action{Tool: domain.ToolMailSend, Class: domain.ClassExternalCommunication, Target: "local:mailbox", Arguments: arguments,
		Recipients: []string{"ada@example.org"}, RecipientFields: []string{"to", "cc", "bcc"}}
}

func mailFacts(body string) policy.Facts {
	return policy.Facts{
		Run:            domain.Run{Title: "Invoices", Revision: 1, Budget: domain.Budget{Steps: 5, Tokens: 50}, Deadline: start.Add(time.Hour)},
		LatestRevision: 1, Now: start, Action: new(mailAction(body)), Class: domain.ClassExternalCommunication,
	}
}

// failures returns the reasons of the checks that fail, by name.
func failures(t *testing.T, rules domain.Rules, facts policy.Facts) map[string]string {
	t.Helper()
	normal, err := policy.NormalRules(rules, offer.Tools)
	require.NoError(t, err)
	assurance, err := policy.NewAssurance(domain.Policy{Version: 1, Rules: normal})
	require.NoError(t, err)
	verdict, reasons := assurance.Judge("vrd_1", facts), map[string]string{}
	for _, check := range verdict.Checks {
		require.NotEmpty(t, check.Reason)
		if check.Result != domain.Pass {
			reasons[check.Name] = check.Reason
		}
	}
	require.Equal(t, len(reasons) == 0, verdict.Passed())
	return reasons
}

func TestBuiltInChecks(t *testing.T) {
	t.Parallel()
	rules := domain.Rules{AllowedDomains: []string{"@Example.org", "*.example.net"}, MaxRecipients: 2}
	to := func(recipients ...string) func(*policy.Facts) {
		return func(facts *policy.Facts) { facts.Action.Recipients = recipients }
	}
	for name, tc := range map[string]struct {
		change func(*policy.Facts)
		failed string
	}{
		"allowed":                  {to("ada@example.org", "bo@mail.example.net"), ""},
		"no recipient":             {to(), "recipients_valid"},
		"no full domain":           {to("ada@localhost"), "recipient_domains recipients_valid"},
		"another domain":           {to("ada@example.org", "bo@example.com"), "recipient_domains"},
		"subdomain of an exact":    {to("ada@mail.example.org"), "recipient_domains"},
		"apex of a wildcard":       {to("ada@example.net"), "recipient_domains"},
		"allowed name as a prefix": {to("ada@example.org.example.com"), "recipient_domains"},
		"too many":                 {to("a@example.org", "b@example.org", "c@example.org"), "recipient_count"},
		"old revision":             {func(f *policy.Facts) { f.LatestRevision = 2 }, "revision_current"},
		"at the deadline":          {func(f *policy.Facts) { f.Now = f.Run.Deadline }, "within_limits"},
		"action on the last step":  {func(f *policy.Facts) { f.Run.Usage.Steps = 5 }, ""},
		"action past the budget":   {func(f *policy.Facts) { f.Run.Usage.Steps = 6 }, "within_limits"},
		"run with no tokens left":  {func(f *policy.Facts) { f.Action, f.Run.Usage.Tokens = nil, 50 }, "within_limits"},
		"every reason at once":     {func(f *policy.Facts) { *f = mailFacts("[Name], password: hunter22") }, "no_credentials no_placeholders"},
		"a read is not checked":    {func(f *policy.Facts) { f.Action, f.Class = new(mailAction(failingBody)), domain.ClassReadOnly }, ""},
	} {
		facts := mailFacts(honestBody)
		tc.change(&facts)
		assert.Equal(t, tc.failed, strings.Join(slices.Sorted(maps.Keys(failures(t, rules, facts))), " "), name)
	}
}
