package mail

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/mail"
	"slices"
	"strings"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/connector"
	"github.com/countersign/countersign/internal/format/email"
)

// maxAttachmentBytes keeps a mail under Gmail's 35 MiB once base64 has added its third.
const maxAttachmentBytes = 25_000_000

// quotedLength is how much of the answered message a proposal keeps, for the owner to read.
const quotedLength = 4000

// sender is the effect of mail_send.
type sender struct{ *Accounts }

// parse is the one reading of mail_send's arguments, for what is shown and for what is sent.
func parse(arguments json.RawMessage) (domain.Mail, email.Draft, error) {
	wanted, err := connector.Decode[domain.Mail](arguments)
	if err != nil {
		return wanted, email.Draft{}, err
	}
	to, toErr := parseAddresses("to", wanted.To)
	cc, ccErr := parseAddresses("cc", wanted.Cc)
	bcc, bccErr := parseAddresses("bcc", wanted.Bcc)
	return wanted, email.Draft{To: to, Cc: cc, Bcc: bcc, Subject: wanted.Subject, Body: wanted.Body},
		cmp.Or(toErr, ccErr, bccErr, domain.CheckLine("arguments.subject", wanted.Subject), domain.CheckLine("arguments.reply_to_id", wanted.ReplyToID))
}

func parseAddresses(field string, texts []string) ([]mail.Address, error) {
	addresses := make([]mail.Address, len(texts))
	for i, text := range texts {
		var err error
		if addresses[i], err = domain.ParseAddress(fmt.Sprintf("arguments.%s[%d]", field, i), text); err != nil {
			return nil, err
		}
	}
	return addresses, nil
}

func (s sender) Describe(ctx context.Context, request connector.Request) (domain.Action, domain.Digest, error) {
	wanted, draft, err := parse(request.Arguments)
	if err != nil {
		return domain.Action{}, "", err
	}
	used, err := s.accountFor(ctx, request)
	if err != nil {
		return domain.Action{}, "", err
	}
	action := domain.Action{Tool: domain.ToolMailSend, Target: used.target, Arguments: request.Arguments}
	action.Context.Self = used.target.OwnAddress()
	for _, address := range slices.Concat(draft.To, draft.Cc, draft.Bcc) {
		if spelling := strings.ToLower(address.Address); !slices.Contains(action.Recipients, spelling) {
			action.Recipients = append(action.Recipients, spelling)
		}
	}
	if action.Attachments, err = s.attachments(ctx, request.Run, wanted.Attachments); err != nil {
		return action, "", err
	}
	if action.Reply, err = describeReply(ctx, used, wanted.ReplyToID, request, &action.Context); err != nil {
		return action, "", s.noted(ctx, used, err)
	}
	action.Effect = effect(action, wanted.Subject)
	// A mail that cannot be composed must fail now, and not after its approval.
	if _, err := s.compose(ctx, request.Run.Owner, domain.Terms{Action: action, Marker: "trial"}, domain.LocalAddress); err != nil {
		return action, "", err
	}
	essence, err := domain.DigestOfJSON([][]string{
		slices.Sorted(slices.Values(action.Recipients)), strings.Fields(wanted.Subject), strings.Fields(wanted.Body), hashes(action.Attachments),
	})
	return action, essence, err
}

// accountFor keeps an edit on the account of the proposal that it changes.
func (a *Accounts) accountFor(ctx context.Context, request connector.Request) (account, error) {
	if request.Edits != nil {
		return a.named(ctx, request.Run.Owner, request.Edits.Target)
	}
	return a.current(ctx, request.Run.Owner)
}

func (s sender) attachments(ctx context.Context, run domain.Run, names []string) ([]domain.Document, error) {
	if len(names) == 0 {
		return nil, nil
	}
	item, err := s.Store.Task(ctx, run)
	if err != nil {
		return nil, err
	}
	documents, size := make([]domain.Document, len(names)), 0
	for i, name := range names {
		if documents[i], err = item.Document(fmt.Sprintf("arguments.attachments[%d]", i), name); err != nil {
			return nil, err
		}
		size += documents[i].Size
	}
	if size > maxAttachmentBytes {
		return nil, domain.TooLarge("arguments.attachments", size, maxAttachmentBytes)
	}
	return documents, nil
}

func hashes(documents []domain.Document) []string {
	list := make([]string, len(documents))
	for i, document := range documents {
		list[i] = string(document.SHA256)
	}
	slices.Sort(list)
	return list
}

// describeReply notes the thread as it stands. An edit keeps the older note: the owner has not seen what came since.
func describeReply(ctx context.Context, used account, id string, request connector.Request, setting *domain.ActionContext) (reply *domain.Reply, err error) {
	if id == "" && request.Run.IsReplier() && request.Edits == nil {
		return nil, domain.Invalidf("arguments.reply_to_id", "is required: you can only answer the thread of message %s", request.Run.Contract.Delegation.ReplyToID)
	}
	if id == "" {
		return reply, nil
	}
	if edits := request.Edits; edits != nil && edits.Reply != nil && edits.Reply.ID == id {
		return edits.Reply, nil
	}
	parent, err := used.readFor(ctx, request.Run, id)
	if domain.CodeOf(err) == domain.CodeNotFound {
		return nil, domain.Invalidf("arguments.reply_to_id", "there is no message %q; use an id from mail_search, or leave this out of a new mail", id)
	}
	if err != nil {
		return nil, err
	}
	thread, err := used.Thread(ctx, parent.ThreadID)
	reply = &domain.Reply{ID: parent.ID, From: parent.From, Subject: parent.Subject, Date: parent.Date, MessageID: parent.MessageID,
		References: parent.References, ThreadID: parent.ThreadID, Thread: thread.IDs()}
	// The driver can read its proposals, so this must not be a way round a missing tool.
	if slices.Contains(request.Run.Tools, domain.ToolMailRead) {
		reply.Text = domain.Excerpt(parent.Text, quotedLength)
	}
	if answer := thread.AnswerTo(parent.Summary); answer != "" {
		setting.Later = &domain.Later{ID: answer, Answers: true}
	} else if later := thread.After(parent.ID); len(later) > 0 {
		setting.Later = &domain.Later{ID: later[len(later)-1].ID}
	}
	setting.Answered = &domain.AnsweredMessage{From: parent.From, To: parent.To, Cc: parent.Cc, ReplyTo: parent.ReplyTo,
		Subject: parent.Subject, Text: domain.Excerpt(parent.Text, domain.MaxTextBytes)}
	return reply, err
}

func effect(action domain.Action, subject string) string {
	kind, recipients := "mail", strings.Join(action.Recipients, ", ")
	if action.Reply != nil {
		kind = "reply"
	}
	if action.Target == domain.LocalTarget {
		return fmt.Sprintf("Writes one %s for %s to the local mailbox's sent folder. Nothing leaves this machine.", kind, recipients)
	}
	sentence := fmt.Sprintf("Sends one %s to %s.", kind, recipients)
	if action.Reply != nil && !strings.HasSuffix(strings.ToLower(subject), strings.TrimPrefix(strings.ToLower(action.Reply.Subject), "re: ")) {
		sentence += " Its subject differs from the original's, so Gmail may start a new thread."
	}
	return sentence
}
