package email

import (
	"context"
	"slices"
	"strings"
)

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
	// The function that it returns makes the change, with errors as for Send.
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
