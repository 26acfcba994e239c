package domain

import "time"

// Dates name a period, in the words that a person types.
type Dates struct {
	From string `query:"from" maxLength:"100" doc:"The first day, month or moment, such as 2026-03-01, 1 Mar 2026, 2026-03, yesterday or RFC 3339."`
	To   string `query:"to" maxLength:"100" doc:"The last, all of which is included."`
	Zone string `query:"zone" maxLength:"100" doc:"The time zone of from and to, such as Europe/Paris. Default: UTC."`
}

// Period is a stretch of time. A zero bound is none.
type Period struct {
	From   time.Time `json:"from,omitzero"`
	Before time.Time `json:"before,omitzero" doc:"The first moment that is not included."`
}
