//go:build unix

package faults

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
)

// point is a moment in a request to the outside world.
type point string

const (
	// preparing is the last request before a claim: the check of the mailbox, or SMTP's RCPT.
	preparing point = "preparing"
	// posted is a send that the service has yet to take, and taken one that it has yet to answer.
	posted   point = "posted"
	taken    point = "taken"
	thinking point = "thinking"
	// filing is the APPEND of our copy to Sent.
	filing point = "filing"
)

// ending is what the sender of a held request gets.
type ending int

const (
	answer ending = iota
	// reset closes the connection before the answer, and cut halfway through it.
	reset
	cut
	fail   ending = http.StatusServiceUnavailable
	limit  ending = http.StatusTooManyRequests
	refuse ending = http.StatusBadRequest
)

// held is a request that a trap has caught.
type held struct {
	from   *process
	ending ending
	ended  chan ending
}

// release lets the request go on to its ending. Only the first call counts.
func (h held) release() {
	select {
	case h.ended <- h.ending:
	default:
	}
}

// traps holds the one trap that is set, if any.
type traps struct {
	mutex  sync.Mutex
	at     point
	caught chan held
}

func (t *traps) set(at point) <-chan held {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.at, t.caught = at, make(chan held, 1)
	return t.caught
}

func (t *traps) isSet(at point) bool {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return t.at == at
}

// spring holds the request if the trap is set at this point.
func (t *traps) spring(ctx context.Context, at point, from *process) ending {
	t.mutex.Lock()
	if t.at != at {
		t.mutex.Unlock()
		return answer
	}
	request := held{from: from, ended: make(chan ending, 1)}
	t.at = ""
	t.caught <- request
	t.mutex.Unlock()
	ending, _ := await(ctx, request.ended)
	return ending
}

// wire returns an address at which one process reaches a fake. Each has its own, so a trap knows whom it caught.
func (s *site) wire(from *process, service *doors, fake string) string {
	target := must(url.Parse(fake))(s.t)
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: target.Scheme, Host: target.Host})
	// A connection that is reused can be retried, and the harness must never be the one to send twice.
	proxy.Transport = &http.Transport{DisableKeepAlives: true}
	proxy.ErrorHandler = func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) }
	front := &httptest.Server{Listener: service.add(s), Config: &http.Server{ReadHeaderTimeout: patience}}
	front.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return
		}
		// What has been posted arrives even if its sender has died.
		r = r.WithContext(s.t.Context())
		r.Body = io.NopCloser(bytes.NewReader(body))
		reply, end := httptest.NewRecorder(), answer
		at, watched := points[r.URL.Path[strings.LastIndex(r.URL.Path, "/"):]]
		if at == posted {
			s.passing.Add(1)
			defer s.passing.Add(-1)
		}
		if service == &s.mailDoors && s.failing.Load() > 0 {
			end = fail
		} else if watched {
			end = s.traps.spring(r.Context(), at, from)
		}
		if end == answer || end == cut {
			proxy.ServeHTTP(reply, r)
		}
		if at == posted && end == answer {
			end = s.traps.spring(r.Context(), taken, from)
		}
		end.write(w, reply)
	})
	front.Start()
	s.t.Cleanup(front.Close)
	return front.URL + target.Path
}

var points = map[string]point{"/profile": preparing, "/send": posted, "/completions": thinking}

func (e ending) write(w http.ResponseWriter, reply *httptest.ResponseRecorder) {
	switch e {
	case reset:
		panic(http.ErrAbortHandler)
	case cut:
		maps.Copy(w.Header(), reply.Header())
		_, _ = w.Write(reply.Body.Bytes()[:reply.Body.Len()/2])
		_ = http.NewResponseController(w).Flush()
		panic(http.ErrAbortHandler)
	case answer:
		maps.Copy(w.Header(), reply.Header())
		w.WriteHeader(reply.Code)
		_, _ = reply.Body.WriteTo(w)
	default:
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(int(e))
		_, _ = fmt.Fprintf(w, `{"error": {"code": %d, "message": %q}}`, e, http.StatusText(int(e)))
	}
}
