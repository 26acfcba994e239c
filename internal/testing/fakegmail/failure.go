package fakegmail

import (
	"cmp"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"
)

// Failure is an error reply in Google's format.
type Failure struct {
	Status int
	// Reason is Google's name for the error, such as "domainPolicy".
	Reason string
	// Message defaults to the status's text.
	Message string
	// RetryAfter, if set, is sent as that header.
	RetryAfter string
}

// RateLimit is a 429 that gives the time only in its message, as Gmail often does.
func RateLimit(until time.Time) Failure {
	return Failure{
		Status:  http.StatusTooManyRequests,
		Reason:  "rateLimitExceeded",
		Message: "User-rate limit exceeded.  Retry after " + until.UTC().Format("2006-01-02T15:04:05.000Z") + " (Mail sending)",
	}
}

func invalidArgument(message string) *Failure {
	return &Failure{Status: http.StatusBadRequest, Reason: "invalidArgument", Message: message}
}

func notFound() *Failure {
	return &Failure{Status: http.StatusNotFound, Reason: "notFound", Message: "Requested entity was not found."}
}

func (f Failure) write(w http.ResponseWriter) {
	type item struct {
		Reason  string `json:"reason"`
		Message string `json:"message"`
	}
	type body struct {
		Code    int    `json:"code"`
		Message string `json:"message"`
		Errors  []item `json:"errors"`
	}
	if f.RetryAfter != "" {
		w.Header().Set("Retry-After", f.RetryAfter)
	}
	message := cmp.Or(f.Message, http.StatusText(f.Status))
	writeJSON(w, f.Status, map[string]body{"error": {f.Status, message, []item{{f.Reason, message}}}})
}

// Part is a part of Google that can be down by itself.
type Part string

// Sends are messages.send, Tokens is the OAuth token endpoint, and Reads is the rest of the API.
const (
	Reads  Part = "reads"
	Sends  Part = "sends"
	Tokens Part = "tokens"
)

// Outage makes these parts answer 503 and do nothing, and the rest work. With no parts it ends an outage.
func (s *Server) Outage(parts ...Part) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.down = parts
}

func (s *Server) meetsOutage(r *http.Request) bool {
	part := Reads
	if strings.HasSuffix(r.URL.Path, "/messages/send") {
		part = Sends
	} else if !strings.Contains(r.URL.Path, "/gmail/v1/") {
		part = Tokens
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Contains(s.down, part) {
		return false
	}
	if part == Sends {
		_, _ = io.Copy(io.Discard, r.Body) // The client may have gone.
		s.script.sendPosts++
	}
	return true
}
