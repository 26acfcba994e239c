package mail

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/connector"
	"github.com/countersign/countersign/internal/format/email"
	"github.com/countersign/countersign/internal/format/extract"
)

// quotedLength is how many characters of the answered message a proposal keeps, for the owner to read.
const quotedLength = 4000

// sender is the connector.Actor of mail_send. Describe says what a mail would be, with all that the server adds, and notes its
// thread as it stands. What follows the approval is in delivery.go.
type sender struct{ *Accounts }

func (s sender) Describe(ctx context.Context, request connector.Request) (domain.Action, domain.Digest, error) {
	return s.describe(ctx, request, domain.ToolMailSend)
}

// describe writes the mail for mail_send or mail_draft.
func (s sender) describe(ctx context.Context, request connector.Request, tool domain.ToolName) (domain.Action, domain.Digest, error) {
	w, err := s.beginWriting(ctx, request, tool)
	if err != nil {
		return domain.Action{}, "", err
	}
	action, err := w.action(ctx)
	if err != nil {
		return action, "", err
	}
	// A mail that cannot be composed must fail now, and not after its approval.
	if _, err := s.compose(ctx, request.Run.Owner, domain.Terms{Action: action, Marker: "trial"}, domain.LocalAddress); err != nil {
		return action, "", err
	}
	same := [][]string{slices.Sorted(slices.Values(action.Recipients)), strings.Fields(w.wanted.Subject), strings.Fields(w.wanted.Body), hashes(action.Attachments)}
	if id := action.Forwards(); id != "" {
		same = append(same, []string{id})
	}
	essence, err := domain.DigestOfJSON(same)
	return action, essence, err
}

func (w *writing) action(ctx context.Context) (action domain.Action, err error) {
	if err := w.complete(ctx); err != nil {
		return action, err
	}
	_, draft, err := parseMail(w.tool, w.Arguments)
	if err != nil {
		return action, err
	}
	action = domain.Action{Tool: w.tool, Target: w.used.target, Arguments: w.Arguments, Letter: &w.letter}
	action.Context.Self, action.Context.Aliases = w.used.target.OwnAddress(), w.senders.Addresses()
	if slices.ContainsFunc(w.Run.Tools, domain.ToolName.ReadsMail) {
		action.Context.Sent = sentMail{w.used.Account}
	}
	for _, address := range slices.Concat(draft.To, draft.Cc, draft.Bcc) {
		if spelling := strings.ToLower(address.Address); !slices.Contains(action.Recipients, spelling) {
			action.Recipients = append(action.Recipients, spelling)
		}
	}
	if err := w.write(ctx); err != nil {
		return action, err
	}
	if err := w.attach(ctx, &action); err != nil {
		return action, err
	}
	action.Reply, err = w.describeReply(ctx, &action.Context)
	action.Effect = sendEffect(action, w.wanted.Subject)
	return action, err
}

// accountFor keeps an edit on the account of the proposal that it changes.
func (a *Accounts) accountFor(ctx context.Context, request connector.Request) (account, error) {
	if request.Edits != nil {
		return a.named(ctx, request.Run.Owner, request.Edits.Target)
	}
	return a.current(ctx, request.Run.Owner)
}

// describeReply notes the thread as it stands. An edit keeps the older note: the owner has not seen what came since.
func (w *writing) describeReply(ctx context.Context, facts *domain.ActionContext) (*domain.Reply, error) {
	if w.wanted.ReplyToID == "" {
		return nil, nil
	}
	if w.keepsParent() {
		return w.before.Reply, nil
	}
	parent, err := w.parent(ctx)
	if err != nil {
		return nil, err
	}
	text := parent.TextIn(w.zone)
	thread, err := w.used.Thread(ctx, parent.ThreadID)
	reply := &domain.Reply{ID: parent.ID, From: parent.From, Subject: parent.Subject, Date: parent.Date.UTC(), MessageID: parent.MessageID,
		References: parent.References, ThreadID: parent.ThreadID, Thread: thread.IDs()}
	if w.mayRead() {
		reply.Text = domain.Excerpt(extract.ShortenLinks(text), quotedLength)
	}
	if answer := thread.AnswerTo(parent.Summary); answer != "" {
		facts.Later = &domain.Later{ID: answer, Answers: true}
	} else if later := thread.After(parent.ID); len(later) > 0 {
		facts.Later = &domain.Later{ID: later[len(later)-1].ID}
	}
	facts.Answered = answeredOf(parent, text, thread)
	return reply, w.reportError(ctx, w.used, err)
}

func sendEffect(action domain.Action, subject string) string {
	kind, recipients := "mail", strings.Join(action.Recipients, ", ")
	if action.Reply != nil {
		kind = "reply"
	} else if action.Forwards() != "" {
		kind = "forward"
	}
	if action.Target == domain.LocalTarget {
		return fmt.Sprintf("Writes one %s for %s to the local mailbox's sent folder. Nothing leaves this machine.", kind, recipients)
	}
	sentence := fmt.Sprintf("Sends one %s to %s.", kind, recipients)
	if action.Reply != nil && !strings.HasSuffix(strings.ToLower(subject), strings.TrimPrefix(strings.ToLower(action.Reply.Subject), "re: ")) {
		sentence += " Its subject differs from the original's, so a mail program may show it as a new thread."
	}
	return sentence
}

// compose writes the mail from its terms alone. One that has no letter goes from the account's address.
func (s sender) compose(ctx context.Context, owner domain.Owner, terms domain.Terms, address string) ([]byte, error) {
	_, draft, err := parseMail(terms.Tool, terms.Arguments)
	if err != nil {
		return nil, err
	}
	draft.From, draft.Marker, draft.Unfinished = address, terms.Marker, terms.Tool == domain.ToolMailDraft
	if letter := terms.Letter; letter != nil {
		draft.From, draft.ReplyTo, draft.HTML, draft.Body = letter.From, letter.ReplyTo, email.HTML(*letter, draft.Body), letter.Plain(draft.Body)
	}
	if draft.Zone, err = s.Store.ZoneOf(ctx, owner); err != nil {
		return nil, err
	}
	if terms.Reply != nil {
		draft.InReplyTo, draft.References = terms.Reply.MessageID, terms.Reply.References
	}
	for _, document := range terms.Attachments {
		content, inHand := terms.Context.Files[document.SHA256]
		if !inHand {
			if content, err = s.Store.Content(ctx, owner, document); err != nil {
				return nil, err
			}
		}
		draft.Attachments = append(draft.Attachments, email.Attachment{Name: document.Name, MediaType: document.MediaType, Content: content})
	}
	return email.Compose(draft)
}
