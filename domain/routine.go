package domain

import (
	"fmt"
	"time"
)

// RoutineID names a routine, and the Temporal workflow that keeps its timer.
type RoutineID string

// RoutineStatus is where a routine stands. Only an active one starts runs.
type RoutineStatus string

// A paused routine and one that a restore has suspended can be resumed. The last three are final.
const (
	RoutineActive    RoutineStatus = "active"
	RoutinePaused    RoutineStatus = "paused"
	RoutineSuspended RoutineStatus = "suspended"
	RoutineRevoked   RoutineStatus = "revoked"
	RoutineExpired   RoutineStatus = "expired"
	RoutineEnded     RoutineStatus = "ended"
)

// Over reports whether the status is final.
func (s RoutineStatus) Over() bool {
	return s != RoutineActive && s != RoutinePaused && s != RoutineSuspended
}

// Why a routine is paused, beside PauseOwner and PauseRestored, and why one has ended.
const (
	// RoutineFailing means that it is paused since its last runs failed, ran out of budget or time, or are stuck on a failed step, a lapsed
	// connection or a long delay.
	RoutineFailing Reason = "failing"
	// RoutineUnread means that it is paused since its runs have drafts or questions that wait or ran out, and nobody has decided or answered
	// anything since.
	RoutineUnread Reason = "unread"
	// RoutineRevised means that it is paused since its task was revised, and its owner must sign the new words with their passkey.
	RoutineRevised Reason = "revised"
	// RoutineCannotStart means that it is paused since its run was refused, as when no model fits.
	RoutineCannotStart Reason = "cannot_start"
	// RoutineErased means that it has ended since its Work Item was erased.
	RoutineErased Reason = "erased"
	// RoutineOwnerRemoved means that it has ended since its owner was removed, or became an approver or a viewer.
	RoutineOwnerRemoved Reason = "owner_removed"
)

// A routine pauses once this many runs in a row have failed, or this many have left drafts or questions that nobody dealt with.
const (
	// FailuresToPause is how many of a routine's runs in a row must fail for it to pause.
	FailuresToPause = 3
	// UnreadToPause is how many of a routine's runs must go unread for it to pause.
	UnreadToPause = 5
)

// DefaultRoutineLife is the life that the pages and the commands suggest for a routine.
const DefaultRoutineLife = Duration(90 * Day)

// Routine is an owner's standing request to run one revision of a Work Item on a schedule. Every setting of its runs is fixed
// when it is made, so a tool or a profile's version that comes later does not widen it. It approves nothing.
type Routine struct {
	ID         RoutineID   `json:"id"`
	Owner      Owner       `json:"owner"`
	WorkItemID WorkItemID  `json:"work_item_id"`
	Revision   int         `json:"revision" doc:"The revision that its runs get."`
	Title      string      `json:"title" doc:"That revision's."`
	Schedule   string      `json:"schedule" doc:"A cron line of five fields."`
	TimeZone   string      `json:"time_zone" doc:"Empty for the server's."`
	When       string      `json:"when" doc:"The schedule in words, such as: weekdays at 7:30."`
	NextAt     time.Time   `json:"next_at,omitzero" doc:"Absent unless it is active and has a time left before its end."`
	NextTimes  []time.Time `json:"next_times" nullable:"false" doc:"next_at and the few times after it."`
	LastDueAt  time.Time   `json:"last_due_at,omitzero" doc:"The due time of its latest run."`
	ExpiresAt  time.Time   `json:"expires_at"`
	Runs       int         `json:"runs" doc:"How many runs it has started."`

	Driver        Driver         `json:"driver" enum:"agent,external"`
	Profile       ProfileVersion `json:"profile,omitzero"`
	CorrelationID string         `json:"correlation_id,omitempty" doc:"That of its runs. Default: the routine's id."`
	Defaults

	Status    RoutineStatus `json:"status" enum:"active,paused,suspended,revoked,expired,ended"`
	Reason    Reason        `json:"reason,omitempty" doc:"Why it is paused: owner, failing, unread, revised or cannot_start. If suspended: restored. If ended: erased or owner_removed."`
	Error     *Error        `json:"error,omitempty" doc:"With cannot_start, why its run was refused."`
	CreatedBy Actor         `json:"created_by"`
	CreatedAt time.Time     `json:"created_at"`
	// StatusAt is also where the count of failed and unread runs begins, so that a resumed routine starts afresh.
	StatusAt time.Time `json:"status_at" doc:"When it took its status."`
}

