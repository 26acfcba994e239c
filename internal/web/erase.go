package web

import (
	"net/http"
	"time"

	"github.com/countersign/countersign/domain"
)

// erasable is a run or a Work Item, as the page that erases it needs it.
type erasable struct {
	title, path, section string
	erase                func(domain.EraseRequest) (domain.Erasure, error)
}

func (a *app) erasableRun(r *request) (erasable, error) {
	run, err := a.control.Run(r.Context(), r.caller, pathID[domain.RunID](r))
	if err != nil {
		return erasable{}, err
	}
	return erasable{run.Title, runPath(run.ID), "Runs", func(request domain.EraseRequest) (domain.Erasure, error) {
		return a.control.EraseRun(r.Context(), r.caller, run.ID, request)
	}}, nil
}

func (a *app) erasableWorkItem(r *request) (erasable, error) {
	item, err := a.control.WorkItem(r.Context(), r.caller, pathID[domain.WorkItemID](r), 0)
	if err != nil {
		return erasable{}, err
	}
	return erasable{item.Title, workItemPath(item.ID), "Work Items", func(request domain.EraseRequest) (domain.Erasure, error) {
		return a.control.EraseWorkItem(r.Context(), r.caller, item.ID, request)
	}}, nil
}

// erasePage shows what an erasure would remove and what it would leave. Only a POST erases, and the page then shows what was
// done.
func (a *app) erasePage(find func(*request) (erasable, error)) handler {
	return func(r *request) error {
		subject, err := find(r)
		if err != nil {
			return err
		}
		erasure, err := subject.erase(domain.EraseRequest{Preview: r.Method != http.MethodPost, Lasting: r.PostForm.Has("lasting")})
		if err != nil {
			return r.refused(err, func(r *request) error { return r.render(cannotEraseView(r, subject)) })
		}
		if !erasure.Preview {
			subject.title = domain.ErasedTitle
		}
		return r.render(eraseView(r, subject, erasure))
	}
}

func erasedWords(at time.Time, by *domain.Actor) string {
	if by == nil {
		return ago(at) + ", when retention ended"
	}
	return ago(at) + ", at the request of " + visible(by.Name)
}
