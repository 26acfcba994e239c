package gmail

import (
	"context"
	"iter"
	"strconv"
	"time"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/format/email"
)

// clockSlack allows for this machine's clock being ahead of Gmail's.
const clockSlack = 10 * time.Minute

// FindSent implements email.Account. It reads the history since the checkpoint,
// or, once that has expired, the sent mail back to the given time.
// A search that is too long for one call ends in CodeRateLimited, and the next goes on from what this one has read.
func (a *Account) FindSent(ctx context.Context, sought email.Sought) (email.Sent, bool, error) {
	if sought.Marker == "" {
		return email.Sent{}, false, nil
	}
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	if start, err := strconv.ParseUint(sought.Checkpoint, 10, 64); err == nil && start > 0 {
		sent, found, err := a.findAmong(ctx, a.sentAfter(ctx, start), sought, time.Time{})
		if code := domain.CodeOf(err); code != domain.CodeNotFound && code != domain.CodeInvalid {
			return sent, found, err
		}
	}
	return a.findAmong(ctx, a.sentNewestFirst(ctx), sought, sought.Since.Add(-clockSlack))
}

// findAmong stops at the first message from before the given time. One that
// cannot be read does not hide a later match, but is reported if there is none.
func (a *Account) findAmong(ctx context.Context, ids iter.Seq2[string, error], sought email.Sought, oldest time.Time) (email.Sent, bool, error) {
	var unread error
	searched, pauseAt := 0, time.Now().Add(readTimeout/2)
	for id, err := range ids {
		if err != nil {
			return email.Sent{}, false, err
		}
		if searched++; searched > maxSentSearched { // The next look would have forgotten where this one began.
			return email.Sent{}, false, domain.Errorf(domain.CodeRefused, "more than %d mails have been sent since, which is too many to search", maxSentSearched)
		}
		message, known := a.sent.Get(id)
		if at, other := sought.Others[id]; other {
			message, known = sentMail{at: at}, true
		}
		if !known {
			message, err = a.fetchSent(ctx, id)
		}
		switch code := domain.CodeOf(err); {
		case code == domain.CodeNotFound:
		case (code == domain.CodeUnavailable || code == domain.CodeBadReply) && ctx.Err() == nil:
			unread = err
		case err != nil:
			return email.Sent{}, false, err
		case message.marker == sought.Marker:
			return email.Sent{ID: id, ThreadID: message.threadID}, true, nil
		case !message.at.IsZero() && message.at.Before(oldest):
			return email.Sent{}, false, unread
		case !known && time.Now().After(pauseAt):
			return email.Sent{}, false, rateLimited(time.Time{}, "there is more sent mail to search than one look has time for")
		}
	}
	return email.Sent{}, false, unread
}
