package web

import (
	"strconv"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/control"
)

// refreshHeader marks what live.js fetches by itself.
const refreshHeader = "Countersign-Refresh"

func (r *request) lane() domain.Lane {
	switch verb := r.PathValue("control"); {
	case verb == "pause", verb == "cancel", r.Pattern == "POST /settings/tokens/{id}/revoke", r.Pattern == "POST /grants/{id}/revoke", r.Pattern == "POST /logout":
		return domain.LaneStop
	case r.Pattern == "GET /live", r.Header.Get(refreshHeader) != "":
		return domain.LaneBackground
	default:
		return domain.LaneOrdinary
	}
}

func (r *request) sayWhenToRetry() {
	if seconds := control.RetryAfter(r.problem); seconds > 0 {
		r.w.Header().Set("Retry-After", strconv.Itoa(seconds))
	}
}
