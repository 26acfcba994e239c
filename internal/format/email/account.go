// Package email reads and writes mail messages. Parse turns a raw mail into a Message, and Compose turns a Draft into a
// raw mail. Account is the interface that each mail provider implements.
package email

import (
	"context"
	"net/mail"
	"slices"
	"strconv"
	"strings"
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
	Drafter
	// Search lists the messages that match, newest first.
	Search(ctx context.Context, query Query) (Results, error)
	// Read returns one message.
	Read(ctx context.Context, id string) (Message, error)
	// Attachment returns the bytes of a message's attachment, named by the hash that Read gave for it.
	Attachment(ctx context.Context, id string, hash domain.Digest) ([]byte, error)
	// Thread returns a conversation as it is now, from every folder.
	Thread(ctx context.Context, threadID string) (Thread, error)
	// ThreadsOf returns the conversations of some messages, by their ThreadID. It shows what the owner has answered, from whatever
	// program, and who wrote last. So it may leave out a conversation in which the owner has sent nothing.
	ThreadsOf(ctx context.Context, messages []Summary) (map[string]Thread, error)
	// Identify proves that the account can be reached now, and says who it is. It changes nothing.
	Identify(ctx context.Context) (Identity, error)
	// PrepareSend does all of a send that can be repeated, and sends nothing. The mail goes to its To, Cc and Bcc.
	// The context bounds only the preparing.
	PrepareSend(ctx context.Context, raw []byte, threadID string) (Submission, error)
	// FindSent looks for a mail among those that were sent. Finding nothing proves nothing.
	FindSent(ctx context.Context, sought Sought) (sent Sent, found bool, err error)
}

type forAction struct{}

// ForAction marks the reading that an approved action needs. An account that rations reading does not hold it back.
func ForAction(ctx context.Context) context.Context { return context.WithValue(ctx, forAction{}, true) }

// IsForAction reports whether ForAction has marked the context.
func IsForAction(ctx context.Context) bool { return ctx.Value(forAction{}) != nil }

// Submission is a mail that an account is ready to take.
type Submission struct {
	// Send hands the mail over, and is called once at most. An error with CodeUnavailable, CodeRateLimited,
	// CodeConnectionNeeded or CodeRefused proves that nothing was sent. In every other case the code is CodeOutcomeUnknown.
	Send func(context.Context) (Sent, error)
	// Release frees what was held for the mail, whether or not it was sent. It is nil if nothing is held.
	Release func()
	// Refused are the recipients whom the mail will not reach. There is at least one other.
	Refused []domain.RefusedRecipient
}

// Filer is an Account on which sending a mail may leave no copy of it.
type Filer interface {
	// FileSent sees to it that Sent has exactly one copy of a mail that was sent. It can be repeated.
	FileSent(ctx context.Context, mail Filing) error
}

// Filing is a mail that was sent.
type Filing struct {
	Marker string
	// Since is a time before which it was not sent.
	Since time.Time
	// Answers is the id of the message that it replies to, if any, which is marked as answered.
	Answers string
	// Raw returns the mail, with its Bcc. It is called only if a copy must be made.
	Raw func() ([]byte, error)
}

// Sought is a mail that may have been sent.
type Sought struct {
	Marker string
	// It was not sent before the checkpoint, which was taken at about Since.
	Checkpoint string
	Since      time.Time
	// Others are the ids of mails that it is known not to be, each with a time by which that one had been sent.
	Others map[string]time.Time
	// Forgotten is set if a restore may have lost the record of its sending. Then a copy that we filed counts too.
	Forgotten bool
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
	Text string
	// Limit is the most matches on the page. An account whose reading is rationed may give fewer than PageSize, with a cursor.
	Limit  int
	Cursor string
	// Since, unless it is zero, keeps only the mail that arrived then or later, whatever its Date header says.
	Since time.Time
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

// Draft is a mail to compose.
type Draft struct {
	From string
	// ReplyTo is an address, or empty.
	ReplyTo     string
	To, Cc, Bcc []mail.Address
	Subject     string
	Body        string
	// HTML, unless it is empty, goes beside the Body as its alternative.
	HTML        string
	Attachments []Attachment
	Marker      string
	// Unfinished lets it have no recipient.
	Unfinished bool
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

// MaxSize is the size of a whole mail, sent or read. It is Gmail's upload limit.
const MaxSize = 35 << 20

// maxPageSize is the most messages on a page of mail_search.
const maxPageSize = 100

// CheckSize refuses a raw mail of more than MaxSize bytes, with CodeTooLarge.
func CheckSize(size int64) error {
	if size > MaxSize {
		return domain.Errorf(domain.CodeTooLarge, "the mail has %d bytes; the limit is %d MiB", size, MaxSize>>20)
	}
	return nil
}

// PageSize is the number of matches to return: Limit if it is set, and 100 at most.
func (q Query) PageSize() int {
	if q.Limit <= 0 {
		return maxPageSize
	}
	return min(q.Limit, maxPageSize)
}

// ParseDay reads the value of after: or before: in a query: a date, as its midnight in the zone, or Unix seconds.
func ParseDay(value string, zone *time.Location) (time.Time, bool) {
	if seconds, err := strconv.ParseInt(value, 10, 64); err == nil {
		return time.Unix(seconds, 0), true
	}
	for _, layout := range []string{"2006/1/2", "1/2/2006"} { // Gmail reads the month first.
		if day, err := time.ParseInLocation(layout, strings.ReplaceAll(value, "-", "/"), zone); err == nil {
			return day, true
		}
	}
	return time.Time{}, false
}

// Label is a label's name. Letter case does not tell two apart.
type Label string

// The labels that every account has. Archiving a message removes Inbox.
const (
	Inbox     Label = "INBOX"
	Unread    Label = "UNREAD"
	Starred   Label = "STARRED"
	Important Label = "IMPORTANT"
	SentMail  Label = "SENT"
)

// Labeller is the part of an Account that deals with labels.
type Labeller interface {
	// CanLabel returns CodeRefused if the owner's consent does not cover changing labels.
	CanLabel(ctx context.Context) error
	// Labels returns those that a message has now.
	Labels(ctx context.Context, id string) (Labels, error)
	// PrepareRelabel changes nothing, and returns CodeInvalid for a label that the account cannot give.
	// The function that it returns makes the change, with errors as for Submission.Send.
	PrepareRelabel(ctx context.Context, id string, change Relabelling) (func(context.Context) error, error)
}

// Is reports whether two names are one label.
func (l Label) Is(other Label) bool { return strings.EqualFold(string(l), string(other)) }

// Labels is a set of labels.
type Labels []Label

// Has reports whether the label is in the set.
func (s Labels) Has(label Label) bool { return slices.ContainsFunc(s, label.Is) }

// Without returns a new set that lacks the others.
func (s Labels) Without(others Labels) Labels { return slices.DeleteFunc(slices.Clone(s), others.Has) }

// Relabelling is a change to one message's labels.
type Relabelling struct {
	Add    Labels `json:"add,omitempty"`
	Remove Labels `json:"remove,omitempty"`
}

// On returns the part of the change that makes a difference to a message with these labels.
func (r Relabelling) On(present Labels) Relabelling {
	return Relabelling{Add: r.Add.Without(present), Remove: present.Without(present.Without(r.Remove))}
}

// Inverse undoes a change that On returned.
func (r Relabelling) Inverse() Relabelling { return Relabelling{Add: r.Remove, Remove: r.Add} }

// Empty reports whether nothing changes.
func (r Relabelling) Empty() bool { return len(r.Add)+len(r.Remove) == 0 }
