package gmail

import (
	"cmp"
	"context"
	"fmt"
	"html"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	api "google.golang.org/api/gmail/v1"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/format/email"
)

const (
	// summaryWorkers stays well under Gmail's limit on one user's concurrent requests.
	summaryWorkers = 5
	// usualPage is the most matches of a Gmail search that names no limit.
	usualPage = 25
	// searchShare is the part of the remaining quota that one page may take: a quarter.
	searchShare = 4
)

var unfold = strings.NewReplacer("\r", "", "\n", " ", "\x00", "")

// Search implements email.Account. Empty text or "*" lists the inbox; Gmail interprets the rest.
// A page is cut short where the quota calls for it, whatever its limit.
func (a *Account) Search(ctx context.Context, query email.Query) (email.Results, error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	wanted := filterOf(query)
	listed, cursor, err := a.affordablePage(ctx, wanted, query)
	if err != nil || len(listed) == 0 {
		return email.Results{}, err
	}
	var names labelNames
	if query.Labels {
		if names, err = a.labelNames(ctx); err != nil {
			return email.Results{}, err
		}
	}
	results, err := a.summarize(ctx, listed, names)
	if err == nil {
		err = a.markAttachments(ctx, wanted, results.Messages)
	}
	if err != nil {
		return email.Results{}, err
	}
	results.NextCursor = cursor
	return results, nil
}

// filter chooses the messages of a list. Either field may be empty.
type filter struct{ label, text string }

func filterOf(query email.Query) filter {
	wanted := filter{text: datesToSeconds(strings.TrimSpace(query.Text), cmp.Or(query.Zone, time.UTC))}
	if wanted.text == "" || wanted.text == "*" {
		wanted = filter{label: labelInbox}
	}
	if !query.Since.IsZero() {
		wanted = wanted.and(after(query.Since))
	}
	return wanted
}

// and puts a term first, where an open quote or bracket cannot take it in. Gmail binds OR tighter than the space.
func (f filter) and(term string) filter {
	return filter{f.label, strings.TrimSpace(term + " " + f.text)}
}

// after is the term for the mail that Gmail received at a time or later.
func after(moment time.Time) string { return fmt.Sprintf("after:%d", max(moment.Unix(), 1)) }

// affordablePage lists as many matches as a share of the remaining quota can describe, with their threads.
// So each search leaves most of what it found for the next, and pages shrink long before anything has to wait.
func (a *Account) affordablePage(ctx context.Context, wanted filter, query email.Query) ([]*api.Message, string, error) {
	query.Limit = cmp.Or(query.Limit, usualPage)
	const dearestRow = getUnits + threadUnits
	budget := max(a.quota.left()/searchShare, 2*dearestRow)
	listed, cursor, err := a.list(ctx, wanted, query.Cursor, query.PageSize())
	if err != nil || len(listed)*dearestRow <= budget {
		return listed, cursor, err
	}
	sent, _, err := a.listOnce(ctx, filter{label: labelSent}, "", largestPage)
	if err != nil {
		return nil, "", err
	}
	unpaid := threadIDs(sent)
	for i, message := range listed {
		if query.Labels || !a.summaries.Contains(message.Id) {
			budget -= getUnits
		}
		if unpaid[message.ThreadId] {
			budget, unpaid[message.ThreadId] = budget-threadUnits, false
		}
		if budget < 0 { // Only Gmail can make the cursor of a shorter page.
			return a.list(ctx, wanted, query.Cursor, i)
		}
	}
	return listed, cursor, nil
}

// list fills a page from as many of Gmail's as it takes, since those may be short or empty. A listed message has only its ids.
func (a *Account) list(ctx context.Context, wanted filter, cursor string, size int) (listed []*api.Message, next string, err error) {
	for {
		page, next, err := a.listOnce(ctx, wanted, cursor, size-len(listed))
		if listed, cursor = append(listed, page...), next; err != nil || next == "" || len(listed) >= size {
			return listed, next, err
		}
	}
}

