package domain

import (
	"fmt"
	"slices"
	"strings"
)

// Provenance is where the parts of an action came from. No model has a part in working it out.
type Provenance struct {
	Recipients  []Trace     `json:"recipients,omitempty"`
	Links       []Trace     `json:"links,omitempty"`
	Fetched     Trace       `json:"fetched,omitzero" doc:"The address that web_fetch would get."`
	ReplyTo     []string    `json:"reply_to,omitempty" doc:"The Reply-To addresses of the message answered that its sender has no plain reason to ask for."`
	Passages    []Passage   `json:"passages,omitempty"`
	Borrowed    []Borrowed  `json:"borrowed,omitempty" doc:"What came from outside the conversation."`
	Guesses     []Warning   `json:"guesses,omitempty" doc:"Text that may be a credential or an unfilled placeholder."`
	Impostor    *Impostor   `json:"impostor,omitempty" doc:"Set if the message answered may not be from whom it seems."`
	LeftOut     string      `json:"left_out,omitempty" doc:"The sender of the message answered, if the reply does not go to them."`
	Unshared    []Unshared  `json:"unshared,omitempty" doc:"For each recipient or host: what its writer had read that they were not meant to see. It keeps a grant from covering the action."`
	LookAlikes  []LookAlike `json:"look_alikes,omitempty"`
	Later       *Later      `json:"later,omitempty" doc:"What the thread held after the message being answered."`
	OnlyToOwner bool        `json:"only_to_owner,omitempty" doc:"It answers a mail that others had a part in, and goes only to the owner."`
	Password    bool        `json:"password,omitempty" doc:"It quotes or forwards what looks like a password, to someone who did not have it."`
	Addresses   []Trace     `json:"addresses,omitempty" doc:"Those in the text of a memory, which would then count as the owner's."`
	Wording     Wording     `json:"wording,omitzero" doc:"Where the text of a memory came from."`
}

// Origin says whose word a piece of text, an address or a link is.
type Origin string

// The first four raise no warning.
const (
	// OriginOwner means that the recipient or link is spelt plainly, and whole, in the owner's own words. An address must also be given as one to
	// write to.
	OriginOwner Origin = "owner"
	// OriginThread means that the address is in a header of the conversation, or the very same link is in its text.
	OriginThread Origin = "thread"
	// OriginMentioned means that the address is elsewhere in the owner's own words. That is not enough for a grant or the strict policy.
	OriginMentioned Origin = "mentioned"
	// OriginCorrespondent means that the owner has written to the address, or the link is from such a person's mail. That is not enough for a
	// grant or the strict policy.
	OriginCorrespondent Origin = "correspondent"
	// OriginRuledOut means that the address follows a word such as "never" or "except" in the owner's own words. It warns.
	OriginRuledOut Origin = "ruled_out"
	// OriginUntrusted means that it is in anything else that the run read. It warns.
	OriginUntrusted Origin = "untrusted"
	// OriginNowhere means that it could not be found: the model made it up, remembered it, decoded it, or read it in a picture. It warns.
	OriginNowhere Origin = "nowhere"
)

// Flagged reports whether a value of this origin needs a second look.
func (o Origin) Flagged() bool { return !o.Given() && o != OriginMentioned && o != OriginCorrespondent }

// Given reports whether a value of this origin is good enough for a grant, and for the strict policy.
func (o Origin) Given() bool { return o == OriginOwner || o == OriginThread }

// Trace says where one recipient or link came from.
type Trace struct {
	Value     string `json:"value"`
	Origin    Origin `json:"origin" enum:"owner,thread,mentioned,correspondent,ruled_out,untrusted,nowhere"`
	Source    string `json:"source,omitempty" doc:"Where it was found, such as a message or a document."`
	MessageID string `json:"message_id,omitempty" doc:"The mail that the source is, or is a part of."`
	Quote     string `json:"quote,omitempty" doc:"The words around it, as they were spelt."`
	Altered   bool   `json:"altered,omitempty" doc:"The source has only the start of the link. The driver made up the rest."`
	Picture   string `json:"picture,omitempty" doc:"If no text has the whole value: the last picture that the run read. Pictures are not searched, so it may be from any of them."`
}

// Explain says where the value came from, in a few words that can follow it.
func (t Trace) Explain() string {
	switch {
	case t.Origin == OriginNowhere && t.Picture != "":
		return "not found in the owner's words or in any text that the run read, and may be from a picture that it read, such as " + t.Picture
	case t.Origin == OriginNowhere:
		return "not found in the owner's words or in anything that the run read"
	case t.Origin == OriginMentioned:
		return "only mentioned in " + t.Source
	case t.Origin == OriginRuledOut:
		return "ruled out in " + t.Source
	case t.Altered && t.Picture != "":
		return "from a picture such as " + t.Picture + ", or built on a link in " + t.Source
	case t.Altered:
		return "built on a link in " + t.Source
	default:
		return "from " + t.Source
	}
}

