package client

import (
	"net/http"
	"strconv"
	"time"
)

// longestThrottle bounds how long one request waits for its token's rate limit.
const longestThrottle = 5 * time.Minute

// patiently sends a request again whenever the server has refused it for its rate and has said how long to wait.
// Such a request was never read, so that is safe whatever it asks.
func patiently(request *http.Request, send func(*http.Request) (*http.Response, error)) (*http.Response, error) {
	for deadline := time.Now().Add(longestThrottle); ; {
		response, err := send(request)
		if err != nil || response.StatusCode != http.StatusTooManyRequests {
			return response, err
		}
		seconds, unsaid := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 16)
		wait := max(time.Duration(seconds)*time.Second, time.Second)
		if repeatable := request.Body == nil || request.GetBody != nil; unsaid != nil || !repeatable || wait > time.Until(deadline) {
			return response, nil //nolint:nilerr // The refusal is the answer.
		}
		_ = response.Body.Close() // Nothing more is wanted of it.
		if err := sleep(request.Context(), wait); err != nil {
			return nil, err
		}
		if request = request.Clone(request.Context()); request.GetBody != nil {
			if request.Body, err = request.GetBody(); err != nil {
				return nil, err
			}
		}
	}
}
