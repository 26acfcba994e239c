package mail

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/format/email"
)

const (
	// situationTimeout is how long that page waits for the account. What has been read by then is shown.
	situationTimeout = 6 * time.Second
	// shownTexts is how many of a conversation's latest messages an approval page reads in full, since each is a fetch. The rest have their
	// headers.
	shownTexts = 50
	// shownTextLength is how many characters of each of those it shows.
	shownTextLength = 100_000
	shownAtOnce     = 4
)

// KnownSituation says what is on record about the account of a proposal. It does not ask the account.
func (a *Accounts) KnownSituation(ctx context.Context, proposal domain.Proposal) domain.Situation {
	var err error
	if proposal.OnMailAccount() {
		_, err = a.named(ctx, proposal.Owner, proposal.Target)
	}
	return situationOf(proposal, nil, err)
}

// Situation asks the account what Prepare would find now, and reads the conversation that the proposal answers.
// An account that fails or is slow is a part of the answer, and no error.
func (a *Accounts) Situation(ctx context.Context, proposal domain.Proposal) (domain.Situation, error) {
	if !proposal.OnMailAccount() {
		return situationOf(proposal, nil, nil), nil
	}
	zone, err := a.Store.ZoneOf(ctx, proposal.Owner)
	if err != nil {
		return domain.Situation{}, err
	}
	ctx, stop := context.WithTimeout(ctx, situationTimeout)
	defer stop()
	used, err := a.named(ctx, proposal.Owner, proposal.Target)
	if err != nil {
		return situationOf(proposal, nil, err), nil
	}
	var thread email.Thread
	if proposal.Reply != nil {
		thread, err = used.Thread(ctx, proposal.Reply.ThreadID)
	} else if proposal.Status.Unclaimed() {
		_, err = used.Identify(ctx)
	}
	if err = a.reportError(ctx, used, err); err == nil && proposal.Status.Unclaimed() {
		err = a.checkSender(ctx, proposal.Owner, used, proposal.Letter)
	}
	if err != nil && ctx.Err() != nil {
		err = domain.Errorf(domain.CodeUnavailable, "%s did not answer within %s", proposal.Target.Service(), situationTimeout)
	}
	return situationOf(proposal, used.conversation(ctx, thread, proposal.Reply, zone), err), nil
}

// situationOf words what was found. fault is the account's error, if any.
func situationOf(proposal domain.Proposal, conversation []domain.ConversationMessage, fault error) domain.Situation {
	situation := domain.Situation{Warnings: []domain.Warning{}, Conversation: append([]domain.ConversationMessage{}, conversation...)}
	warn := func(code domain.WarningCode, format string, args ...any) {
		if proposal.Status.Unclaimed() {
			situation.Warnings = append(situation.Warnings, domain.Warning{Code: code, Message: fmt.Sprintf(format, args...)})
		}
	}
	sends := proposal.Tool == domain.ToolMailSend // A draft is saved whatever has become of its thread.
	if fault != nil && len(conversation) == 0 {
		situation.Unchecked = domain.AsError(fault).Message
	}
	switch code := domain.CodeOf(fault); {
	case code == domain.CodeConnectionNeeded:
		warn(domain.WarnDisconnected, "The account %s is disconnected. Even if approved, this waits until it is connected again.", proposal.Target.OwnAddress())
	case code == domain.CodeWorldChanged:
		warn(domain.WarnAccountChanged, "Even if approved, this will not be carried out: %s.", domain.AsError(fault).Message)
	case code == domain.CodeNotFound && sends:
		warn(domain.WarnThreadMovedOn, "The conversation that this answers has been deleted. Even if approved, the reply will not be sent.")
	}
	if added := situation.NewMessages(); len(added) > 0 {
		last := conversation[slices.IndexFunc(conversation, func(message domain.ConversationMessage) bool { return message.ID == added[len(added)-1] })]
		who, outcome := domain.Excerpt(last.From, 100)+" has written", ""
		if last.Sent {
			who = "a mail has been sent from this account"
		}
		if sends {
			outcome = " Even if approved, the reply will not be sent as it stands."
		}
		warn(domain.WarnThreadMovedOn, "The conversation has moved on: %s since this was proposed.%s", who, outcome)
	}
	return situation
}

// conversation reads a thread for a person, the latest messages first. One that cannot be read in time keeps its headers.
func (used account) conversation(ctx context.Context, thread email.Thread, reply *domain.Reply, zone *time.Location) (shown []domain.ConversationMessage) {
	messages := make([]email.Message, len(thread))
	var readers errgroup.Group
	readers.SetLimit(shownAtOnce)
	for i, summary := range slices.Backward(thread) {
		messages[i] = email.Message{Summary: summary, Text: summary.Snippet, Warning: "The rest of this older message is in the mail account."}
		if i < len(thread)-shownTexts && summary.ID != reply.ID {
			continue
		}
		readers.Go(func() error {
			if message, err := used.Read(ctx, summary.ID); err == nil {
				messages[i] = message
			} else {
				messages[i].Warning = "Its text could not be read: " + domain.AsError(err).Message + "."
			}
			return nil
		})
	}
	_ = readers.Wait() // Each failure is told in its message.
	var earlier email.Quotable
	for i, message := range messages {
		message.Text = earlier.Trim(message)
		text, rest := domain.CutCharacters(message.TextIn(zone), shownTextLength)
		if rest != "" {
			message.Warning = strings.TrimSpace(message.Warning + " Its text is cut short here.")
		}
		id := thread[i].ID
		one := domain.ConversationMessage{ID: id, From: message.From, To: message.To, Cc: message.Cc, ReplyTo: message.ReplyTo, Subject: message.Subject, Date: message.Date,
			Text: strings.TrimSpace(text), Warning: message.Warning, Sent: thread[i].Sent, Answered: id == reply.ID, New: !slices.Contains(reply.Thread, id)}
		for _, file := range message.Attachments {
			one.Files = append(one.Files, file.Name)
		}
		shown = append(shown, one)
	}
	return shown
}