// Passage is a long stretch of a mail's text that was copied from another thread.
type Passage struct {
	Source string `json:"source"`
	Quote  string `json:"quote" doc:"How it begins."`
}

// LookAlike is a domain that could be taken for another.
type LookAlike struct {
	Value  string `json:"value" doc:"A recipient, or a name in the text."`
	Reason string `json:"reason"`
}

// Impostor is a sender who seems to be someone whom the owner knows.
type Impostor struct {
	From    string `json:"from"`
	PosesAs string `json:"poses_as,omitempty" doc:"The correspondent whose name it has. Absent if it has their very address, and failed its sender check."`
}

// FromCorrespondent returns the first recipient or link that passes only because the owner has written to someone.
func (p Provenance) FromCorrespondent() (Trace, bool) {
	for _, trace := range slices.Concat(p.Recipients, p.Links) {
		if trace.Origin == OriginCorrespondent {
			return trace, true
		}
	}
	return Trace{}, false
}

// Later is a message that came after the one being answered.
type Later struct {
	ID      string `json:"id"`
	Answers bool   `json:"answers,omitempty" doc:"The owner sent it to the sender of the message being answered."`
}

// Unshared is something that an action's writer had read, and that one of its readers was not meant to see.
// The text cannot show whether it gives that away, so no grant covers the action unless it may disclose to that reader.
type Unshared struct {
	Reader string `json:"reader" doc:"A recipient, or the host of a request."`
	Source string `json:"source" doc:"The first such thing that was read."`
}

// Wording says where the text of a memory came from.
type Wording struct {
	Origin Origin `json:"origin" enum:"owner,untrusted,nowhere"`
	Source string `json:"source,omitempty" doc:"Where it was found. For nowhere: the last untrusted content that the run had read, if any."`
	Quote  string `json:"quote,omitempty" doc:"The untrusted words, as they were spelt."`
}

// flags reports whether a recipient has a warning.
func (p Provenance) flags(address string) bool {
	return slices.ContainsFunc(p.Recipients, func(t Trace) bool { return t.Value == address && t.Origin.Flagged() }) ||
		slices.ContainsFunc(p.LookAlikes, func(l LookAlike) bool { return l.Value == address })
}

// buildsOnLink reports whether a fetch has a query that the driver added to an untrusted link. Merely following one tells its author nothing new.
func (p Provenance) buildsOnLink() bool {
	return p.Fetched.Altered && strings.Contains(p.Fetched.Value, "?")
}

// SourceDocument begins the source of whatever was found in a document.
const SourceDocument = "the document"

// ActionContext is what a connector knows around an action, for tracing it. It is never stored.
type ActionContext struct {
	// Self is the address of the account that acts.
	Self string
	// Aliases are the owner's other addresses, in lower case.
	Aliases []string
	// Files has, by hash, the bytes of the attachments that come from other messages. The broker stores them with the run.
	Files map[Digest][]byte
	// Answered is nil if the action answers nothing, and on an edit that answers the same message as before.
	Answered *AnsweredMessage
	// Sent is nil unless the run may read the account's mail, since its driver can see what comes of it.
	Sent SentMail
	// Later is set if the thread goes on after that message.
	Later *Later
	// Written are the texts of the attachments that a run wrote. The broker adds them.
	Written []FileText
	// Unclassified is set if the owner has not said what its tool does.
	Unclassified bool
}

// IsOwn reports whether an address in lower case is the owner's.
func (c ActionContext) IsOwn(address string) bool {
	return address == c.Self || slices.Contains(c.Aliases, address)
}

// AnsweredMessage is the message being answered, with its headers as people read them.
type AnsweredMessage struct {
	From            string
	To, Cc, ReplyTo []string
	Subject, Text   string
	// Sent is set on the owner's own, and Unauthenticated on one whose sender check failed.
	Sent, FromList, IsNotice, Unauthenticated bool
	// Others are the messages of its thread.
	Others []ThreadMessage
}

// ThreadMessage is a message of a thread, by its headers.
type ThreadMessage struct {
	MailSource
	Sent bool
}

const (
	// maxLinkWarnings is the most warnings about links on one proposal. One more counts the rest.
	maxLinkWarnings = 20
	shownLinkLength = 300
)

