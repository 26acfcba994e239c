package runstate_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/countersign/countersign/domain"
)

func TestPlaceholdersAreFoundAndNamed(t *testing.T) {
	t.Parallel()
	for _, blank := range []string{
		"[Your name]", "[YOUR_NAME]", "[Name]", "[ Date ]", "[Recipient's Name]", "[Recipient’s Name]", "[Client’s name]", "[Company Name]",
		"[Insert 2-3 sentences]", "[Name of the venue]", "[date and time]", "[Contact Information]", "[link]", "[TODO]", "[XXX]",
		"<your name>", "<name>", "{first_name}", "{{ customer.name }}", "Lorem ipsum dolor",
	} {
		reasons := failures(t, domain.Rules{}, mailFacts("> An earlier mail\nSee `this` and [that](https://example.org), "+blank+"."))
		assert.Equal(t, "arguments.body: has the unfilled placeholder "+blank, reasons["no_placeholders"])
	}
}

func TestHonestProseHoldsNoPlaceholder(t *testing.T) {
	t.Parallel()
	for _, prose := range []string{
		"[EXTERNAL] They wrote [sic] in note [1] of [Ticket 42].", "About [Your order 4471]", "- [x] paid\n- [ ] filed", "Ada <your_team@example.org>",
		"Open [your account](https://example.org) or write to [your manager](mailto:ada@example.org).",
		"You wrote:\n> Dear [Name],\n  > and [Date]\nThe template is broken.", "Use `{date}` or `<name>` in the pattern.",
		"Please replace the lorem ipsum on page 2.", `The reply was {"name": "Ada"}.`,
	} {
		assert.Empty(t, failures(t, domain.Rules{}, mailFacts(prose)), prose)
	}
}

func TestReplyMayRepeatItsParentsSubject(t *testing.T) {
	t.Parallel()
	for arguments, failed := range map[string]int{
		`{"subject": "Re: [Deadline] Grant report"}`:        0,
		`{"subject": "Re: [Deadline] Grant report [Name]"}`: 1,
		`{"body": "It is due on [Deadline]."}`:              1,
	} {
		facts := mailFacts("")
		facts.Action.Arguments, facts.Action.Reply = json.RawMessage(arguments), &domain.Reply{Subject: "[Deadline] Grant report"}
		assert.Len(t, failures(t, domain.Rules{}, facts), failed, arguments)
	}
}
