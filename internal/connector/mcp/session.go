package mcp

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/countersign/countersign/domain"
)

const (
	// sessionIdle is how long a run's session is kept unused, unless one of its actions waits.
	sessionIdle = 30 * time.Minute
	// sessionRecent is how long a session keeps its place after a call, when another run wants it.
	sessionRecent = 30 * time.Second
)

// Trees tells what has become of the runs that have sessions.
type Trees interface {
	// TreeActivity reports whether a root run is open, and whether it or a descendant has an action that has yet to be carried out.
	TreeActivity(ctx context.Context, root domain.RunID) (open, waiting bool, err error)
}

// sessions gives each root run a link of its own, since a server may keep state in one: a page, a filled form, a cookie.
type sessions struct {
	mutex  sync.Mutex
	byRoot map[domain.RunID]*session
}

type session struct {
	// used and busy are guarded by the mutex of sessions.
	used time.Time
	busy int

	mutex sync.Mutex
	link  *link
}

// reachFor is reach over the session of a root run, which it starts if need be.
func (s *Server) reachFor(ctx context.Context, root domain.RunID) listing {
	now := s.reach(ctx)
	if now.err != nil || s.settings.Shared {
		return now
	}
	own, err := s.admit(ctx, root)
	if err != nil {
		return listing{err: err}
	}
	defer s.using(root)()
	own.mutex.Lock()
	defer own.mutex.Unlock()
	// What a session's program writes may be a run's content, so it is not kept for the log.
	now = s.listOver(ctx, own.link, new(tail), func(failed *link) { s.running.Go(failed.close) })
	own.link = now.link
	return now
}

// using keeps a run's session, if it has one, from being stopped until done is called.
func (s *Server) using(root domain.RunID) (done func()) {
	s.sessions.mutex.Lock()
	defer s.sessions.mutex.Unlock()
	own := s.sessions.byRoot[root]
	if own == nil {
		return func() {}
	}
	own.busy++
	return func() {
		s.sessions.mutex.Lock()
		defer s.sessions.mutex.Unlock()
		own.busy, own.used = own.busy-1, time.Now()
	}
}

// admit returns a run's session. If there is no room for a new one, it stops the one that will be missed least.
func (s *Server) admit(ctx context.Context, root domain.RunID) (*session, error) {
	if own := s.place(root); own != nil {
		return own, nil
	}
	for _, dispensable := range []func(idleSession) bool{
		func(idle idleSession) bool { return !idle.open },
		func(idle idleSession) bool { return !idle.waiting && idle.age > sessionRecent },
		func(idle idleSession) bool { return idle.age > sessionRecent },
	} {
		var oldest idleSession
		for _, idle := range s.idleSessions(ctx) {
			if dispensable(idle) && idle.age >= oldest.age {
				oldest = idle
			}
		}
		s.end(oldest)
		if own := s.place(root); own != nil {
			return own, nil
		}
	}
	return nil, s.unavailable("has all its %d sessions in use by other runs", s.settings.SessionLimit())
}

// place returns nil if the run has no session and there is no room.
func (s *Server) place(root domain.RunID) *session {
	s.sessions.mutex.Lock()
	defer s.sessions.mutex.Unlock()
	own := s.sessions.byRoot[root]
	if own == nil && len(s.sessions.byRoot) >= s.settings.SessionLimit() {
		return nil
	}
	if own == nil {
		own = &session{}
		s.sessions.byRoot[root] = own
	}
	own.used = time.Now()
	return own
}

// idleSession is a session with no call under way.
type idleSession struct {
	root          domain.RunID
	used          time.Time
	age           time.Duration
	open, waiting bool
}

func (s *Server) idleSessions(ctx context.Context) (idle []idleSession) {
	s.sessions.mutex.Lock()
	for root, own := range s.sessions.byRoot {
		if own.busy == 0 {
			idle = append(idle, idleSession{root: root, used: own.used, age: time.Since(own.used), open: true, waiting: true})
		}
	}
	s.sessions.mutex.Unlock()
	for i := range idle {
		if open, waiting, err := s.Trees.TreeActivity(ctx, idle[i].root); err == nil { // In doubt it is kept.
			idle[i].open, idle[i].waiting = open, waiting
		}
	}
	return idle
}

// end stops a session, unless it has been used since it was found idle.
func (s *Server) end(idle idleSession) {
	s.sessions.mutex.Lock()
	defer s.sessions.mutex.Unlock()
	if own := s.sessions.byRoot[idle.root]; own != nil && own.busy == 0 && own.used.Equal(idle.used) {
		delete(s.sessions.byRoot, idle.root)
		s.running.Go(own.close)
	}
}

func (own *session) close() {
	own.mutex.Lock()
	defer own.mutex.Unlock()
	if own.link != nil {
		own.link.close()
	}
}

// tidy stops the sessions of runs that have ended or have long been idle, and at the end all of them.
func (s *Server) tidy(ctx context.Context) {
	for ticks := time.Tick(sessionRecent); ctx.Err() == nil; {
		select {
		case <-ticks:
			s.stopIdle(ctx, sessionIdle)
		case <-ctx.Done():
		}
	}
	s.sessions.mutex.Lock()
	defer s.sessions.mutex.Unlock()
	for own := range maps.Values(s.sessions.byRoot) {
		s.running.Go(own.close)
	}
}

func (s *Server) stopIdle(ctx context.Context, longest time.Duration) {
	for _, idle := range s.idleSessions(ctx) {
		if !idle.open || !idle.waiting && idle.age >= longest {
			s.end(idle)
		}
	}
}
