package gmail

import (
	"context"
	"fmt"
	"slices"
	"time"

	api "google.golang.org/api/gmail/v1"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/format/email"
)

// Thread implements email.Account.
func (a *Account) Thread(ctx context.Context, threadID string) (email.Thread, error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	stored, err := fetchByID(ctx, a, "thread", threadID, func(users *api.UsersService) (*api.Thread, error) {
		return users.Threads.Get(me, threadID).Format("metadata").Context(ctx).Do()
	})
	if err != nil {
		return nil, err
	}
	var thread email.Thread
	for _, message := range stored.Messages {
		if !slices.Contains(message.LabelIds, labelDraft) {
			summary, _ := summaryOf(message) // One that cannot be read still has its place.
			summary.ID = message.Id
			thread = append(thread, summary)
		}
	}
	return thread, nil
}

// Answered implements email.Account. One listing of the sent mail shows which threads are worth their quota.
func (a *Account) Answered(ctx context.Context, messages []email.Summary) (map[string]bool, error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	answered, since := map[string]bool{}, time.Now()
	for _, message := range messages {
		if message.Date.Before(since) {
			since = message.Date
		}
	}
	if len(messages) == 0 {
		return answered, nil
	}
	written, all, err := a.threadsWrittenIn(ctx, since.Add(-domain.Day))
	threads := map[string]email.Thread{}
	for _, message := range messages {
		if err != nil || message.Sent || all && !written[message.ThreadID] {
			continue
		}
		if threads[message.ThreadID] == nil {
			threads[message.ThreadID], err = a.threadWithinQuota(ctx, message.ThreadID)
		}
		answered[message.ID] = threads[message.ThreadID].AnswerTo(message) != ""
	}
	return answered, err
}

func (a *Account) threadWithinQuota(ctx context.Context, id string) (email.Thread, error) {
	if err := a.spend(ctx, threadUnits); err != nil {
		return nil, err
	}
	thread, err := a.Thread(ctx, id)
	if domain.CodeOf(err) == domain.CodeNotFound {
		return nil, nil
	}
	return thread, err
}

// maxSentPages bounds the listing of sent mail, at 500 messages a page.
const maxSentPages = 10

// threadsWrittenIn returns the threads in which the owner has sent mail since a time, and whether that is all of them.
func (a *Account) threadsWrittenIn(ctx context.Context, since time.Time) (threads map[string]bool, all bool, err error) {
	threads, cursor := map[string]bool{}, ""
	for range maxSentPages {
		if err := a.spend(ctx, listUnits); err != nil {
			return nil, false, err
		}
		page, err := fetch(ctx, a, func(users *api.UsersService) (*api.ListMessagesResponse, error) {
			call := users.Messages.List(me).LabelIds(labelSent).Q(fmt.Sprintf("after:%d", max(since.Unix(), 1))).MaxResults(500)
			if cursor != "" {
				call.PageToken(cursor)
			}
			return call.Context(ctx).Do()
		})
		if err != nil {
			return nil, false, err
		}
		for _, message := range page.Messages {
			threads[message.ThreadId] = true
		}
		if cursor = page.NextPageToken; cursor == "" {
			break
		}
	}
	return threads, cursor == "", nil
}
