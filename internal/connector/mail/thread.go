package mail

import (
	"context"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/connector"
	"github.com/countersign/countersign/internal/format/email"
	"github.com/countersign/countersign/internal/format/extract"
)

// threadPage is the most messages on a page of mail_thread.
//
// threadPage is the most messages on a page, and how many before it are read to know their quotations. Each is one fetch.
const threadPage = 25

func (a *Accounts) threadTool() connector.Tool {
	return connector.Tool{
		Name:        domain.ToolMailThread,
		Class:       domain.ClassReadOnly,
		Description: "Read a message's whole conversation.",
		Schema: `{"type": "object", "additionalProperties": false, "required": ["id"], "properties": {
			"id": {"type": "string", "minLength": 1, "maxLength": 500},
			"offset": {"type": "integer", "minimum": 0, "description": "A result's next_offset."}}}`,
		Ready: a.ready,
		Read:  connector.Reader(a.thread),
	}
}

type threadArguments struct {
	ID     string `json:"id"`
	Offset int    `json:"offset"`
}

type threadResult struct {
	Messages   []threadMessage    `json:"messages"`
	Unreadable []email.Unreadable `json:"unreadable,omitempty"`
	NextOffset int                `json:"next_offset,omitempty"`
}

// threadMessage has all the headers that mail_read gives, since each message has an audience of its own.
type threadMessage struct {
	email.Message
	FromOwner bool       `json:"from_owner,omitempty"`
	Reply     replyState `json:"reply,omitempty"`
}

func (a *Accounts) thread(ctx context.Context, run domain.Run, wanted threadArguments) (threadResult, error) {
	used, err := a.current(ctx, run.Owner)
	if err != nil {
		return threadResult{}, err
	}
	zone, err := a.Store.ZoneOf(ctx, run.Owner)
	if err != nil {
		return threadResult{}, err
	}
	named, err := used.readFor(ctx, run, wanted.ID)
	var thread email.Thread
	if err == nil {
		thread, err = used.Thread(ctx, named.ThreadID)
	}
	var result threadResult
	if err == nil {
		result, err = used.readThread(ctx, thread, wanted.Offset, zone)
	}
	if err != nil {
		return threadResult{}, a.reportError(ctx, used, err)
	}
	var page []email.Summary
	for _, message := range result.Messages {
		page = append(page, message.Summary)
	}
	states, err := a.replies(ctx, run.Owner, used.target, page, map[string]email.Thread{named.ThreadID: thread})
	for i, message := range page {
		result.Messages[i].Reply = states[domain.ReplyTrait(used.target, message.ID)]
	}
	return result, err
}

// readThread returns the page that begins with the message at offset. One that cannot be read hides no other.
func (used account) readThread(ctx context.Context, thread email.Thread, offset int, zone *time.Location) (threadResult, error) {
	if offset > len(thread) {
		return threadResult{}, domain.Invalidf("arguments.offset", "must be from 0 to %d, the number of messages", len(thread))
	}
	result, room := threadResult{Messages: []threadMessage{}}, extract.TextPageLength
	var earlier email.Quotable
	for i := max(offset-threadPage, 0); i < len(thread); i++ {
		if i == offset+threadPage {
			result.NextOffset = i
			break
		}
		message, err := used.Read(ctx, thread[i].ID)
		switch code := domain.CodeOf(err); {
		case code == domain.CodeRefused || code == domain.CodeNotFound || code == domain.CodeTooLarge:
			if i >= offset {
				result.Unreadable = append(result.Unreadable, email.Unreadable{ID: thread[i].ID, Reason: domain.AsError(err).Message})
			}
			continue
		case err != nil:
			return threadResult{}, err
		}
		message.Text = earlier.Trim(message)
		if i < offset {
			continue
		}
		text, rest := domain.CutCharacters(extract.ShortenLinks(message.TextIn(zone)), extract.TextPageLength)
		if room -= utf8.RuneCountInString(text); room < 0 {
			result.NextOffset = i
			break
		}
		if rest != "" {
			message.Warning = strings.TrimSpace(message.Warning + " Its text is cut short here; mail_read gives all of it.")
		}
		result.Messages = append(result.Messages, threadMessage{Message: withText(message, text), FromOwner: message.Sent})
	}
	return result, nil
}