// RoutineRequest makes a routine. A setting that it leaves out comes from its profile, and then from the defaults.
type RoutineRequest struct {
	WorkItemID     WorkItemID `json:"work_item_id"`
	Revision       int        `json:"revision,omitempty" minimum:"1" doc:"Must be the newest, which is the default."`
	Schedule       string     `json:"schedule" doc:"A cron line of five fields: minute, hour, day, month and weekday." example:"30 7 * * 1-5"`
	TimeZone       string     `json:"time_zone,omitempty" doc:"Such as Europe/Paris. Default: the owner's."`
	ExpiresIn      Duration   `json:"expires_in,omitempty" doc:"How long it lasts. Give this or until."`
	Until          time.Time  `json:"until,omitzero" doc:"When it ends, at most 366 days from now."`
	Replaces       RoutineID  `json:"replaces,omitempty" doc:"A routine of the same Work Item, which is revoked as this one is made."`
	Driver         Driver     `json:"driver,omitempty" enum:"agent,external" doc:"Default: agent."`
	Profile        string     `json:"profile,omitempty"`
	ProfileVersion int        `json:"profile_version,omitempty" minimum:"1" doc:"One that has been admitted. Default: the current one."`
	CorrelationID  string     `json:"correlation_id,omitempty" doc:"That of its runs. Default: the routine's id."`
	Defaults
}

// ResumeRoutineRequest lets a routine go on, with the newest revision of its Work Item.
type ResumeRoutineRequest struct {
	Revision int `json:"revision,omitempty" minimum:"1" doc:"The revision that the owner has read. If there is a newer one, the request is refused."`
}

// RoutineFilter narrows a list of routines.
type RoutineFilter struct {
	Status     RoutineStatus `query:"status" enum:"active,paused,suspended,revoked,expired,ended"`
	WorkItemID WorkItemID    `query:"work_item_id"`
}

// Occurrence names the routine that started a run, and the time for which it did.
type Occurrence struct {
	ID    RoutineID `json:"id"`
	When  string    `json:"when" doc:"Its schedule in words."`
	DueAt time.Time `json:"due_at" doc:"If several times were missed, the first of them."`
}

// Zone returns the zone whose clocks the routine follows.
func (r Routine) Zone() *time.Location { return Person{TimeZone: r.TimeZone}.Zone() }

// NeedsOwner reports whether the routine has stopped without being asked to, and so waits in the inbox.
func (r Routine) NeedsOwner() bool {
	return !r.Status.Over() && r.Status != RoutineActive && r.Reason != PauseOwner
}

// Stop gives the routine a status in which it starts no runs. One that is over stays as it is.
func (r *Routine) Stop(status RoutineStatus, reason Reason, now time.Time) {
	if !r.Status.Over() && (r.Status != status || r.Reason != reason) {
		r.Status, r.Reason, r.StatusAt, r.Error, r.NextAt = status, reason, now, nil, time.Time{}
	}
}

// RequireOpen refuses a routine that is over.
func (r Routine) RequireOpen(now time.Time) error {
	if r.Status.Over() || !now.Before(r.ExpiresAt) {
		return Errorf(CodeWrongState, "the routine has ended; make a new one")
	}
	return nil
}

// WakeAt is when the routine next changes by itself, or zero if it is over.
func (r Routine) WakeAt() time.Time {
	if r.Status.Over() || !r.NextAt.IsZero() {
		return r.NextAt
	}
	return r.ExpiresAt
}

// Erase ends the routine, and drops the settings that can hold its owner's words.
func (r *Routine) Erase(now time.Time) {
	r.Stop(RoutineEnded, RoutineErased, now)
	r.CorrelationID, r.Conditions = "", Contract{Conditions: r.Conditions}.redacted().Conditions
}

// Audited returns the entry for something that happened to the routine. Its title is left out, since that can be erased.
func (r Routine) Audited(by Actor, what ChangeType) Change {
	detail := fmt.Sprintf("%s (%s), revision %d of %s, %s a run, until %s", r.When, r.ZoneName(), r.Revision, r.WorkItemID, r.Budget, r.ExpiresAt.Format(time.RFC3339))
	if r.Reason != "" {
		detail += "; reason: " + string(r.Reason)
	}
	return Change{Type: what, Actor: by, Subject: string(r.ID), OwnerID: r.Owner.PersonID, Detail: detail}
}

// ZoneName names the routine's zone for a person.
func (r Routine) ZoneName() string {
	if r.TimeZone == "" {
		return "the server's time zone"
	}
	return r.TimeZone
}

// RoutineDue is what a routine's workflow is told. It holds no content.
type RoutineDue struct {
	// Started is the run that was due, if one was.
	Started RunID `json:"started,omitempty"`
	// Wait is the time until the routine must be looked at again. It is zero once the routine is over.
	Wait time.Duration `json:"wait,omitempty"`
}
