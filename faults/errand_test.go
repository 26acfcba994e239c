//go:build unix

package faults

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/countersign/countersign/client"
	"github.com/countersign/countersign/domain"
)

// errand is one run, with the mails that it will propose.
type errand struct {
	name    string
	driver  domain.Driver
	letters []letter

	begun bool
	id    domain.RunID
	// retries counts the times that failures paused the run, and the owner let it try again.
	retries int
	// took leaves out the time of long outages.
	took time.Duration
	// trouble is why the run did not end as planned.
	trouble error
}

// run starts the run and plays its owner until it has ended, or has used up the patience. No run can move during a long outage,
// and several in a row outlast the patience, so their time does not count.
func (e *errand) run(ctx context.Context, s *site) error {
	ctx, stop := context.WithCancel(ctx)
	var clock sync.WaitGroup
	defer clock.Wait()
	defer stop()
	clock.Go(func() {
		defer stop()
		for e.took < patience {
			select {
			case <-ctx.Done():
				return
			case <-time.After(time.Second):
			}
			if s.away.Load() == 0 {
				e.took += time.Second
			}
		}
	})
	return e.play(ctx, s.api)
}

func (e *errand) play(ctx context.Context, api *client.Client) error {
	item, err := persist(ctx, func() (domain.WorkItem, error) {
		return api.Once(e.name+" item").CreateWorkItem(ctx, domain.WorkItemRequest{Title: e.name, Instructions: "Send the mails of " + e.name + "."})
	})
	if err != nil {
		return err
	}
	run, err := persist(ctx, func() (domain.Run, error) {
		return api.Once(e.name).StartRun(ctx, domain.RunRequest{WorkItemID: item.ID, Driver: e.driver, Tools: []domain.ToolName{domain.ToolMailSend}})
	})
	e.id = run.ID
	for i := 0; err == nil && e.driver == domain.DriverExternal && i < len(e.letters); i++ {
		err = e.submit(ctx, api, e.letters[i])
	}
	if err != nil {
		return err
	}
	return (&owner{errand: e, api: api, proposals: map[domain.ProposalID]*proposal{}}).follow(ctx)
}

func (e *errand) submit(ctx context.Context, api *client.Client, letter letter) error {
	arguments, err := json.Marshal(letter.Mail)
	if err != nil {
		return err
	}
	request := domain.CallRequest{Tool: domain.ToolMailSend, Arguments: arguments}
	if letter.fate == expired {
		request.ExpiresIn = domain.Duration(2 * time.Second)
	}
	_, err = persist(ctx, func() (domain.Call, error) { return api.Once(letter.Subject).SubmitCall(ctx, e.id, request) })
	if client.CodeOf(err) == domain.CodeWrongState {
		e.retries++
		if _, err = persist(ctx, func() (domain.Run, error) { return api.RetryRun(ctx, e.id) }); unlessTooLate(err) == nil {
			return e.submit(ctx, api, letter)
		}
	}
	return err
}

// persist repeats a request until it is answered or refused.
func persist[Reply any](ctx context.Context, request func() (Reply, error)) (Reply, error) {
	for {
		reply, err := request()
		if problem, answered := errors.AsType[*domain.Problem](err); err == nil || answered && problem.Status < http.StatusInternalServerError {
			return reply, err
		}
		select {
		case <-time.After(250 * time.Millisecond):
		case <-ctx.Done():
			return reply, fmt.Errorf("no answer: %w", err)
		}
	}
}

// unlessTooLate passes over the refusal of a command that was repeated, or that the run has moved past.
func unlessTooLate(err error) error {
	if client.CodeOf(err) == domain.CodeWrongState {
		return nil
	}
	return err
}
