package script

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/countersign/countersign/domain"
)

// Runner runs the scripts of one process, a few at a time. A script that waits for calls is parked: its subprocess
// is kept for a moment, in case the outcomes come soon. The zero value is ready, and it is safe for concurrent use.
type Runner struct {
	once    sync.Once
	running *semaphore.Weighted

	mu sync.Mutex
	// parked holds, oldest first, scripts that wait for calls. It only saves running them again.
	parked []*parking
	closed bool

	// timeLimit stands in for maxTime in tests.
	timeLimit time.Duration
}

type parking struct {
	session *session
	expiry  *time.Timer
}

// Advance runs a script as far as its journal goes. An error is a fault of the attempt, never of the script.
func (r *Runner) Advance(ctx context.Context, program Program, journal Journal) (Progress, error) {
	if err := checkSize(program.Source); err != nil {
		return ending{Failure: err.Error()}.progress("")
	}
	r.once.Do(func() { r.running = semaphore.NewWeighted(maxRunning) })
	if err := r.running.Acquire(ctx, 1); err != nil {
		return Progress{}, err
	}
	defer r.running.Release(1)

	if parked := r.unpark(func(s *session) bool { return s.program.ID == program.ID }); parked != nil {
		progress, err := parked.resume(ctx, program, journal)
		r.release(parked, progress)
		if !errors.Is(err, errStale) && !errors.Is(err, errLost) {
			return progress, err
		}
	}
	fresh, err := startSession(ctx, program, r.timeLimit)
	if err != nil {
		return Progress{}, err
	}
	progress, err := fresh.advance(ctx, journal, nil)
	r.release(fresh, progress)
	return progress, err
}

// Close ends the parked subprocesses. One that is running ends with its Advance.
func (r *Runner) Close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closed = true
	for len(r.parked) > 0 {
		r.take(0).process.stop()
	}
}

// release parks a script that waits for calls, and ends any other.
func (r *Runner) release(s *session, progress Progress) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed || len(progress.Calls) == 0 {
		s.process.stop()
		return
	}
	if len(r.parked) == maxParked {
		r.take(0).process.stop()
	}
	r.parked = append(r.parked, &parking{s, time.AfterFunc(parkTime, func() {
		if r.unpark(func(other *session) bool { return other == s }) != nil {
			s.process.stop()
		}
	})})
}

func (r *Runner) unpark(wanted func(*session) bool) *session {
	r.mu.Lock()
	defer r.mu.Unlock()
	if i := slices.IndexFunc(r.parked, func(p *parking) bool { return wanted(p.session) }); i >= 0 {
		return r.take(i)
	}
	return nil
}

func (r *Runner) take(i int) *session {
	taken := r.parked[i]
	taken.expiry.Stop()
	r.parked = slices.Delete(r.parked, i, i+1)
	return taken.session
}

var errStale = errors.New("the parked script does not match its program or journal")

// session is the server's side of a running script.
type session struct {
	program   Program
	process   *process
	output    strings.Builder
	timeLimit time.Duration
	timeSpent time.Duration

	// taken counts the journal's entries that are used, and last is the latest of them.
	taken int
	last  domain.JournalEntry
	// waiting is the part of the present batch that is not in the journal, and outcomes is for the rest.
	waiting  []Call
	outcomes []json.RawMessage
	// later counts the calls of the batch that the subprocess has yet to send.
	later int
}

func startSession(ctx context.Context, program Program, timeLimit time.Duration) (*session, error) {
	process, err := startProcess(ctx)
	return &session{program: program, process: process, timeLimit: cmp.Or(timeLimit, maxTime)}, err
}

// resume goes on from where the script stands, or returns errStale if running from the top would not lead there.
func (s *session) resume(ctx context.Context, program Program, journal Journal) (Progress, error) {
	if program.Source != s.program.Source || !slices.Equal(program.Library, s.program.Library) || !slices.Equal(program.Tools, s.program.Tools) {
		return Progress{}, errStale
	}
	if s.taken == 0 {
		return s.advance(ctx, journal, nil)
	}
	page, err := journal(ctx, s.last.Number)
	if err != nil {
		return Progress{}, err
	}
	if len(page) == 0 || page[0].Fingerprint != s.last.Fingerprint || !bytes.Equal(page[0].Outcome, s.last.Outcome) {
		return Progress{}, errStale
	}
	return s.advance(ctx, journal, page[1:])
}

// advance answers the script's calls from page, and then from the rest of the journal.
func (s *session) advance(ctx context.Context, journal Journal, page []domain.JournalEntry) (Progress, error) {
	for {
		var end *ending
		var err error
		if len(s.waiting) == 0 {
			if end, err = s.compute(ctx); err != nil {
				return Progress{}, err
			}
		}
		if len(page) == 0 {
			if page, err = journal(ctx, s.last.Number+1); err != nil {
				return Progress{}, err
			}
		}
		switch {
		case end != nil && (len(page) == 0 || end.Failure != ""):
			return end.progress(s.output.String())
		case len(page) == 0:
			return Progress{Calls: slices.Clone(s.waiting), Later: s.later}, nil
		case end != nil || page[0].Fingerprint != s.waiting[0].fingerprint():
			return ending{Failure: fmt.Sprintf("the script cannot resume: when run again, it did not repeat its call number %d", s.taken+1)}.progress(s.output.String())
		}
		s.taken++
		s.last, page = page[0], page[1:]
		s.waiting, s.outcomes = s.waiting[1:], append(s.outcomes, s.last.Outcome)
	}
}

// compute lets the script run until it waits for calls or ends. Only this counts against its time.
func (s *session) compute(ctx context.Context) (*ending, error) {
	limited, cancel := context.WithTimeout(ctx, s.timeLimit-s.timeSpent)
	defer cancel()
	defer func(began time.Time) { s.timeSpent += time.Since(began) }(time.Now())

	next := input{Outcomes: s.outcomes}
	if s.taken == 0 {
		next.Program = &s.program
	}
	reply, err := s.process.exchange(limited, next, &s.output)
	s.waiting, s.later, s.outcomes = reply.Calls, reply.Later, nil
	switch {
	case err == nil:
		return reply.End, nil
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case limited.Err() != nil:
		return s.cutOff(fmt.Sprintf("the script computed for more than %s, which is the time limit", s.timeLimit)), nil
	}
	if reason := s.process.limitReached(); reason != "" {
		return s.cutOff(reason), nil
	}
	return nil, err
}

func (s *session) cutOff(reason string) *ending {
	if line := s.process.lastLine; line > 0 {
		reason = fmt.Sprintf("line %d: %s", line, reason)
	}
	return &ending{Failure: reason}
}
