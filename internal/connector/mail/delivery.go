package mail

import (
	"context"
	"slices"
	"time"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/connector"
	"github.com/countersign/countersign/internal/format/email"
)

// A send gets a fixed time, and more for each byte on a slow line.
const (
	sendTimeout        = time.Minute
	slowBytesPerSecond = 100_000
)

// maxKnownSent bounds how many of our own receipts tell a search which sent mails it need not read.
const maxKnownSent = 5000

// Prepare checks that the account and the thread are still those of the proposal, and composes the mail.
func (s sender) Prepare(ctx context.Context, owner domain.Owner, terms domain.Terms) (connector.Delivery, error) {
	ctx = email.ForAction(ctx)
	used, identity, raw, err := s.composeOn(ctx, owner, terms)
	if err != nil {
		return connector.Delivery{}, err
	}
	threadID := ""
	if terms.Reply != nil {
		threadID = terms.Reply.ThreadID
		if err := checkThread(ctx, used, *terms.Reply); err != nil {
			return connector.Delivery{}, s.reportError(ctx, used, err)
		}
	}
	var submission email.Submission
	delivery := connector.Delivery{
		Checkpoint: identity.Checkpoint,
		OneAtATime: terms.Target != domain.LocalTarget,
		Timeout:    timeToSend(raw),
		Open: func(ctx context.Context) (_ connector.Opened, err error) {
			submission, err = used.PrepareSend(ctx, raw, threadID)
			return connector.Opened{Release: submission.Release, Refused: submission.Refused}, s.reportError(ctx, used, err)
		},
		Do: func(ctx context.Context) (domain.Receipt, error) {
			sent, err := submission.Send(ctx)
			return receipt(sent), s.reportError(ctx, used, err)
		},
	}
	if filer, files := used.Account.(email.Filer); files {
		delivery.Checkpoint, _ = email.CutFields(raw, stampFields...)
		delivery.After = func(ctx context.Context) error {
			return filer.FileSent(ctx, filing(terms, time.Now(), func() ([]byte, error) { return raw, nil }))
		}
	}
	return delivery, nil
}

// stampFields differ each time that a mail is composed. The claim keeps them, so that a copy which is made later is of the same mail.
var stampFields = []string{"Message-ID", "Date"}

// fileSent is the FollowUp of mail_send.
func (s sender) fileSent(ctx context.Context, owner domain.Owner, proposal domain.Proposal) error {
	used, err := s.named(ctx, owner, proposal.Target)
	filer, files := used.Account.(email.Filer)
	if err != nil || !files {
		return err
	}
	return s.reportError(ctx, used, filer.FileSent(ctx, filing(proposal.Terms, proposal.Claim.At, func() ([]byte, error) {
		raw, err := s.compose(ctx, owner, proposal.Terms, used.target.OwnAddress())
		_, raw = email.CutFields(raw, stampFields...)
		return append([]byte(proposal.Claim.Checkpoint), raw...), err
	})))
}

func filing(terms domain.Terms, since time.Time, raw func() ([]byte, error)) email.Filing {
	mail := email.Filing{Marker: terms.Marker, Since: since, Raw: raw}
	if terms.Reply != nil {
		mail.Answers = terms.Reply.ID
	}
	return mail
}

// composeOn composes a mail, once it has seen that the account is still the one that the terms name.
func (s sender) composeOn(ctx context.Context, owner domain.Owner, terms domain.Terms) (used account, identity email.Identity, raw []byte, err error) {
	if used, err = s.named(ctx, owner, terms.Target); err != nil {
		return used, identity, nil, err
	}
	if identity, err = used.Identify(ctx); err != nil {
		return used, identity, nil, s.reportError(ctx, used, err)
	}
	if actual := domain.MailTarget(used.connection.Provider, identity.Address); terms.Target != domain.LocalTarget && actual != terms.Target {
		return used, identity, nil, otherAccount(terms.Target, actual)
	}
	if err := s.checkSender(ctx, owner, used, terms.Letter); err != nil {
		return used, identity, nil, err
	}
	raw, err = s.compose(ctx, owner, terms, identity.Address)
	return used, identity, raw, err
}

func timeToSend(raw []byte) time.Duration {
	return sendTimeout + time.Duration(len(raw)/slowBytesPerSecond)*time.Second
}

func checkThread(ctx context.Context, used account, reply domain.Reply) error {
	thread, err := used.Thread(ctx, reply.ThreadID)
	if domain.CodeOf(err) == domain.CodeNotFound {
		return domain.Errorf(domain.CodeWorldChanged, "the thread that it answers no longer exists")
	}
	for _, id := range thread.IDs() {
		if !slices.Contains(reply.Thread, id) {
			return domain.Errorf(domain.CodeWorldChanged, "its thread gained a message (id %s) after the reply was proposed; read that before replying", id)
		}
	}
	return err
}

// Find looks among the sent mail for one whose answer was lost.
func (s sender) Find(ctx context.Context, owner domain.Owner, proposal domain.Proposal) (*domain.Receipt, error) {
	used, err := s.named(ctx, owner, proposal.Target)
	if err != nil {
		return nil, err
	}
	sought := email.Sought{Marker: proposal.Marker, Forgotten: proposal.RestoredUnclaimed()}
	sought.Checkpoint, sought.Since = proposal.SearchStart()
	// Without this, one lost answer in a mail merge would spend the reading quota on all the rest of it.
	if sought.Others, err = s.Store.SentMessages(ctx, owner, maxKnownSent); err != nil {
		return nil, err
	}
	sent, found, err := used.FindSent(ctx, sought)
	if err != nil || !found {
		return nil, s.reportError(ctx, used, err)
	}
	return new(receipt(sent)), nil
}

func receipt(sent email.Sent) domain.Receipt {
	return domain.Receipt{MessageID: sent.ID, ThreadID: sent.ThreadID}
}