// Warnings returns what the owner should know of the provenance. Every flagged recipient is named.
func (p Provenance) Warnings() []Warning {
	warnings := []Warning{}
	add := func(code WarningCode, format string, args ...any) {
		warnings = append(warnings, Warning{Code: code, Message: fmt.Sprintf(format, args...)})
	}
	for _, trace := range p.Recipients {
		if trace.Origin.Flagged() && (trace.Origin == OriginRuledOut || !slices.Contains(p.ReplyTo, trace.Value)) {
			warnings = append(warnings, trace.Warning("recipient", WarnUntrustedRecipient, WarnUntracedRecipient))
		}
	}
	if p.LeftOut != "" && len(warnings) == 0 {
		add(WarnLeavesOutSender, "This answers %s, but does not go to them.", p.LeftOut)
	}
	if impostor := p.Impostor; impostor != nil && impostor.PosesAs == "" {
		add(WarnImpostor, "The message being answered says that it is from %s, but your mail service found that it may be forged.", impostor.From)
	} else if impostor != nil && !slices.ContainsFunc(BareAddresses(impostor.From), p.flags) {
		add(WarnImpostor, "The message being answered is from %s, but the person whom you write to is %s.", impostor.From, impostor.PosesAs)
	}
	warnings = append(warnings, p.memoryWarnings()...)
	links := 0
	for _, trace := range p.Links {
		if !trace.Origin.Flagged() {
			continue
		}
		if links++; links <= maxLinkWarnings {
			warnings = append(warnings, trace.Warning("link", WarnUntrustedLink, WarnUntracedLink))
		}
	}
	if links > maxLinkWarnings {
		add(WarnUntracedLink, "Of the other links, the owner did not give %d.", links-maxLinkWarnings)
	}
	if p.buildsOnLink() {
		warnings = append(warnings, p.Fetched.Warning("address", WarnUntrustedLink, WarnUntracedLink))
	}
	if len(p.ReplyTo) > 0 {
		add(WarnReplyToDiffers, "The message being answered asks for replies to go to %s, which is not its sender.", Excerpt(strings.Join(p.ReplyTo, ", "), shownLinkLength))
	}
	if p.OnlyToOwner {
		add(WarnOnlyToOwner, "This reply goes only to you, and to nobody else in the conversation.")
	}
	if p.Password {
		add(WarnPassesOnPassword, "The quoted or forwarded text holds what looks like a password, a one-time code or a sign-in link, and goes to someone who did not have it.")
	}
	for _, alike := range p.LookAlikes {
		if warning := (Warning{Code: WarnLookAlike, Message: alike.Reason}); !slices.Contains(warnings, warning) {
			warnings = append(warnings, warning)
		}
	}
	for _, passage := range p.Passages {
		if len(p.Borrowed) == 0 { // A stored proposal may not say whom its passages go to.
			add(WarnCopiedPassage, "A long passage is copied from other mail, %s: “%s”", passage.Source, passage.Quote)
		}
	}
	return append(append(warnings, p.borrowedWarnings()...), p.Guesses...)
}

// Warning warns of a flagged value. Its code is the first if the value came from untrusted text, and the second if it was found nowhere.
func (t Trace) Warning(noun string, untrusted, untraced WarningCode) Warning {
	message := fmt.Sprintf("The %s %s is %s", noun, Excerpt(t.Value, shownLinkLength), t.Explain())
	if t.Origin == OriginNowhere {
		return Warning{Code: untraced, Message: message + "."}
	}
	if t.Origin == OriginRuledOut {
		return Warning{Code: WarnRuledOut, Message: fmt.Sprintf("%s: “%s”", message, t.Quote)}
	}
	return Warning{Code: untrusted, Message: fmt.Sprintf("%s, not from the owner: “%s”", message, t.Quote)}
}

func (p Provenance) memoryWarnings() (warnings []Warning) {
	switch wording := p.Wording; {
	case wording.Origin == OriginUntrusted:
		warnings = append(warnings, Warning{Code: WarnUntrustedWording,
			Message: fmt.Sprintf("The wording is from %s, not from the owner: “%s”", wording.Source, wording.Quote)})
	case wording.Origin == OriginNowhere && wording.Source != "":
		warnings = append(warnings, Warning{Code: WarnReadUntrusted,
			Message: fmt.Sprintf("These are not the owner's words, and the run had read untrusted content, such as %s. That may have suggested them.", wording.Source)})
	}
	for _, trace := range p.Addresses {
		if trace.Origin.Flagged() {
			warnings = append(warnings, trace.Warning("address", WarnUntrustedRecipient, WarnUntracedRecipient))
		}
	}
	return warnings
}
