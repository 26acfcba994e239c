package domain

import (
	"fmt"
	"slices"
	"time"
)

// Warning is something that the owner should know before deciding.
type Warning struct {
	Code       WarningCode `json:"code"`
	Message    string      `json:"message"`
	ProposalID ProposalID  `json:"proposal_id,omitempty" doc:"The other proposal concerned."`
}

// WarningCode names a kind of warning.
type WarningCode string

// The warnings that a proposal can carry.
const (
	// WarnDuplicate means that an open or attempted proposal has the same recipients, subject, body and attachments, or for another tool the same
	// arguments.
	WarnDuplicate WarningCode = "duplicate"
	// WarnAlreadyAnswered means that another open or sent mail replies to the same message, or the owner has answered it from another program.
	WarnAlreadyAnswered WarningCode = "already_answered"
	// WarnUnknownOutcome means that an earlier mail to one of the recipients, or for any other tool an earlier call of it, still has an unknown
	// outcome.
	WarnUnknownOutcome WarningCode = "unknown_outcome"
	// WarnRestored means that it may have been carried out in a time that a restore forgot.
	WarnRestored WarningCode = "restored"
	// WarnLaterMessage means that the thread had a later message than the one that it answers, when it was proposed.
	WarnLaterMessage WarningCode = "later_message"

	// WarnUntrustedRecipient means that a recipient comes from something that the run read, and not from the owner or the conversation.
	WarnUntrustedRecipient WarningCode = "untrusted_recipient"
	// WarnUntracedRecipient means that a recipient could not be found in anything that the run read or was told.
	WarnUntracedRecipient WarningCode = "untraced_recipient"
	// WarnRuledOut means that the owner's own words forbid a recipient.
	WarnRuledOut WarningCode = "ruled_out_recipient"
	// WarnLookAlike means that a recipient, or a name in the text, imitates a domain that the owner writes to or that is well known.
	WarnLookAlike WarningCode = "look_alike"
	// WarnUntrustedLink means that a link comes from something that the run read, and not from the owner or the conversation.
	WarnUntrustedLink WarningCode = "untrusted_link"
	// WarnUntracedLink means that a link could not be found in anything that the run read or was told.
	WarnUntracedLink WarningCode = "untraced_link"
	// WarnReplyToDiffers means that the message being answered asks for replies to go to someone whom the owner does not know.
	WarnReplyToDiffers WarningCode = "reply_to_differs"
	// WarnCopiedPassage means that about 20 words in a row come from outside the conversation, and go to someone who did not have them.
	WarnCopiedPassage WarningCode = "copied_passage"
	// WarnUntrustedWording means that a memory repeats about five words in a row of something untrusted that the run read.
	WarnUntrustedWording WarningCode = "untrusted_wording"
	// WarnReadUntrusted means that a memory is not in the owner's words, and that its run had read untrusted content.
	WarnReadUntrusted WarningCode = "read_untrusted"
	// WarnOnlyToOwner means that a reply goes only to the owner.
	WarnOnlyToOwner WarningCode = "only_to_owner"
	// WarnLeavesOutSender means that a reply does not go to the person whom it answers.
	WarnLeavesOutSender WarningCode = "leaves_out_sender"
	// WarnImpostor means that the sender being answered has a correspondent's name and another address, or their address and a failed sender
	// check.
	WarnImpostor WarningCode = "possible_impostor"
	// WarnFromElsewhere means that a number, a domain or a file comes from other mail, and goes to someone who did not have it.
	WarnFromElsewhere WarningCode = "from_elsewhere"
	// WarnOneTimeCode means that a one-time code from outside the conversation goes to someone who did not have it.
	WarnOneTimeCode WarningCode = "one_time_code"
	// WarnPaymentDetails means that payment details from outside the conversation go to someone who did not have them.
	WarnPaymentDetails WarningCode = "payment_details"
	// WarnPossibleCredential means that some text may be a password.
	WarnPossibleCredential WarningCode = "possible_credential"
	// WarnPossiblePlaceholder means that some text may be a blank that was not filled in, such as [Venue Address].
	WarnPossiblePlaceholder WarningCode = "possible_placeholder"
	// WarnPassesOnPassword means that the quoted or forwarded text holds a password, a one-time code or a signed link, and goes to someone new.
	WarnPassesOnPassword WarningCode = "passes_on_password"
	// WarnHiddenCharacters means that the text has invisible or direction-changing characters. It is shown to a person who reads the proposal, and
	// stops no grant.
	WarnHiddenCharacters WarningCode = "hidden_characters"
)

// WarningCodes lists them all.
var WarningCodes = []WarningCode{
	WarnDisconnected, WarnAccountChanged, WarnThreadMovedOn, WarnDuplicate, WarnAlreadyAnswered, WarnUnknownOutcome, WarnRestored, WarnLaterMessage,
	WarnUntrustedRecipient, WarnUntracedRecipient, WarnRuledOut, WarnLookAlike, WarnUntrustedLink, WarnUntracedLink, WarnReplyToDiffers,
	WarnCopiedPassage, WarnUntrustedWording, WarnReadUntrusted, WarnOnlyToOwner, WarnLeavesOutSender, WarnImpostor, WarnFromElsewhere, WarnOneTimeCode,
	WarnPaymentDetails, WarnPossibleCredential, WarnPossiblePlaceholder, WarnPassesOnPassword, WarnHiddenCharacters,
}

// TraitKind is a respect in which two proposals can be alike.
type TraitKind string

