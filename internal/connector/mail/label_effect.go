package mail

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/format/email"
)

const quotedHeaderLength = 120

// nameMessage gives only the id to a run that may not read mail, because a driver can read its proposals.
func nameMessage(ctx context.Context, used account, id string, run domain.Run) (string, error) {
	if !slices.Contains(run.Tools, domain.ToolMailRead) && !slices.Contains(run.Tools, domain.ToolMailSearch) {
		return fmt.Sprintf("message %q", id), nil
	}
	message, err := used.Read(ctx, id)
	return fmt.Sprintf("the message %q from %q", domain.Excerpt(message.Subject, quotedHeaderLength), domain.Excerpt(message.From, quotedHeaderLength)), err
}

func labelEffect(message string, change email.Relabelling) string {
	var parts []string
	for _, label := range change.Add {
		parts = append(parts, labelPhrase(label, "moves it to the inbox", "marks it as unread", "adds"))
	}
	for _, label := range change.Remove {
		parts = append(parts, labelPhrase(label, "archives it", "marks it as read", "removes"))
	}
	return fmt.Sprintf("Changes %s: %s.", message, strings.Join(parts, ", "))
}

func labelPhrase(label email.Label, forInbox, forUnread, verb string) string {
	switch label {
	case email.Inbox:
		return forInbox
	case email.Unread:
		return forUnread
	default:
		return fmt.Sprintf("%s the label %q", verb, label)
	}
}
