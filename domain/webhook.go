package domain

import (
	"time"
)

// WebhookName is what the config calls a webhook.
type WebhookName string

// WebhookID names a webhook's record, and the Temporal workflow that delivers to it.
type WebhookID string

// WebhookFormat is the form in which a webhook takes its messages.
type WebhookFormat string

// The formats.
const (
	WebhookJSON  WebhookFormat = "json"
	WebhookSlack WebhookFormat = "slack"
	WebhookNtfy  WebhookFormat = "ntfy"
)

// WebhookFormats lists every format.
var WebhookFormats = []WebhookFormat{WebhookJSON, WebhookSlack, WebhookNtfy}

// Webhook is an address that is told when something waits or ends. Only its host is here: the rest may be a secret.
type Webhook struct {
	ID      WebhookID     `json:"-"`
	Name    WebhookName   `json:"name"`
	Format  WebhookFormat `json:"format" enum:"json,slack,ntfy"`
	Host    string        `json:"host"`
	Events  []NoticeKind  `json:"events" nullable:"false"`
	Tenants TenantList    `json:"-"`
	// PublicURL is where links lead. The server records it, since a separate worker does not know it.
	PublicURL       string    `json:"-"`
	LastDeliveredAt time.Time `json:"last_delivered_at,omitzero"`
	LastFailedAt    time.Time `json:"last_failed_at,omitzero"`
	LastError       string    `json:"last_error,omitempty" doc:"Why the latest try failed. Absent if it did not."`
	Waiting         int       `json:"waiting" doc:"How many notices have yet to be delivered."`
}

// NoticeKind says what a notice is about: something that waits for the owner, a call that its program can go on with, or the status in which a run ended.
type NoticeKind string

// The kinds of notice.
const (
	// NoticeApproval means that a proposal waits, or waits again since its grant no longer covers it. One that a grant approves is not announced.
	NoticeApproval = NoticeKind(InboxApproval)
	// NoticeQuestion means that a run asks its owner something.
	NoticeQuestion = NoticeKind(InboxQuestion)
	// NoticeUnknown means that an action may or may not have happened.
	NoticeUnknown = NoticeKind(InboxUnknown)
	// NoticeNotDone means that an approved action failed, expired or became void, or a mail went to only some of its recipients.
	NoticeNotDone = NoticeKind(InboxNotDone)
	// NoticePause means that a run paused by itself, as budget_exhausted, step_failed, revision_superseded or `restored`.
	NoticePause = NoticeKind(InboxPause)
	// NoticeDelay means that a run's wait for a service or a limit has lasted, or its sends are held.
	NoticeDelay = NoticeKind(InboxDelay)
	// NoticeConnection means that a run waits for an account to be connected again. The id is its provider, such as `gmail`.
	NoticeConnection = NoticeKind(InboxConnection)
	// NoticeRoutine means that a routine paused by itself, or a restore suspended it. The id is the routine's.
	NoticeRoutine = NoticeKind(InboxRoutine)
	// NoticeDecided means that a program can go on: its action with a key can be claimed, or has ended other than by its own report. The id is the
	// call's.
	NoticeDecided = NoticeKind("decided")
	// NoticeCompleted means that a run that has no parent completed.
	NoticeCompleted = NoticeKind(RunCompleted)
	// NoticeFailed means that such a run failed.
	NoticeFailed = NoticeKind(RunFailed)
	// NoticeCancelled means that such a run was cancelled.
	NoticeCancelled = NoticeKind(RunCancelled)
	// NoticeExpired means that such a run reached its deadline.
	NoticeExpired = NoticeKind(RunExpired)
)

// NoticeKinds lists every kind, in the order in which a message tells of them.
var NoticeKinds = []NoticeKind{NoticeApproval, NoticeQuestion, NoticeUnknown, NoticeNotDone, NoticePause, NoticeDelay, NoticeConnection, NoticeRoutine,
	NoticeDecided, NoticeCompleted, NoticeFailed, NoticeCancelled, NoticeExpired}

// Waits reports whether the notice is about something in the owner's inbox.
func (k NoticeKind) Waits() bool {
	return k != NoticeDecided && k != NoticeCompleted && k != NoticeFailed && k != NoticeCancelled && k != NoticeExpired
}
