package mail

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/connector"
	"github.com/countersign/countersign/internal/format/email"
)

// scopeCheckTimeout keeps a slow Google from holding up the list of tools.
const scopeCheckTimeout = 3 * time.Second

// reservedLabel matches what deletes mail, or is the mail service's own to give.
var reservedLabel = regexp.MustCompile(`(?i)^(trash|bin|spam|sent|drafts?|chats?|scheduled|snoozed|outbox|category_.*)$`)

var builtInLabels = email.Labels{email.Inbox, email.Unread, email.Starred, email.Important}

type labelArguments struct {
	ID string `json:"id"`
	email.Relabelling
	Archive bool `json:"archive,omitempty"`
}

func (a *Accounts) labelTool() connector.Tool {
	const labels = `"type": "array", "maxItems": 20, "items": {"type": "string", "maxLength": 225}`
	return connector.Tool{
		Name:  domain.ToolMailLabel,
		Class: domain.ClassReversibleWrite,
		Description: "Propose to label or archive one message. Besides the owner's own labels there are INBOX, UNREAD, STARRED and IMPORTANT. " +
			"It cannot delete mail. The result is pending until the owner approves; do not propose it again.",
		Schema: `{"type": "object", "additionalProperties": false, "required": ["id"], "properties": {
			"id": {"type": "string", "minLength": 1, "maxLength": 500, "description": "An id from mail_search."},
			"add": {` + labels + `, "description": "Names of labels to add. On Gmail they must exist."},
			"remove": {` + labels + `, "description": "Names of labels to remove. Removing UNREAD marks the message as read."},
			"archive": {"type": "boolean", "description": "True takes the message out of the inbox. To put it back, add INBOX."}}}`,
		View: &domain.View{
			Fields: []domain.ViewField{
				{Argument: "id", Label: "Message", Kind: domain.FieldLine},
				{Argument: "add", Label: "Add"},
				{Argument: "remove", Label: "Remove"},
				{Argument: "archive", Label: "Archive"},
			},
			Words: domain.ViewWords{Noun: "label change", Verb: "make", Done: "made", Check: "the message’s labels"},
		},
		Check: func(arguments json.RawMessage) error {
			_, _, err := parseLabelling(arguments)
			return err
		},
		Ready:  a.readyToLabel,
		Target: a.target,
		Actor:  labeller{a},
	}
}

// readyToLabel takes a passing fault at Google for no reason to call the tool unavailable.
func (a *Accounts) readyToLabel(ctx context.Context, owner domain.Owner) error {
	used, err := a.current(ctx, owner)
	if err != nil {
		return err
	}
	ctx, stop := context.WithTimeout(ctx, scopeCheckTimeout)
	defer stop()
	if err := used.CanLabel(ctx); domain.CodeOf(err) == domain.CodeRefused {
		return err
	}
	return nil
}

// parseLabelling is the one reading of mail_label's arguments.
func parseLabelling(arguments json.RawMessage) (id string, change email.Relabelling, err error) {
	wanted, err := connector.Decode[labelArguments](arguments)
	if err != nil {
		return "", change, err
	}
	if wanted.Archive {
		wanted.Remove = append(wanted.Remove, email.Inbox)
	}
	if change.Add, err = parseLabels("add", wanted.Add); err != nil {
		return "", change, err
	}
	if change.Remove, err = parseLabels("remove", wanted.Remove); err != nil {
		return "", change, err
	}
	for _, label := range change.Add {
		if change.Remove.Has(label) {
			return "", change, domain.Invalidf("arguments.add", "%q cannot be both added and removed", label)
		}
	}
	if change.Empty() {
		return "", change, domain.Invalidf("arguments", "give a label to add or remove, or archive: true")
	}
	return wanted.ID, change, domain.CheckLine("arguments.id", wanted.ID)
}

func parseLabels(list string, given email.Labels) (labels email.Labels, err error) {
	for i, label := range given {
		field, name := fmt.Sprintf("arguments.%s[%d]", list, i), strings.TrimSpace(string(label))
		if err := domain.Require(field, name, domain.CheckLine); err != nil {
			return nil, err
		}
		if reservedLabel.MatchString(name) {
			return nil, domain.Invalidf(field, "%s cannot be changed; of the built-in labels, only %v can", name, builtInLabels)
		}
		if label = email.Label(name); builtInLabels.Has(label) {
			label = email.Label(strings.ToUpper(name))
		}
		if !labels.Has(label) {
			labels = append(labels, label)
		}
	}
	return labels, nil
}
