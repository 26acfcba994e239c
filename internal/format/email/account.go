// Package email reads and writes mail messages, and says what a mail account must do.
package email

import (
	"context"
	"net/mail"
	"time"

	"github.com/countersign/countersign/domain"
)

// MarkerHeader carries a proposal's random marker in the mail that it sends.
// Gmail replaces Message-ID but keeps X- headers, so this is how a sent mail is found again.
const MarkerHeader = "X-Countersign-Marker"

// Account is one mailbox. Its errors are *domain.Error values whose code says what to do next:
// CodeUnavailable, CodeBadReply, CodeRateLimited, CodeConnectionNeeded, CodeNotFound, CodeInvalid or CodeRefused.
type Account interface {
	Labeller
	// Search lists the messages that match, newest first.
	Search(ctx context.Context, query Query) (Results, error)
	// Read returns one message.
	Read(ctx context.Context, id string) (Message, error)
	// Attachment returns the bytes of a message's attachment, named by the hash that Read gave for it.
	Attachment(ctx context.Context, id string, hash domain.Digest) ([]byte, error)
	// Thread returns a conversation.
	Thread(ctx context.Context, threadID string) (Thread, error)
	// Answered reports, by id, which of the messages the owner has answered, from whatever program.
	Answered(ctx context.Context, messages []Summary) (map[string]bool, error)
	// Identify proves that the account can be reached now, and says who it is. It changes nothing.
	Identify(ctx context.Context) (Identity, error)
	// Send hands over a composed mail, with one request at most. An error with CodeUnavailable,
	// CodeRateLimited, CodeConnectionNeeded or CodeRefused proves that nothing was sent.
	// In every other case the code is CodeOutcomeUnknown.
	Send(ctx context.Context, raw []byte, threadID string) (Sent, error)
	// FindSent looks for a mail among those that were sent. Finding nothing proves nothing.
	FindSent(ctx context.Context, sought Sought) (sent Sent, found bool, err error)
}

// Sought is a mail that may have been sent.
type Sought struct {
	Marker string
	// It was not sent before the checkpoint, which was taken at about Since.
	Checkpoint string
	Since      time.Time
	// Others are the ids of mails that it is known not to be, each with a time by which that one had been sent.
	Others map[string]time.Time
}

// Identity is an account as it stood at one moment.
type Identity struct {
	Address string
	// Checkpoint is where FindSent starts to look.
	Checkpoint string
}

// Sent names a mail that an account has accepted.
type Sent struct {
	ID       string
	ThreadID string
}

// Query is one page of a search, in Gmail's search syntax. Empty text means the inbox.
type Query struct {
	Text   string
	Limit  int
	Cursor string
	// Labels asks for each match's present labels.
	Labels bool
	// Zone is where the days in the text begin and end. Nil is UTC.
	Zone *time.Location
}

// Results is one page of matches.
type Results struct {
	Messages   []Summary
	Unreadable []Unreadable
	NextCursor string
}

// Unreadable is a message that could not be parsed. It never hides the others.
type Unreadable struct {
	ID     string `json:"id"`
	Reason string `json:"reason"`
}

// Summary is what a search shows of a message. Addresses are decoded for people to read,
// in a form that mail.ParseAddress accepts.
type Summary struct {
	ID       string    `json:"id"`
	ThreadID string    `json:"thread_id"`
	From     string    `json:"from"`
	To       []string  `json:"to"`
	Cc       []string  `json:"cc,omitempty"`
	ReplyTo  []string  `json:"reply_to,omitempty"`
	Subject  string    `json:"subject"`
	Date     time.Time `json:"date,omitzero"`
	Snippet  string    `json:"snippet,omitempty"`
	Labels   Labels    `json:"labels,omitempty"`
	// Sent is the account's own word that the owner sent it. Anyone can write a From header.
	Sent bool `json:"-"`
}

// Message is a parsed mail. Its strings are valid UTF-8 without NUL.
type Message struct {
	Summary
	Text        string           `json:"text"`
	Attachments []AttachmentInfo `json:"attachments,omitempty"`
	Warning     string           `json:"warning,omitempty"`

	// MessageID and References keep their angle brackets. References includes In-Reply-To.
	MessageID  string   `json:"-"`
	References []string `json:"-"`
	Marker     string   `json:"-"`
}

// AttachmentInfo describes a file in a received mail. No two in one mail have the same name.
type AttachmentInfo struct {
	Name      string        `json:"name"`
	MediaType string        `json:"media_type"`
	Size      int           `json:"size"`
	SHA256    domain.Digest `json:"-"`
}

// Draft is a mail to compose.
type Draft struct {
	From        string
	To, Cc, Bcc []mail.Address
	Subject     string
	Body        string
	Attachments []Attachment
	Marker      string
	// Zone is that of the Date header. Nil is UTC.
	Zone *time.Location
	// InReplyTo and References are the parent's MessageID and References, for a reply.
	InReplyTo  string
	References []string
}

// Attachment is a file to send, byte for byte.
type Attachment struct {
	Name      string
	MediaType string
	Content   []byte
}
