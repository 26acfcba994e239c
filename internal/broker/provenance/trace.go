package provenance

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/countersign/countersign/domain"
)

const (
	sourceEdit    = "the owner's edit"
	sourceAccount = "the owner's own account"
	sourceThread  = "the message being answered"
)

// Subject is an action to trace.
type Subject struct {
	Action domain.Action
	// Edits is the proposal that the owner is changing, if this is an edit.
	Edits *domain.Terms
	// MayQuote is set if the run may read mail. A driver sees its proposals, so they must not show it more.
	MayQuote bool
	// Memories are the entries that the run may recall now.
	Memories []domain.Memory
}

// tracing is the work on one subject.
type tracing struct {
	*Index
	Subject
	// known has, by key, what the subject itself settles: its thread, its account and its edit.
	known map[string]domain.Trace
	kept  map[string]domain.Trace
	// answered holds the message being answered, if it may be quoted.
	answered Index
	memory   Index
	searches int
}

// Trace works out the provenance of an action.
func (x *Index) Trace(ctx context.Context, subject Subject) (domain.Provenance, error) {
	t := &tracing{Index: x, Subject: subject, known: map[string]domain.Trace{}, kept: map[string]domain.Trace{}, memory: remembered(subject.Memories)}
	provenance := domain.Provenance{ReplyTo: t.noteThread(), Later: subject.Action.Context.Later}
	t.known[subject.Action.Context.Self] = domain.Trace{Origin: domain.OriginOwner, Source: sourceAccount}
	if subject.Edits != nil {
		t.noteEdit()
	}
	if t.editsInPlace() {
		provenance.ReplyTo, provenance.Later = subject.Edits.Provenance.ReplyTo, subject.Edits.Provenance.Later
	}
	for _, address := range subject.Action.Recipients {
		trace, err := t.trace(ctx, address, address, address)
		if err != nil {
			return domain.Provenance{}, err
		}
		provenance.Recipients = append(provenance.Recipients, trace)
	}
	for _, link := range linksIn(wordsOf(subject.Action)) {
		trace, err := t.trace(ctx, link, linkKey(link), stems(link)...)
		if err != nil {
			return domain.Provenance{}, err
		}
		provenance.Links = append(provenance.Links, trace)
	}
	var err error
	if address := subject.Action.Fetches(); address != "" {
		provenance.Fetched, err = t.trace(ctx, address, linkKey(address), stems(address)...)
		return provenance, err
	}
	if write, is := subject.Action.MemoryWrite(); is {
		err = t.traceMemory(ctx, write.Text, &provenance)
		return provenance, err
	}
	provenance.Passages, err = t.passages(ctx)
	return provenance, err
}

func (t *tracing) trace(ctx context.Context, value, key string, forms ...string) (domain.Trace, error) {
	said, remembered := t.owners[key], t.memory.owners[key]
	if said.Origin == domain.OriginMentioned && remembered.Origin != domain.OriginMentioned {
		said = cmp.Or(remembered, said)
	}
	if said = cmp.Or(said, remembered); said.Origin == domain.OriginMentioned || key == t.Action.Context.Self {
		said = cmp.Or(t.known[key], said)
	}
	trace := cmp.Or(t.kept[key], said, t.known[key])
	var err error
	if trace.Origin == "" {
		trace, err = t.blame(ctx, forms)
	}
	trace.Value = value
	return trace, err
}

// noteThread takes in the message being answered, and returns its Reply-To addresses that are not the sender's.
func (t *tracing) noteThread() (diverted []string) {
	parent := t.Action.Context.Answered
	if parent == nil {
		return nil
	}
	thread := domain.Trace{Origin: domain.OriginThread, Source: sourceThread}
	for _, address := range domain.BareAddresses(slices.Concat([]string{parent.From}, parent.To, parent.Cc)...) {
		t.known[address] = thread
	}
	for _, link := range linksIn(parent.Subject + "\n" + parent.Text) {
		t.known[linkKey(link)] = thread
	}
	if t.MayQuote {
		t.answered.Hold(message{ID: t.Action.Reply.ID, From: parent.From, To: parent.To, Cc: parent.Cc,
			ReplyTo: parent.ReplyTo, Subject: parent.Subject, Text: parent.Text}.texts()...)
	}
	sender := domain.BareAddresses(parent.From)
	return slices.DeleteFunc(domain.BareAddresses(parent.ReplyTo...), func(address string) bool { return slices.Contains(sender, address) })
}

// wordsOf returns all of an action's text that its recipients can read, display names too.
func wordsOf(action domain.Action) string {
	mail, ok := action.Mail()
	switch {
	case !action.Class.TracesLinks(), action.Fetches() != "":
		return ""
	case !ok:
		return strings.Join(action.Strings(), "\n")
	}
	text := mail.Subject + "\n" + mail.Body
	for _, typed := range slices.Concat(mail.To, mail.Cc, mail.Bcc) {
		if recipient, err := domain.ParseAddress("", typed); err == nil {
			text += "\n" + recipient.Name
		}
	}
	return text
}
