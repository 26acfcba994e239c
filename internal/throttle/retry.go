package throttle

import (
	"net/http"
	"time"
)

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
