package domain

import (
	"cmp"
	"errors"
	"fmt"
	"time"
)

// Code is the stable, machine-readable name of a failure.
type Code string

// Failures of a caller's request.
const (
	// CodeUnauthenticated means that the token is missing, unknown or revoked, or its person's role changed while the request was open.
	CodeUnauthenticated Code = "unauthenticated"
	// CodeForbidden means that this kind of token, or this person's role, may not do that.
	CodeForbidden Code = "forbidden"
	// CodeNotFound means that the record is absent, or is not the caller's to read.
	CodeNotFound Code = "not_found"
	// CodeInvalid means that the input is wrong. The error names the field.
	CodeInvalid Code = "invalid"
	// CodeTooLarge means that the request, or a part of it, is over a limit.
	CodeTooLarge Code = "too_large"
	// CodeUnknownTool means that the server has no tool of that name for the caller.
	CodeUnknownTool Code = "unknown_tool"
	// CodeNoModel means that no model suits the run. The message has the reason for each.
	CodeNoModel Code = "no_model"
	// CodeWrongState means that the record's present state does not allow it, as with a call on a paused run.
	CodeWrongState Code = "wrong_state"
	// CodeDigestMismatch means that the digest is not that of the proposal's terms.
	CodeDigestMismatch Code = "digest_mismatch"
	// CodeBudgetExhausted means that the run's budget has no room for another step.
	CodeBudgetExhausted Code = "budget_exhausted"
	// CodeKeyReused means that an Idempotency-Key, or a call's key, stands for another request already.
	CodeKeyReused Code = "key_reused"
	// CodeAlreadyClaimed means that somebody has claimed the action, so it can be neither claimed nor withdrawn.
	CodeAlreadyClaimed Code = "already_claimed"
	// CodeVerdictFailed means that an Assurance check failed. No approval or grant can override that.
	CodeVerdictFailed Code = "verdict_failed"
	// CodeRestored means that the action may have been carried out before a restore. Approving it needs despite_restore, and some changes must
	// wait until it has been looked for.
	CodeRestored Code = "restored"
	// CodePasskeyRequired means that the person must sign the request with their passkey. The error has the confirmation to sign.
	CodePasskeyRequired Code = "passkey_required"
)

// Reasons for which a call is denied.
const (
	// CodeToolNotAllowed means that the run, or the parent that delegates, does not have the tool.
	CodeToolNotAllowed Code = "tool_not_allowed"
	// CodeExceedsParent means that a child was to get more than its parent has.
	CodeExceedsParent Code = "exceeds_parent"
	// CodeNotEscalated means that a child's call needs the owner, and the contract says fail_closed or too many are waiting already.
	CodeNotEscalated Code = "not_escalated"
	// CodeRejected means that the owner or an approver said no.
	CodeRejected Code = "rejected"
	// CodeExpired means that the proposal's time ran out before it was claimed.
	CodeExpired Code = "expired"
	// CodeVoid means that the proposal or the question no longer applies, as when its run ended or the rules changed.
	CodeVoid Code = "void"
	// CodeWithdrawn means that the caller took the call back before it was claimed.
	CodeWithdrawn Code = "withdrawn"
)

// Reasons for which a call of delegate fails. Its result says more.
const (
	// CodeChildPartial means that the child ran out of budget or time, or failed after an action.
	CodeChildPartial Code = "child_partial"
	// CodeChildFailed means that a step of the child failed for good before any action.
	CodeChildFailed Code = "child_failed"
	// CodeChildCancelled means that the child was cancelled.
	CodeChildCancelled Code = "child_cancelled"
)

// Failures of the outside world, or of an attempt that talks to it.
const (
	// CodeUnavailable means that a service is down or cannot be reached. Waiting mends it. A change that met an outage of the database may have
	// been made.
	CodeUnavailable Code = "unavailable"
	// CodeBadReply means that a reply could not be used. Another try may work, but waiting does not help, so the tries are few.
	CodeBadReply Code = "bad_reply"
	// CodeDiskFull means that the server has no room to save the change. It lasts until an operator makes room.
	CodeDiskFull Code = "disk_full"
	// CodeRateLimited means that a rate limit or a limit on model use asks for a wait, until retry_at if that is set. A reply with Retry-After is
	// the token's own limit, and nothing was done.
	CodeRateLimited Code = "rate_limited"
	// CodeConnectionNeeded means that an account must be connected, or connected again.
	CodeConnectionNeeded Code = "connection_needed"
	// CodeRefused means that a service gave a permanent no: the same request will never work.
	CodeRefused Code = "refused"
	// CodeWorldChanged means that a proposal no longer describes what would happen.
	CodeWorldChanged Code = "world_changed"
	// CodeUncovered means that the grant or the passkey that approved a proposal no longer stands, so it waits for the owner again.
	CodeUncovered Code = "uncovered"
	// CodeLate means that a scheduled mail has missed its time, so it waits for the owner again.
	CodeLate Code = "late"
	// CodeOutcomeUnknown means that an effect may or may not have happened.
	CodeOutcomeUnknown Code = "outcome_unknown"
	// CodeLeaseLost means that an attempt's worker died or stalled, and a later attempt has replaced it.
	CodeLeaseLost Code = "lease_lost"
	// CodeScriptFailed means that a script had a fault, or reached a limit.
	CodeScriptFailed Code = "script_failed"
	// CodeNotRecorded means that a trial made a call for which its test case has no result.
	CodeNotRecorded Code = "not_recorded"
	// CodeRepeating means that the agent was paused since it keeps failing in the same way.
	CodeRepeating Code = "repeating"
	// CodeInternal is a fault of the server's own, or any other error that carries no code. The server's log has the cause.
	CodeInternal Code = "internal"
)

