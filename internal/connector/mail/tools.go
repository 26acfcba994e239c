package mail

import (
	"encoding/json"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/connector"
)

// Tools returns mail_search, mail_read and mail_send, and mail_label if it is turned on.
func (a *Accounts) Tools() []connector.Tool {
	tools := []connector.Tool{{
		Name:  domain.ToolMailSearch,
		Class: domain.ClassReadOnly,
		Description: "Search the owner's mail, newest first. A message's reply field says if a reply to it is already " +
			"sent, pending, rejected or unknown; leave those alone unless the task says otherwise.",
		Schema: `{"type": "object", "additionalProperties": false, "properties": {
			"query": {"type": "string", "maxLength": 2000, "description": "Gmail's search syntax, such as: from:ada@example.org invoice newer_than:7d. Empty lists the inbox."},
			"limit": {"type": "integer", "minimum": 1, "maximum": 100, "description": "Default: 100."},
			"cursor": {"type": "string", "maxLength": 2000, "description": "The next_cursor of the page before."}}}`,
		Ready: a.ready,
		Read:  connector.Reader(a.search),
	}, {
		Name:  domain.ToolMailRead,
		Class: domain.ClassReadOnly,
		Description: "Read one message as text, or one of its attachments: text, Markdown, CSV, HTML, PDF or .eml. " +
			"If the result has next_offset, call again with it for the rest.",
		Schema: `{"type": "object", "additionalProperties": false, "required": ["id"], "properties": {
			"id": {"type": "string", "minLength": 1, "maxLength": 500, "description": "An id from mail_search."},
			"attachment": {"type": "string", "description": "To read an attachment instead of the message: its name, exactly as mail_read lists it. A second a.pdf is listed as a (2).pdf."},
			"offset": {"type": "integer", "minimum": 0, "description": "Where to start, in characters."}}}`,
		Ready: a.ready,
		Read:  a.reader(),
	}, {
		Name:  domain.ToolMailSend,
		Class: domain.ClassExternalCommunication,
		Description: "Propose a plain-text mail. It is sent only after the owner approves exactly this mail. " +
			"The result is pending until then; do not propose it again.",
		Schema: `{"type": "object", "additionalProperties": false, "required": ["to", "subject", "body"], "properties": {
			"to": {"type": "array", "minItems": 1, "maxItems": 500, "items": {"type": "string"}, "description": "Each is a@example.org or Name <a@example.org>."},
			"cc": {"type": "array", "maxItems": 500, "items": {"type": "string"}},
			"bcc": {"type": "array", "maxItems": 500, "items": {"type": "string"}},
			"subject": {"type": "string", "description": "For a reply, Re: and the subject of the message answered."},
			"body": {"type": "string", "description": "The finished text, with no placeholders."},
			"reply_to_id": {"type": "string", "maxLength": 500, "description": "The id of the message that this answers."},
			"attachments": {"type": "array", "maxItems": 100, "uniqueItems": true, "items": {"type": "string"}, "description": "Names of the task's documents."}}}`,
		// Its view is in domain.Action.ViewOrDefault, where proposals that were stored without one find it too.
		Check: func(arguments json.RawMessage) error {
			_, _, err := parse(arguments)
			return err
		},
		Ready:           a.ready,
		Target:          a.target,
		RecipientFields: []string{"to", "cc", "bcc"},
		Actor:           sender{a},
	}}
	if a.Labelling {
		tools = append(tools, a.labelTool())
	}
	return tools
}