// The same action, the same message answered by a mail or by a draft, the same recipient, or the same tool. The last is never stored.
const (
	TraitAction    TraitKind = "action"
	TraitReply     TraitKind = "reply"
	TraitDraft     TraitKind = "draft"
	TraitRecipient TraitKind = "recipient"
	TraitTool      TraitKind = "tool"
)

// Trait is one thing that a proposal can share with others. Its value is a hash, so it holds no content.
type Trait struct {
	Kind  TraitKind
	Value Digest
}

// ReplyTrait marks the proposals that answer a message.
func ReplyTrait(target Target, messageID string) Trait {
	return Trait{TraitReply, DigestOf([]byte(string(target) + "\n" + messageID))}
}

// Traits returns what an action is compared by. Its essence is whatever makes two actions the same one,
// and is empty if doing it twice is no cause for a warning.
func (a Action) Traits(essence Digest) (traits []Trait) {
	if essence != "" {
		traits = append(traits, Trait{TraitAction, DigestOf([]byte(string(a.Tool) + "\n" + string(essence)))})
	}
	if a.Tool == ToolMailDraft { // It has answered nothing, and has reached nobody.
		if a.Reply != nil {
			traits = append(traits, Trait{TraitDraft, ReplyTrait(a.Target, a.Reply.ID).Value})
		}
		return traits
	}
	if a.Reply != nil {
		traits = append(traits, ReplyTrait(a.Target, a.Reply.ID))
	}
	for _, address := range a.Recipients {
		traits = append(traits, RecipientTrait(address))
	}
	return traits
}

// RecipientTrait marks the proposals that go to an address.
func RecipientTrait(address string) Trait { return Trait{TraitRecipient, DigestOf([]byte(address))} }

// Related is a proposal that has a given trait.
type Related struct {
	Trait
	ID        ProposalID
	Status    ProposalStatus
	CreatedAt time.Time
}

// maxWarnings bounds those about other proposals.
const maxWarnings = 20

// Warn works out the proposal's warnings from its provenance, and from the proposals that share its traits.
func (p *Proposal) Warn(related []Related) {
	p.Warnings = p.CurrentProvenance().Warnings()
	if p.Doubt != nil {
		p.Warnings = slices.Insert(p.Warnings, 0, p.Doubt.Warning())
	}
	limit := len(p.Warnings) + maxWarnings
	for _, kind := range []TraitKind{TraitRecipient, TraitTool, TraitAction, TraitReply, TraitDraft} {
		for _, other := range related {
			if other.Kind == kind && other.ID != p.ID && other.ID != p.Replaces && len(p.Warnings) < limit {
				p.warnOf(other)
			}
		}
	}
	// A reply that was sent from here has been named already.
	if later := p.Provenance.Later; later != nil && (!later.Answers || !slices.ContainsFunc(related, Related.sentReply)) {
		p.Warnings = append(p.Warnings, later.warning())
	}
}

// AddWarnings adds those of the warnings that the proposal does not have yet.
func (p *Proposal) AddWarnings(warnings []Warning) {
	for _, warning := range warnings {
		if !slices.Contains(p.Warnings, warning) {
			p.Warnings = append(p.Warnings, warning)
		}
	}
}

func (r Related) sentReply() bool { return r.Kind == TraitReply && r.Status == ProposalExecuted }

func (l Later) warning() Warning {
	if l.Answers {
		return Warning{Code: WarnAlreadyAnswered, Message: fmt.Sprintf("The owner has already answered this message (message %s).", l.ID)}
	}
	return Warning{Code: WarnLaterMessage, Message: fmt.Sprintf("The thread has a later message than the one being answered (message %s).", l.ID)}
}

func (p *Proposal) warnOf(other Related) {
	add := func(code WarningCode, format string, args ...any) {
		p.Warnings = append(p.Warnings, Warning{Code: code, Message: fmt.Sprintf(format, args...), ProposalID: other.ID})
	}
	duplicate := slices.ContainsFunc(p.Warnings, func(w Warning) bool { return w.Code == WarnDuplicate && w.ProposalID == other.ID })
	switch {
	case !other.precedes(p):
	case other.Kind == TraitTool:
		if !slices.ContainsFunc(p.Warnings, func(w Warning) bool { return w.ProposalID == other.ID }) {
			add(WarnUnknownOutcome, "It is unknown whether an earlier call of %s took effect (proposal %s).", p.Tool, other.ID)
		}
	case other.Kind == TraitAction:
		add(WarnDuplicate, "This repeats proposal %s, which is %s.", other.ID, other.Status)
	case other.Kind == TraitReply && !duplicate && other.Status != ProposalFailed:
		add(WarnAlreadyAnswered, "Proposal %s answers the same message, and is %s.", other.ID, other.Status)
	case other.Kind == TraitDraft && !duplicate && other.Status != ProposalFailed:
		add(WarnAlreadyAnswered, "Proposal %s is a draft of an answer to the same message, and is %s.", other.ID, other.Status)
	case other.Kind == TraitRecipient && other.Status == ProposalUnknown:
		for _, address := range p.Recipients {
			if RecipientTrait(address) == other.Trait {
				add(WarnUnknownOutcome, "It is unknown whether an earlier mail to %s was sent (proposal %s).", address, other.ID)
			}
		}
	}
}

// precedes reports whether the other proposal is ahead of p: approved, attempted, or pending for longer.
func (r Related) precedes(p *Proposal) bool {
	switch r.Status {
	case ProposalPending:
		return !r.CreatedAt.After(p.CreatedAt)
	case ProposalApproved, ProposalExecuting, ProposalExecuted, ProposalFailed, ProposalUnknown:
		return true
	default:
		return false
	}
}