// Codes lists them all.
var Codes = []Code{
	CodeUnauthenticated, CodeForbidden, CodeNotFound, CodeInvalid, CodeTooLarge, CodeUnknownTool, CodeNoModel, CodeWrongState, CodeDigestMismatch,
	CodeBudgetExhausted, CodeKeyReused, CodeAlreadyClaimed, CodeVerdictFailed, CodeRestored, CodePasskeyRequired, CodeToolNotAllowed, CodeExceedsParent,
	CodeNotEscalated, CodeRejected, CodeExpired, CodeVoid, CodeWithdrawn, CodeChildPartial, CodeChildFailed, CodeChildCancelled, CodeUnavailable, CodeBadReply,
	CodeDiskFull, CodeRateLimited, CodeConnectionNeeded, CodeRefused, CodeWorldChanged, CodeUncovered, CodeLate, CodeOutcomeUnknown, CodeLeaseLost,
	CodeScriptFailed, CodeNotRecorded, CodeRepeating, CodeInternal,
}

// Error is a failure with a stable code and a message that is safe to show.
type Error struct {
	Code    Code      `json:"code"`
	Message string    `json:"message"`
	Field   string    `json:"field,omitempty" doc:"The input at fault, such as arguments.to[0]."`
	RetryAt time.Time `json:"retry_at,omitzero"`

	// Service names in words what is unavailable, such as Gmail.
	Service string `json:"-"`
	// Provider says, with CodeConnectionNeeded, which connection to wait for.
	Provider Provider `json:"-"`

	// Confirmation is, with CodePasskeyRequired, what the person must sign.
	Confirmation *Confirmation `json:"-"`

	// Answered is set on an unknown outcome that the service itself reported. It is no sign of an outage.
	Answered bool `json:"-"`

	outage, interrupted bool
}

func (e *Error) Error() string { return e.Message }

// Errorf returns an Error with the given code.
func Errorf(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// Invalidf returns an Error that blames one field of the input.
func Invalidf(field, format string, args ...any) *Error {
	return &Error{Code: CodeInvalid, Field: field, Message: field + ": " + fmt.Sprintf(format, args...)}
}

// Unavailablef returns the Error for a service that is down or cannot be reached.
func Unavailablef(service, format string, args ...any) *Error {
	return &Error{Code: CodeUnavailable, Service: service, Message: fmt.Sprintf(format, args...)}
}

// Interrupted is the Error for an attempt that was stopped from our side. No service is at fault, so the tries are few.
func Interrupted() *Error {
	return &Error{Code: CodeUnavailable, Message: "the attempt ran out of time, or its worker was stopped", interrupted: true}
}

// Outage is the Error for a database that cannot be reached. A change that ends in it may have been committed.
func Outage() *Error {
	return &Error{Code: CodeUnavailable, Message: "the database cannot be reached", outage: true}
}

// DiskFull is the Error for a disk with no room left. What names the thing on it, such as "the database".
// Like an outage, it does not prove that the work was left undone.
func DiskFull(what string) *Error {
	return &Error{Code: CodeDiskFull, outage: true,
		Message: "the disk that holds " + what + " is full, so nothing can be saved; work goes on by itself once there is room"}
}

// Unexpected reports a fault of the server's own, whose cause belongs in the log. It is no refusal: the work may have been done.
func (e *Error) Unexpected() bool { return e != nil && (e.Code == CodeInternal || e.outage) }

// AsError returns the Error inside err, or nil for nil. An error without a code
// becomes CodeInternal and loses its text, which nobody has checked for secrets.
func AsError(err error) *Error {
	if err == nil {
		return nil
	}
	if coded, ok := errors.AsType[*Error](err); ok {
		return coded
	}
	return Errorf(CodeInternal, "internal error; the server's log has the cause")
}

// CodeOf returns the code of err, or "" for nil.
func CodeOf(err error) Code {
	if err == nil {
		return ""
	}
	return AsError(err).Code
}

// Retryable reports whether the same work may succeed later.
func (e *Error) Retryable() bool {
	switch e.Code {
	case CodeUnavailable, CodeBadReply, CodeDiskFull, CodeRateLimited, CodeConnectionNeeded, CodeLeaseLost, CodeInternal:
		return true
	default:
		return false
	}
}

// Waitable reports whether the fault passes with time alone, so that there is no limit to the tries.
func (e *Error) Waitable() bool {
	return !e.interrupted && (e.Code == CodeUnavailable || e.Code == CodeRateLimited || e.Code == CodeDiskFull)
}

// FirstError returns the first of the errors that is not nil. Go has made every check by the time that it is called,
// so it is only for checks that change nothing and do not depend on one another.
func FirstError(errs ...error) error { return cmp.Or(errs...) }
