package gmail

import (
	"context"
	"iter"
	"slices"
	"time"

	api "google.golang.org/api/gmail/v1"

	"github.com/countersign/countersign/internal/format/email"
)

// largestPage is the most that Gmail lists at once, for the same price as fewer.
const largestPage = 500

// sentMail is all that a search needs to remember of a message. One that was not sent has no marker.
type sentMail struct {
	marker, threadID string
	at               time.Time
}

// fetchSent reads a message within the reading quota, and remembers it.
func (a *Account) fetchSent(ctx context.Context, id string) (sentMail, error) {
	shared, err, _ := a.fetchingSent.Do(id, func() (any, error) {
		if mail, known := a.sent.Get(id); known {
			return mail, nil
		}
		if err := a.spend(ctx, getUnits); err != nil {
			return nil, err
		}
		message, err := a.metadata(ctx, id)
		if err != nil {
			return nil, err
		}
		mail := sentMail{threadID: message.ThreadId}
		if mayBeSent(message) {
			mail.marker = header(message, email.MarkerHeader)
		}
		if message.InternalDate > 0 {
			mail.at = time.UnixMilli(message.InternalDate)
		}
		a.sent.Add(id, mail)
		return mail, nil
	})
	mail, _ := shared.(sentMail) // There is none with an error.
	return mail, err
}

// mayBeSent lets a message without labels pass, because a history record need not state them.
func mayBeSent(message *api.Message) bool {
	return len(message.LabelIds) == 0 || slices.Contains(message.LabelIds, labelSent)
}

func (a *Account) sentAfter(ctx context.Context, historyID uint64) iter.Seq2[string, error] {
	return eachID(func(pageToken string) (ids []string, next string, err error) {
		if err := a.spend(ctx, historyUnits); err != nil {
			return nil, "", err
		}
		page, err := fetch(ctx, a, func(users *api.UsersService) (*api.ListHistoryResponse, error) {
			call := users.History.List(me).StartHistoryId(historyID).HistoryTypes("messageAdded").MaxResults(largestPage)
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
		if err := a.spend(ctx, listUnits); err != nil {
			return nil, "", err
		}
		page, err := fetch(ctx, a, func(users *api.UsersService) (*api.ListMessagesResponse, error) {
			call := users.Messages.List(me).LabelIds(labelSent).IncludeSpamTrash(true).MaxResults(largestPage)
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
