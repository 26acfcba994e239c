package gmail

import (
	"context"
	"iter"
	"slices"
	"strconv"
	"time"

	api "google.golang.org/api/gmail/v1"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/email"
)

// clockSlack allows for this machine's clock being ahead of Gmail's.
const clockSlack = 10 * time.Minute

// FindSent implements email.Account. It reads the history since the checkpoint,
// or, once that has expired, the sent mail back to the given time.
func (a *Account) FindSent(ctx context.Context, marker, checkpoint string, since time.Time) (email.Sent, bool, error) {
	if marker == "" {
		return email.Sent{}, false, nil
	}
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	if start, err := strconv.ParseUint(checkpoint, 10, 64); err == nil && start > 0 {
		sent, found, err := a.findAmong(ctx, a.sentAfter(ctx, start), marker, time.Time{})
		if code := domain.CodeOf(err); code != domain.CodeNotFound && code != domain.CodeInvalid {
			return sent, found, err
		}
	}
	return a.findAmong(ctx, a.sentNewestFirst(ctx), marker, since.Add(-clockSlack))
}

// findAmong stops at the first message from before the given time. One that
// cannot be read does not hide a later match, but is reported if there is none.
func (a *Account) findAmong(ctx context.Context, ids iter.Seq2[string, error], marker string, oldest time.Time) (email.Sent, bool, error) {
	var unread error
	for id, err := range ids {
		if err != nil {
			return email.Sent{}, false, err
		}
		message, err := a.metadata(ctx, id)
		switch code := domain.CodeOf(err); {
		case code == domain.CodeNotFound:
		case code == domain.CodeUnavailable && ctx.Err() == nil:
			unread = err
		case err != nil:
			return email.Sent{}, false, err
		case header(message, email.MarkerHeader) == marker && mayBeSent(message):
			return email.Sent{ID: message.Id, ThreadID: message.ThreadId}, true, nil
		case message.InternalDate > 0 && time.UnixMilli(message.InternalDate).Before(oldest):
			return email.Sent{}, false, unread
		}
	}
	return email.Sent{}, false, unread
}

// mayBeSent lets a message without labels pass, because a history record need not state them.
func mayBeSent(message *api.Message) bool {
	return len(message.LabelIds) == 0 || slices.Contains(message.LabelIds, labelSent)
}

func (a *Account) sentAfter(ctx context.Context, historyID uint64) iter.Seq2[string, error] {
	return eachID(func(pageToken string) (ids []string, next string, err error) {
		page, err := fetch(ctx, a, func(users *api.UsersService) (*api.ListHistoryResponse, error) {
			call := users.History.List(me).StartHistoryId(historyID).HistoryTypes("messageAdded")
			if pageToken != "" {
				call.PageToken(pageToken)
			}
			return call.Context(ctx).Do()
		})
		if err != nil {
			return nil, "", err
		}
		for _, record := range page.History {
			for _, added := range record.MessagesAdded {
				if added.Message != nil && mayBeSent(added.Message) {
					ids = append(ids, added.Message.Id)
				}
			}
		}
		return ids, page.NextPageToken, nil
	})
}

// sentNewestFirst uses no query, because the search index lags.
func (a *Account) sentNewestFirst(ctx context.Context) iter.Seq2[string, error] {
	return eachID(func(pageToken string) (ids []string, next string, err error) {
		page, err := fetch(ctx, a, func(users *api.UsersService) (*api.ListMessagesResponse, error) {
			call := users.Messages.List(me).LabelIds(labelSent).IncludeSpamTrash(true)
			if pageToken != "" {
				call.PageToken(pageToken)
			}
			return call.Context(ctx).Do()
		})
		if err != nil {
			return nil, "", err
		}
		for _, message := range page.Messages {
			ids = append(ids, message.Id)
		}
		return ids, page.NextPageToken, nil
	})
}

// eachID fetches pages as they are needed. Only an absent token ends a list; an empty page does not.
func eachID(page func(token string) (ids []string, next string, err error)) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		for token, more := "", true; more; more = token != "" {
			ids, next, err := page(token)
			if err != nil {
				yield("", err)
				return
			}
			for _, id := range ids {
				if !yield(id, nil) {
					return
				}
			}
			token = next
		}
	}
}
