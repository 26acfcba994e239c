package domain

import (
	"slices"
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

const (
	// A burst is over after burstQuiet without a notice. One that goes on is cut after burstLimit.
	burstQuiet = 3 * time.Second
	burstLimit = 30 * time.Second
	// DeliveryLimit is how long a message is tried.
	DeliveryLimit = 24 * time.Hour
)

// BurstWait is how much longer a burst is gathered, given the times of its first and last notices.
func BurstWait(first, last, now time.Time) time.Duration {
	return max(0, min(last.Add(burstQuiet).Sub(now), first.Add(burstLimit).Sub(now)))
}

// WebhookDue is what is due for a webhook: a message to post, a wait for a burst to end, or nothing.
type WebhookDue struct {
	Webhook WebhookID      `json:"webhook"`
	Batch   WebhookBatchID `json:"bulletin,omitempty"`
	Wait    time.Duration  `json:"wait,omitempty"`
}

// NoticeKind says what a notice is about: a Matter that waits for the owner, or the status in which a run ended.
type NoticeKind string

// The kinds of notice.
const (
	NoticeApproval   = NoticeKind(InboxApproval)
	NoticeQuestion   = NoticeKind(InboxQuestion)
	NoticeUnknown    = NoticeKind(InboxUnknown)
	NoticeNotDone    = NoticeKind(InboxNotDone)
	NoticePause      = NoticeKind(InboxPause)
	NoticeDelay      = NoticeKind(InboxDelay)
	NoticeConnection = NoticeKind(InboxConnection)
	NoticeCompleted  = NoticeKind(RunCompleted)
	NoticeFailed     = NoticeKind(RunFailed)
	NoticeCancelled  = NoticeKind(RunCancelled)
	NoticeExpired    = NoticeKind(RunExpired)
)

// NoticeKinds lists every kind, in the order in which a message tells of them.
var NoticeKinds = []NoticeKind{NoticeApproval, NoticeQuestion, NoticeUnknown, NoticeNotDone, NoticePause, NoticeDelay, NoticeConnection,
	NoticeCompleted, NoticeFailed, NoticeCancelled, NoticeExpired}

// Waits reports whether the notice is about something in the owner's inbox.
func (k NoticeKind) Waits() bool {
	return k != NoticeCompleted && k != NoticeFailed && k != NoticeCancelled && k != NoticeExpired
}

// Notice is one thing to tell the owner. It is made from an event's header, so it cannot hold content.
type Notice struct {
	Kind NoticeKind `json:"kind"`
	// ID is that of the proposal, the question, the run or the connection, as in the inbox.
	ID     string    `json:"id"`
	RunID  RunID     `json:"run_id"`
	Owner  Owner     `json:"owner"`
	Tool   ToolName  `json:"tool,omitempty"`
	Reason Reason    `json:"reason,omitempty"`
	At     time.Time `json:"at"`
}

// Subject returns only what tells the notice's subject from any other.
func (n Notice) Subject() Notice { return Notice{Kind: n.Kind, ID: n.ID, Owner: n.Owner} }

// page is the path of the page that shows what the notice is about.
func (n Notice) page() string {
	switch n.Kind {
	case NoticeApproval, NoticeUnknown, NoticeNotDone:
		return "/proposals/" + n.ID
	case NoticeQuestion:
		return "/questions/" + n.ID
	case NoticeConnection:
		return "/settings"
	default:
		return "/runs/" + n.ID
	}
}

// maxListed bounds the notices that a bulletin lists. It counts all of them.
const maxListed = 50

// WebhookBatchID names a bulletin. It is the webhook-id of every try.
type WebhookBatchID string

// WebhookBatch is one message to a webhook: the notices of one burst. One without any is a test.
type WebhookBatch struct {
	ID WebhookBatchID `json:"id"`
	At time.Time      `json:"at"`
	// Link is a page's plain address. It carries no credential.
	Link    string             `json:"link"`
	Counts  map[NoticeKind]int `json:"counts"`
	Notices []Notice           `json:"notices"`
}

// NewWebhookBatch gathers notices, and tells of each thing once. It links to the page of the one thing, or else to the inbox.
func NewWebhookBatch(notices []Notice, publicURL string, now time.Time, random Random) WebhookBatch {
	bulletin := WebhookBatch{ID: NewID[WebhookBatchID]("msg", random), At: now, Link: publicURL + "/", Counts: map[NoticeKind]int{}, Notices: []Notice{}}
	told := map[Notice]bool{}
	// Of two notices about one thing, the later has the present reason.
	for _, notice := range slices.Backward(notices) {
		if thing := notice.Subject(); !told[thing] {
			told[thing] = true
			bulletin.Counts[notice.Kind]++
			bulletin.Notices = append(bulletin.Notices, notice)
		}
	}
	slices.Reverse(bulletin.Notices)
	bulletin.Notices = bulletin.Notices[:min(len(told), maxListed)]
	if len(told) == 1 {
		bulletin.Link = publicURL + bulletin.Notices[0].page()
	}
	return bulletin
}

// Size counts the things that the bulletin tells of.
func (b WebhookBatch) Size() (size int) {
	for _, count := range b.Counts {
		size += count
	}
	return size
}
