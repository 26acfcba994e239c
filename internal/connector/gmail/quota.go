package gmail

import (
	"context"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/countersign/countersign/internal/format/email"
)

// Gmail allows a user 6,000 units a minute. Actions are counted and never held back. Reading stops at readingStopsAt units of
// both together, which leaves room for a dozen sends. So that a mail merge cannot stop all reading, it may always use leastReading.
const (
	// readingStopsAt is the units of Gmail's quota in a minute at which a worker stops reading, which leaves room for sends.
	readingStopsAt = 4800
	// leastReading is the units a minute that reading can still use during a mail merge.
	leastReading = 1200
	// quotaWindow has a second to spare, since a request reaches Gmail after it is counted here.
	quotaWindow = time.Minute + time.Second
	// maxQuotaWait is as long as a call blocks. A longer wait is the caller's to schedule.
	maxQuotaWait = 5 * time.Second
)

// The prices that a search plans with.
const (
	// getUnits is the units that are counted for one row of a Gmail search.
	getUnits = 20
	// threadUnits is the units that are counted for the headers of one conversation.
	threadUnits = 40
)

// unitsOf returns a request's price, from Google's page of usage limits as it stood on 16 October 2026.
func unitsOf(request *http.Request) int {
	_, path, _ := strings.Cut(request.URL.Path, "/users/"+me+"/")
	collection, item, _ := strings.Cut(path, "/")
	format, reads := request.URL.Query().Get("format"), request.Method == http.MethodGet
	switch {
	case !reads && item == "send":
		return 100
	case !reads && collection == "drafts":
		return 10
	case collection == "profile", collection == "labels", collection == "settings":
		return 1
	case collection == "history":
		return 2
	case !reads, item == "": // These are a change of labels, and a list.
		return 5
	}
	units := getUnits
	if collection == "threads" {
		units = threadUnits
	}
	if format != "metadata" && format != "minimal" {
		units *= 3
	}
	return units
}

// metered is a transport that books each request, so that no call can go uncounted.
type metered struct {
	quota *quota
	next  http.RoundTripper
}

// RoundTrip returns a *domain.Error for a read that the quota holds back.
func (m metered) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	if err := m.quota.take(ctx, unitsOf(request), request.Method == http.MethodGet && !email.IsForAction(ctx)); err != nil {
		return nil, err
	}
	return m.next.RoundTrip(request)
}

// quota counts what an account has used in the last minute. It is safe for concurrent use.
// A token bucket would not do: to be safe in every minute, it could spend only a part of the allowance at once.
type quota struct {
	mutex sync.Mutex
	// charges are oldest first.
	charges []charge
	used    usage
}

type charge struct {
	at time.Time
	usage
}

// usage is a number of units, and how many of them were for reading.
type usage struct{ all, reading int }

func (u usage) minus(other usage) usage { return usage{u.all - other.all, u.reading - other.reading} }

func (u usage) leftForReading() int { return max(readingStopsAt-u.all, leastReading-u.reading, 0) }

// left returns how many units reading may use now.
func (q *quota) left() int {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	q.expire()
	return q.used.leftForReading()
}

func (q *quota) expire() {
	for len(q.charges) > 0 && time.Since(q.charges[0].at) >= quotaWindow {
		q.used, q.charges = q.used.minus(q.charges[0].usage), q.charges[1:]
	}
}

// take books units. For reading it first waits until there is room, or returns CodeRateLimited with the time to come back.
func (q *quota) take(ctx context.Context, units int, reading bool) error {
	for giveUpAt := time.Now().Add(maxQuotaWait); ; {
		roomAt := q.book(units, reading)
		if roomAt.IsZero() {
			return nil
		}
		if roomAt.After(giveUpAt) {
			return rateLimited(roomAt, "reading is held back to leave Gmail quota for sending")
		}
		select {
		case <-time.After(time.Until(roomAt)):
		case <-ctx.Done():
			return unavailable("waiting for Gmail quota: %s", whyNoReply(ctx.Err()))
		}
	}
}

// book returns zero if it has booked the units, and otherwise the time at which there will be room for them.
func (q *quota) book(units int, reading bool) (roomAt time.Time) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	q.expire()
	added := usage{all: units}
	if reading {
		added.reading = units
		for i, later := 0, q.used; later.leftForReading() < units; i++ {
			roomAt, later = q.charges[i].at.Add(quotaWindow), later.minus(q.charges[i].usage)
		}
	}
	if roomAt.IsZero() {
		q.charges, q.used = append(q.charges, charge{time.Now(), added}), usage{q.used.all + added.all, q.used.reading + added.reading}
	}
	return roomAt
}
