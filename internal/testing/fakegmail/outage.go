package fakegmail

import (
	"io"
	"net/http"
	"slices"
	"strings"
)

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
