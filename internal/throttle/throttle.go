// Package throttle limits the rate of requests to one process, for each token and for each address that has no token.
// It also reads the Retry-After headers with which other services limit us.
package throttle

import (
	"cmp"
	"net/http"
	"net/netip"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"golang.org/x/time/rate"

	"github.com/countersign/countersign/domain"
)

// StrangerRequestsPerMinute is how many requests a minute one address may make with no valid token. Behind a proxy, all strangers share that.
const StrangerRequestsPerMinute = 300

// maxBuckets is how many tokens' and addresses' allowances a process remembers. The one that has gone unused for longest is dropped, and so is
// full again.
const maxBuckets = 50_000

// Throttle keeps a bucket for each caller, which holds a minute's requests and refills evenly. It is safe for concurrent use.
type Throttle struct {
	// PerMinute is the limit of a token that has no lower one of its own.
	PerMinute int

	mutex   sync.Mutex
	buckets *simplelru.LRU[bucket, *rate.Limiter]
}

// New returns a throttle.
func New(perMinute int) *Throttle {
	buckets, _ := simplelru.NewLRU[bucket, *rate.Limiter](maxBuckets, nil) // It refuses only a size below 1.
	return &Throttle{PerMinute: perMinute, buckets: buckets}
}

// Admit counts a request, or refuses it and says when the next will be admitted. A refused request costs nothing.
func (t *Throttle) Admit(token domain.Token, lane domain.Lane, now time.Time) error {
	return t.admit(bucketOf(token, lane), min(cmp.Or(token.RequestsPerMinute, t.PerMinute), t.PerMinute), now)
}

// AdmitStranger is Admit for a request with no good token, from a host and port. One IPv6 network counts as one address.
func (t *Throttle) AdmitStranger(remote string, now time.Time) error {
	peer, _ := netip.ParseAddrPort(remote) // All that cannot be read share one bucket.
	address := peer.Addr().Unmap()
	network, _ := address.Prefix(min(address.BitLen(), 64))
	return t.admit(bucket{Network: network.String()}, StrangerRequestsPerMinute, now)
}

func (t *Throttle) admit(key bucket, limit int, now time.Time) error {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	bucket, known := t.buckets.Get(key)
	if !known {
		bucket = rate.NewLimiter(rate.Limit(float64(limit)/time.Minute.Seconds()), limit)
		t.buckets.Add(key, bucket)
	}
	if bucket.AllowN(now, 1) {
		return nil
	}
	refusal := domain.Errorf(domain.CodeRateLimited, "too many requests: the limit is %d a minute; nothing was done, so wait and send it again", limit)
	refusal.RetryAt = now.Add(time.Duration((1 - bucket.TokensAt(now)) * float64(time.Minute) / float64(limit)))
	return refusal
}

// maxRetryAfter is the longest Retry-After of a service that is obeyed.
//
// maxRetryAfter keeps a mistaken header from parking a run for good.
const maxRetryAfter = 24 * time.Hour

// RetryAt reads how long another service asks us to wait. It is zero if the headers name no wait.
func RetryAt(header http.Header) time.Time {
	var wait time.Duration
	if milliseconds, err := time.ParseDuration(header.Get("Retry-After-Ms") + "ms"); err == nil {
		wait = milliseconds
	} else if seconds, err := time.ParseDuration(header.Get("Retry-After") + "s"); err == nil {
		wait = seconds
	} else if date, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		wait = time.Until(date)
	}
	if wait <= 0 {
		return time.Time{}
	}
	return time.Now().Add(min(wait, maxRetryAfter)).UTC()
}

// bucket names one allowance of requests.
type bucket struct {
	Person domain.PersonID
	Token  domain.TokenID
	Lane   domain.Lane
	// Network is set, and nothing else, for requests that carry no good token.
	Network string
}

// bucketOf returns the count that a request goes towards. Signing in again gains nothing: sign-ins share
// their root token's, and those made at the identity provider, which have no root, share their person's.
func bucketOf(token domain.Token, lane domain.Lane) bucket {
	switch {
	case token.Role == domain.TokenAgent:
		return bucket{Person: token.Owner.PersonID, Token: token.ID}
	case token.Kind == domain.TokenAPI:
		return bucket{Person: token.Owner.PersonID, Token: token.ID, Lane: lane}
	default:
		return bucket{Person: token.Owner.PersonID, Token: token.RootID, Lane: lane}
	}
}
