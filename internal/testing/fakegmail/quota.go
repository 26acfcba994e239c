package fakegmail

import (
	"net/http"
	"strings"
	"time"
)

// UnitsPerMinute is one user's quota. It and the prices are from Google's page of usage limits, as of 16 October 2026.
const UnitsPerMinute = 6000

// prices has the units of each route, and of the formats that give a body where those cost more. Full is the default format.
var prices = map[string]struct{ plain, withBody int }{
	"GET /profile": {plain: 1}, "GET /labels": {plain: 1}, "GET /settings/sendAs": {plain: 1}, "GET /history": {plain: 2},
	"GET /messages": {plain: 5}, "GET /messages/{id}": {20, 60}, "GET /threads/{id}": {40, 120},
	"POST /messages/send": {plain: 100}, "POST /messages/{id}/modify": {plain: 5},
	"GET /drafts": {plain: 5}, "GET /drafts/{id}": {20, 60}, "POST /drafts": {plain: 10}, "DELETE /drafts/{id}": {plain: 10},
}

var overQuota = Failure{Status: http.StatusForbidden, Reason: "rateLimitExceeded",
	Message: "Quota exceeded for quota metric 'Queries' and limit 'Queries per minute per user' of service 'gmail.googleapis.com'."}

type quotaState struct {
	enforced bool
	total    int
	// charges are those of the last minute, oldest first.
	charges []charge
}

type charge struct {
	at    time.Time
	units int
}

// EnforceQuota refuses, from now on, a request that would take a minute past its quota. Lists then fill their pages, as Gmail's
// nearly always do, so that they cost what they would there. Without it a test can send in a second what would take Gmail an hour.
func (s *Server) EnforceQuota() {
	s.FillPages()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.quota.enforced = true
}

// Units returns what all requests have cost so far.
func (s *Server) Units() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.quota.total
}

// charge books a request by the pattern of its route, and reports whether the quota has room for it.
func (s *Server) charge(route, format string) bool {
	method, _, _ := strings.Cut(route, " ")
	_, path, isAPI := strings.Cut(route, "/users/me")
	price, priced := prices[method+" "+path]
	if isAPI && !priced {
		s.t.Errorf("fakegmail: %s has no price", route)
	}
	units := price.plain
	if format != "metadata" && format != "minimal" {
		units = max(units, price.withBody)
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	q := &s.quota
	for len(q.charges) > 0 && time.Since(q.charges[0].at) >= time.Minute {
		q.charges = q.charges[1:]
	}
	used := units
	for _, earlier := range q.charges {
		used += earlier.units
	}
	if q.enforced && isAPI && used > UnitsPerMinute {
		return false
	}
	q.charges, q.total = append(q.charges, charge{time.Now(), units}), q.total+units
	return true
}
