package domain

import "time"

// Situation is how a proposal's mail account, and the conversation that it answers, stand now. It is read from the account when
// a person asks, and is never stored. So it is no part of the terms, and a driver cannot read mail through it.
type Situation struct {
	Warnings     []Warning             `json:"warnings" nullable:"false" doc:"What would delay or stop the action if it were approved now. Empty once it is claimed or closed."`
	Conversation []ConversationMessage `json:"conversation" nullable:"false" doc:"Oldest first. Empty if it answers nothing, or if the account could not be read."`
	Unchecked    string                `json:"unchecked,omitempty" doc:"Why the account could not be asked."`
}

// The warnings of a Situation.
const (
	// WarnDisconnected means that the mail account must be connected again. An approved mail waits until it is.
	WarnDisconnected WarningCode = "account_disconnected"
	// WarnAccountChanged means that another account is connected, or the sender's alias has gone. An approved mail would be void.
	WarnAccountChanged WarningCode = "account_changed"
	// WarnThreadMovedOn means that the thread has gained a message, or was deleted. An approved reply would be void, unless an edit names the new
	// messages as seen.
	WarnThreadMovedOn WarningCode = "thread_moved_on"
)

// ConversationMessage is one message of the conversation that a mail answers.
type ConversationMessage struct {
	ID       string    `json:"id"`
	From     string    `json:"from"`
	To       []string  `json:"to,omitempty"`
	Cc       []string  `json:"cc,omitempty"`
	ReplyTo  []string  `json:"reply_to,omitempty"`
	Subject  string    `json:"subject"`
	Date     time.Time `json:"date,omitzero"`
	Text     string    `json:"text" doc:"Without what it quotes of the messages before it."`
	Files    []string  `json:"files,omitempty"`
	Warning  string    `json:"warning,omitempty" doc:"What could not be read of it, or was left out."`
	Sent     bool      `json:"sent,omitempty" doc:"The account says that its owner sent it."`
	Answered bool      `json:"answered,omitempty" doc:"It is the one that the mail answers."`
	New      bool      `json:"new,omitempty" doc:"It came after the mail was proposed."`
}

// NewMessages returns the ids of the messages that came after the mail was proposed.
func (s Situation) NewMessages() (ids []string) {
	for _, message := range s.Conversation {
		if message.New {
			ids = append(ids, message.ID)
		}
	}
	return ids
}

// OnMailAccount reports whether the action is carried out on a mail account, and so has a Situation.
func (a Action) OnMailAccount() bool { return a.Target.OwnAddress() != "" }

// ShowsSituationTo reports whether a person may look into the owner's account through this proposal. Anyone but its owner may
// do so only if they have a say in it, and only while that counts.
func (p *Proposal) ShowsSituationTo(by Actor) bool {
	return by.Kind == ActorOwner || p.Status.Unclaimed() && p.Rejectable(by)
}
