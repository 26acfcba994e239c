package domain

import "time"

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
	Tenants Audience      `json:"-"`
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

// Delivery is what is due for a webhook: a message to post, a wait for a burst to end, or nothing.
type Delivery struct {
	Webhook  WebhookID     `json:"webhook"`
	Bulletin BulletinID    `json:"bulletin,omitempty"`
	Wait     time.Duration `json:"wait,omitempty"`
}