func (a *Account) listOnce(ctx context.Context, wanted filter, cursor string, size int) (listed []*api.Message, next string, err error) {
	page, err := fetch(ctx, a, func(users *api.UsersService) (*api.ListMessagesResponse, error) {
		call := users.Messages.List(me).MaxResults(int64(size))
		if wanted.label != "" {
			call.LabelIds(wanted.label)
		}
		if wanted.text != "" {
			call.Q(wanted.text)
		}
		if cursor != "" {
			call.PageToken(cursor)
		}
		return call.Context(ctx).Do()
	})
	if err != nil {
		return nil, "", err
	}
	return page.Messages, page.NextPageToken, nil
}

// markAttachments asks Gmail which of a page's matches have files, since metadata does not say. One list costs less than one message.
func (a *Account) markAttachments(ctx context.Context, wanted filter, matches []email.Summary) error {
	if len(matches) == 0 {
		return nil
	}
	byArrival := func(x, y email.Summary) int { return x.Arrived.Compare(y.Arrived) }
	first, last := slices.MinFunc(matches, byArrival).Arrived, slices.MaxFunc(matches, byArrival).Arrived
	wanted = wanted.and(fmt.Sprintf("has:attachment %s before:%d", after(first.Add(-time.Second)), last.Unix()+1))
	withFiles, _, err := a.list(ctx, wanted, "", largestPage)
	for i, match := range matches {
		matches[i].HasAttachments = slices.ContainsFunc(withFiles, func(m *api.Message) bool { return m.Id == match.ID })
	}
	return err
}

// dayTerm matches a date after an operator, and a quoted phrase so as to pass over it.
var dayTerm = regexp.MustCompile(`(?i)\b(after|before|newer|older): ?"?(\d+[/-]\d+[/-]\d+)"?|"[^"]*"`)

// datesToSeconds rewrites a query's dates, which Gmail would take for midnight in California.
func datesToSeconds(text string, zone *time.Location) string {
	return dayTerm.ReplaceAllStringFunc(text, func(term string) string {
		parts := dayTerm.FindStringSubmatch(term)
		if day, ok := email.ParseDay(parts[2], zone); ok {
			return fmt.Sprintf("%s:%d", parts[1], day.Unix())
		}
		return term
	})
}

// summarize fails only for what affects the whole account. A message that has vanished is left out.
func (a *Account) summarize(ctx context.Context, listed []*api.Message, names labelNames) (email.Results, error) {
	summaries, problems := make([]email.Summary, len(listed)), make([]error, len(listed))
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(summaryWorkers)
	for i, message := range listed {
		group.Go(func() error {
			summaries[i], problems[i] = a.summary(groupCtx, message.Id, names)
			if code := domain.CodeOf(problems[i]); code == domain.CodeRateLimited || code == domain.CodeConnectionNeeded || ctx.Err() != nil {
				return problems[i]
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return email.Results{}, err
	}

	var results email.Results
	var outage error
	for i, problem := range problems {
		switch domain.CodeOf(problem) {
		case "":
			results.Messages = append(results.Messages, summaries[i])
		case domain.CodeNotFound:
		case domain.CodeUnavailable, domain.CodeBadReply:
			if outage == nil {
				outage = problem
			}
			fallthrough
		default:
			results.Unreadable = append(results.Unreadable, email.Unreadable{ID: listed[i].Id, Reason: problem.Error()})
		}
	}
	if len(results.Messages) == 0 && outage != nil {
		return email.Results{}, outage
	}
	return results, nil
}

// summary adds the message's labels if it is given their names. Labels change, so it then fetches the message again.
func (a *Account) summary(ctx context.Context, id string, names labelNames) (email.Summary, error) {
	if summary, known := a.summaries.Get(id); known && names == nil {
		return summary, nil
	}
	stored, err := a.metadata(ctx, id)
	if err != nil {
		return email.Summary{}, err
	}
	summary, err := summaryOf(stored)
	if err == nil {
		a.summaries.Add(id, summary)
	}
	if names != nil {
		summary.Labels = names.of(stored.LabelIds)
	}
	return summary, err
}

// summaryOf parses the metadata as a mail with the snippet for its body, so that it reads as Read's does.
func summaryOf(stored *api.Message) (email.Summary, error) {
	var raw strings.Builder
	for _, name := range email.SummaryHeaders {
		raw.WriteString(name + ": " + unfold.Replace(header(stored, name)) + "\r\n")
	}
	raw.WriteString("\r\n" + html.UnescapeString(stored.Snippet))
	message, err := parse([]byte(raw.String()), stored)
	return message.Summary, err
}
