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
	"time"

	"github.com/countersign/countersign/domain"
)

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
func (s *session) resume(ctx context.Context, program Program, journal Journal) (Leg, error) {
	if program.Source != s.program.Source || !slices.Equal(program.Library, s.program.Library) || !slices.Equal(program.Tools, s.program.Tools) {
		return Leg{}, errStale
	}
	if s.taken == 0 {
		return s.advance(ctx, journal, nil)
	}
	page, err := journal(ctx, s.last.Number)
	if err != nil {
		return Leg{}, err
	}
	if len(page) == 0 || page[0].Fingerprint != s.last.Fingerprint || !bytes.Equal(page[0].Outcome, s.last.Outcome) {
		return Leg{}, errStale
	}
	return s.advance(ctx, journal, page[1:])
}

// advance answers the script's calls from page, and then from the rest of the journal.
func (s *session) advance(ctx context.Context, journal Journal, page []domain.JournalEntry) (Leg, error) {
	for {
		var end *ending
		var err error
		if len(s.waiting) == 0 {
			if end, err = s.compute(ctx); err != nil {
				return Leg{}, err
			}
		}
		if len(page) == 0 {
			if page, err = journal(ctx, s.last.Number+1); err != nil {
				return Leg{}, err
			}
		}
		switch {
		case end != nil && (len(page) == 0 || end.Failure != ""):
			return end.leg(s.output.String())
		case len(page) == 0:
			return Leg{Calls: slices.Clone(s.waiting), Later: s.later}, nil
		case end != nil || page[0].Fingerprint != s.waiting[0].fingerprint():
			return ending{Failure: fmt.Sprintf("the script cannot resume: when run again, it did not repeat its call number %d", s.taken+1)}.leg(s.output.String())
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

	next := order{Outcomes: s.outcomes}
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
