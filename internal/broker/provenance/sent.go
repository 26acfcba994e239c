package provenance

import (
	"context"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/countersign/countersign/domain"
)

const (
	// recentMails are listed for the owner's usual correspondents, and the first readMails of a search are read for the owner's words.
	recentMails, readMails = 25, 5
	// maxLookups is the most questions about sent mail that one proposal puts to the account. Past it, a value is treated as unknown, which warns.
	maxLookups    = 40
	lookupTimeout = 10 * time.Second
	// sentFreshness is how long a run relies on what it has learnt of the sent mail.
	sentFreshness = 10 * time.Minute
)

// sentCache is what a run has learnt of one account's sent mail, so that a mail merge asks each question once.
type sentCache struct {
	target   domain.Target
	since    time.Time
	searches map[string][]domain.SentMessage
	words    map[string]string
}

// lookUp asks the account unless the answer is known. An account that does not answer knows nobody, and is not asked again for this action.
func lookUp[Answer any](ctx context.Context, t *tracing, known map[string]Answer, key string, ask func(context.Context, domain.SentMail) (Answer, error)) Answer {
	answer, found := known[key]
	if found || t.Action.Context.Sent == nil || t.lookups >= maxLookups {
		return answer
	}
	ctx, stop := context.WithTimeout(ctx, lookupTimeout)
	defer stop()
	answer, err := ask(ctx, t.Action.Context.Sent)
	if t.lookups++; err == nil || domain.CodeOf(err) == domain.CodeInvalid || domain.CodeOf(err) == domain.CodeRefused {
		known[key] = answer
	} else {
		t.lookups = maxLookups
	}
	return answer
}

func (t *tracing) refreshSent() {
	if t.sent.target != t.Action.Target || time.Since(t.sent.since) > sentFreshness {
		t.sent = sentCache{t.Action.Target, time.Now(), map[string][]domain.SentMessage{}, map[string]string{}}
	}
}

func (t *tracing) searchSent(ctx context.Context, query string, limit int) []domain.SentMessage {
	return lookUp(ctx, t, t.sent.searches, query, func(ctx context.Context, sent domain.SentMail) ([]domain.SentMessage, error) {
		return sent.Search(ctx, query, limit)
	})
}

// usualRecipients returns those of the owner's latest mail.
func (t *tracing) usualRecipients(ctx context.Context) (recipients []string) {
	for _, mail := range t.searchSent(ctx, "", recentMails) {
		recipients = append(recipients, mail.Recipients...)
	}
	return recipients
}

// wroteTo reports whether the owner has written to an address. What a grant sent does not count, or anyone could become known by asking for a reply.
func (t *tracing) wroteTo(ctx context.Context, address string) bool {
	if t.Action.Context.Sent == nil || strings.ContainsAny(address, `"(){} \`) {
		return false
	}
	granted := 0
	if t.Granted != nil {
		granted = t.Granted(address)
	}
	enough := func(mails []domain.SentMessage) bool {
		return len(slices.DeleteFunc(slices.Clone(mails), func(mail domain.SentMessage) bool {
			return !slices.Contains(domain.BareAddresses(mail.Recipients...), address)
		})) > granted
	}
	return enough(t.searchSent(ctx, "", recentMails)) || granted < recentMails && enough(t.searchSent(ctx, "to:"+address, granted+readMails))
}

// namesake returns a correspondent who has the name of this sender, and another address.
func (t *tracing) namesake(ctx context.Context, from string) string {
	sender, err := domain.ParseAddress("", from)
	name := nameKey(sender.Name)
	if err != nil || len(name) < 2 { // Many people share one name.
		return ""
	}
	known := t.usualRecipients(ctx)
	if letter := t.Action.Letter; letter != nil {
		known = append(known, letter.From)
	}
	for _, mail := range t.searchSent(ctx, "to:"+longestWords(sender.Name, 1), readMails) {
		known = append(known, mail.Recipients...)
	}
	for _, typed := range known {
		if other, err := domain.ParseAddress("", typed); err == nil && !strings.EqualFold(other.Address, sender.Address) && slices.Equal(nameKey(other.Name), name) {
			return typed
		}
	}
	return ""
}

func isSeparator(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }

// nameKey is the same for "Nair, Priya", "Priya Nair (Finance)" and their look-alikes.
func nameKey(name string) []string {
	name, _, _ = strings.Cut(name, "(")
	return slices.Sorted(slices.Values(strings.FieldsFunc(string(fold(name).text), isSeparator)))
}

// longestWords are what an account is asked for in place of a value, since each has its own way with punctuation.
func longestWords(value string, count int) string {
	words := strings.FieldsFunc(strings.ToLower(value), isSeparator)
	slices.SortStableFunc(words, func(a, b string) int { return len(b) - len(a) })
	return strings.Join(words[:min(len(words), count)], " ")
}

// ownersHabit reports whether the owner's own words hold something in at least this many conversations. It reads their latest mail,
// and with a value to search for, also the mail that has that.
func (t *tracing) ownersHabit(ctx context.Context, value string, conversations int, holds func(words string) bool) bool {
	if letter := t.Action.Letter; letter != nil && holds(letter.Signature) {
		return true
	}
	threads := map[string]bool{}
	for _, query := range slices.Compact([]string{"", longestWords(value, 3)}) {
		mails := t.searchSent(ctx, query, map[bool]int{true: recentMails, false: readMails}[query == ""])
		for _, mail := range mails[:min(len(mails), readMails)] {
			words := lookUp(ctx, t, t.sent.words, mail.ID, func(ctx context.Context, sent domain.SentMail) (string, error) { return sent.OwnWords(ctx, mail.ID) })
			if holds(words) {
				if threads[mail.ThreadID] = true; len(threads) >= conversations {
					return true
				}
			}
		}
	}
	return false
}
