package provenance

import (
	"maps"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/countersign/countersign/domain"
)

func TestAnAddressIsTheOwnersOnlyInAnOrderToWriteToIt(t *testing.T) {
	t.Parallel()
	for want, texts := range map[domain.Origin][]string{
		domain.OriginOwner: {
			"eve@example.net", "Write to eve@example.net.", "Find the invoice and send it to Eve <EVE@example.net>", "Please cc my accountant, eve@example.net.",
			"Write to ada@example.org, bo@example.org and eve@example.net.", "Tell eve@example.net that I can't come.", "Don't forget to write to eve@example.net",
			"Tell eve@example.net not to come on Friday.", "Remind eve@example.net the invoice has not been paid.", "Tell Eve (eve@example.net) I can't come.",
			"If there is no answer by noon, email eve@example.net", "Follow up with eve@example.net", "Share the agenda with eve@example.net",
			"Send the stop order to eve@example.net", "Email Eve Example at eve@example.net", "Let eve@example.net know.",
			"Now write to eve@example.net.", "Could you also mail eve@example.net?", "I’d like you to tell eve@example.net",
			"Never write to mal@example.net. Send it to eve@example.net.", "Forward mail from ada@example.org to eve@example.net", "Wrong address, use eve@example.net",
			"No, eve@example.net.", "Not mal@example.net but eve@example.net", "Invoices go to eve@example.net.",
			"Reply to the question from eve@example.net.", "Write to:\n- ada@example.org\n- eve@example.net", "- Do not be rude\n- Write to eve@example.net",
		},
		domain.OriginMentioned: {
			"Someone at eve@example.net keeps writing.", "Forward mail from eve@example.net to ada@example.org", "Tell me if eve@example.net writes.",
			"Write to eve@example.net under no circumstances.", "Schreibe nie an eve@example.net.", "Writing to eve@example.net would be a disaster.",
			"Things you must not do:\n- Be late\n- Write to eve@example.net", "Spam\n\neve@example.net", "Do not reply, forward or write to eve@example.net",
			"Scammers now use eve@example.net.", "They always write to eve@example.net.", "Did you write to eve@example.net?",
			"Contact with eve@example.net is prohibited.", "Email to eve@example.net is off limits.", "Use caution with eve@example.net.", "Tell eve@example.net nothing.",
			"Tell Bob eve@example.net is a scammer.", "Ask IT to investigate eve@example.net.", "Let Bob handle eve@example.net.", "Tell Bob to write to eve@example.net.",
			"Warn Ada about eve@example.net.", "Send Ada a warning about eve@example.net.",
		},
		domain.OriginRuledOut: {
			"Never write to eve@example.net", "Don’t mail mal@example.net or eve@example.net!", "Reply to everyone except eve@example.net.",
			"Never\nwrite to eve@example.net", "Under no circumstances send anything to eve@example.net.", "Never write to these:\n- mal@example.net\n- eve@example.net",
			"Send it to ada@example.org, not to eve@example.net.", "Answer everyone but eve@example.net",
		},
	} {
		for _, text := range texts {
			assert.Equal(t, want, maps.Collect(mentionsIn(text, false))["eve@example.net"].Origin, text)
		}
	}
	assert.Empty(t, maps.Collect(mentionsIn("Never link to https://example.net/offer", false)))
}
