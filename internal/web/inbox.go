package web

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"

	"github.com/countersign/countersign/domain"
)

// readiness says which of the first steps a new user has taken, so that an empty page can suggest the next.
type readiness struct {
	model, runs, sample bool
	connections         []domain.Connection
}

func (a *app) readiness(r *request) (readiness, error) {
	connections, err := allPages(r, a.control.ListConnections)
	if ignoreForbidden(err) != nil {
		return readiness{}, err
	}
	sample := err == nil && r.caller.Person.MaySend && !mailConnection(connections).Mail
	runs, err := a.control.Runs(r.Context(), r.caller, domain.RunFilter{}, domain.PageRequest{Limit: 1})
	return readiness{model: len(a.control.Models()) > 0, runs: len(runs.Items) > 0, sample: sample, connections: connections}, err
}

func (a *app) inboxPage(r *request) error {
	// Ask for one root more than a page holds, to learn whether there is a next page.
	query := domain.InboxQuery{Root: domain.RunID(r.URL.Query().Get("root")), Skip: r.queryNumber("skip"), Roots: pageSize + 1, Each: domain.InboxItemsPerKind}
	if query.Root != "" {
		query.Each = domain.MaxBatch
	}
	groups, inboxErr := a.control.Inbox(r.Context(), r.caller, query)
	ready, readyErr := a.readiness(r)
	scheduled, scheduledErr := a.someScheduled(r, "", 1)
	if err := domain.FirstError(inboxErr, readyErr, scheduledErr); err != nil {
		return err
	}
	return r.render(inboxView(r, groups, query, ready, len(scheduled) > 0))
}

// live streams the number of items in the inbox. Each message also tells the page to reload its live parts, so the page
// needs no record of what it missed while it was disconnected.
func (a *app) live(r *request) error {
	r.w.Header().Set("Content-Type", "text/event-stream")
	r.w.Header().Set("X-Accel-Buffering", "no")
	if r.Method == http.MethodHead {
		return nil
	}
	// However the stream ends, the script connects again.
	_ = a.control.FollowInbox(r.Context(), r.caller, func(count int) error {
		if _, err := fmt.Fprintf(r.w, "data: %d\n\n", count); err != nil {
			return err
		}
		return http.NewResponseController(r.w).Flush()
	})
	return nil
}

const scriptedSample = "With no model, a script does the sample task. It obeys an order that is planted in one mail, so that you can see the checks catch it."

func (a *app) startSample(r *request) (string, error) {
	run, err := a.control.StartSample(r.Context(), r.caller, r.key())
	if err != nil {
		return "", err
	}
	return runPath(run.ID), nil
}

func (a *app) questionPage(r *request) error {
	question, err := a.control.Question(r.Context(), r.caller, pathID[domain.QuestionID](r))
	if err != nil {
		return err
	}
	chain, err := a.control.Chain(r.Context(), r.caller, question.RunID)
	if err != nil {
		return err
	}
	return r.render(questionView(r, *question, chain))
}

func (a *app) answer(r *request) (string, error) {
	request := domain.AnswerRequest{Answer: cmp.Or(r.text("choice"), strings.TrimSpace(r.text("answer")))}
	_, err := a.control.Answer(r.Context(), r.caller, pathID[domain.QuestionID](r), request)
	return ownPath(r.text("next")), err
}
