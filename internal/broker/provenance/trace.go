package provenance

import (
	"cmp"
	"context"
	"html"
	"regexp"
	"slices"
	"strings"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/format/markdown"
)

const (
	sourceEdit          = "the owner's edit"
	sourceAccount       = "the owner's own account"
	sourceThread        = "the message being answered"
	sourceConversation  = "this conversation"
	sourceReplyTo       = "the Reply-To header of the message being answered"
	sourceSent          = "the owner's own sent mail"
	sourceCorrespondent = "the people whom the owner has written to"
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
	// Granted counts the actions to an address that a grant approved. It may be nil.
	Granted func(address string) int
}

// tracing is the work on one subject.
type tracing struct {
	*Index
	Subject
	// known has, by key, the values that come from the subject's own thread and account.
	known map[string]domain.Trace
	// kept has, by key, the values that an edit adds or leaves in.
	kept map[string]domain.Trace
	// answered holds the message being answered, if it may be quoted.
	answered Index
	memory   Index
	// conversation has the ids of the messages that count as the one being answered does, and asides those of the rest of its thread.
	conversation, asides map[string]bool
	searches, lookups    int
}

// Trace works out the provenance of an action.
func (x *Index) Trace(ctx context.Context, subject Subject) (domain.Provenance, error) {
	t := &tracing{Index: x, Subject: subject, known: map[string]domain.Trace{}, kept: map[string]domain.Trace{}, memory: remembered(subject.Memories)}
	provenance := domain.Provenance{Later: subject.Action.Context.Later}
	t.refreshSent()
	t.noteThread()
	for _, address := range append([]string{subject.Action.Context.Self}, subject.Action.Context.Aliases...) {
		t.known[address] = domain.Trace{Origin: domain.OriginOwner, Source: sourceAccount}
	}
	if subject.Edits != nil {
		t.noteEdit()
	}
	t.judgeReply(ctx, &provenance)
	for _, address := range subject.Action.Recipients {
		trace, err := t.traceRecipient(ctx, address)
		if err != nil {
			return domain.Provenance{}, err
		}
		provenance.Recipients = append(provenance.Recipients, trace)
	}
	for _, link := range linksIn(wordsWithFiles(subject.Action)) {
		trace, borrowed, err := t.traceLink(ctx, link)
		if err != nil {
			return domain.Provenance{}, err
		}
		provenance.Links = append(provenance.Links, trace)
		if len(provenance.Borrowed) < maxBorrowed {
			provenance.Borrowed = append(provenance.Borrowed, borrowed...)
		}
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
	passages, err := t.passages(ctx)
	provenance.Borrowed = slices.Concat(provenance.Borrowed, passages, t.borrowed(ctx))
	for _, b := range provenance.Borrowed {
		if b.Kind == domain.BorrowedPassage {
			provenance.Passages = append(provenance.Passages, domain.Passage{Source: b.Source, Quote: domain.Excerpt(strings.Join(strings.Fields(b.Value), " "), maxQuote)})
		}
	}
	return provenance, err
}

// Correspondents returns the addresses of the owner's latest mail, as the action's account has them.
func (x *Index) Correspondents(ctx context.Context, action domain.Action) []string {
	t := &tracing{Index: x, Subject: Subject{Action: action}}
	t.refreshSent()
	return domain.BareAddresses(t.usualRecipients(ctx)...)
}

// said returns what the owner's words and memory make of an address or a link.
func (t *tracing) said(key string) domain.Trace {
	said, remembered := t.owners[key], t.memory.owners[key]
	if said.Origin == domain.OriginMentioned && remembered.Origin != domain.OriginMentioned {
		return cmp.Or(remembered, said)
	}
	return cmp.Or(said, remembered)
}

func (t *tracing) trace(ctx context.Context, value, key string, forms ...string) (domain.Trace, error) {
	said := t.said(key)
	if said.Origin == domain.OriginMentioned || t.Action.Context.IsOwn(key) {
		said = cmp.Or(t.known[key], said)
	}
	trace := cmp.Or(t.kept[key], said, t.known[key])
	var err error
	if trace.Origin == "" {
		if trace, err = t.findSource(ctx, forms); trace.Origin == domain.OriginNowhere || trace.Altered {
			trace.Picture = t.picture
		}
	}
	trace.Value = value
	return trace, err
}

// These match the tags in HTML that we made, where any other < is escaped.
var (
	cellOrLine = regexp.MustCompile(`<(br|/td|/th)>`)
	tag        = regexp.MustCompile(`<[^>]*>`)
)

// wordsOf returns all of an action's text that its recipients can read, display names too.
func wordsOf(action domain.Action) string {
	mail, ok := action.Mail()
	switch {
	case !action.TracesLinks(), action.Fetches() != "":
		return ""
	case !ok:
		return strings.Join(action.Strings(), "\n")
	}
	text := mail.Subject + "\n" + mail.Body
	if mail.Format == domain.FormatMarkdown { // Its source can spell a link so that only the reader of its HTML sees one.
		shown, _ := markdown.MailPreview.HTML("", mail.Body) // What is too large is never proposed.
		text += "\n" + html.UnescapeString(tag.ReplaceAllString(cellOrLine.ReplaceAllString(shown, "\n"), ""))
	}
	for _, typed := range slices.Concat(mail.To, mail.Cc, mail.Bcc) {
		if recipient, err := domain.ParseAddress("", typed); err == nil {
			text += "\n" + recipient.Name
		}
	}
	return text
}

// wordsWithFiles adds the words of the attachments that a run wrote. They are no part of wordsOf, since an edit never makes them the owner's.
func wordsWithFiles(action domain.Action) string {
	texts := []string{wordsOf(action)}
	for _, file := range action.Context.Written {
		if action.TracesLinks() {
			texts = append(texts, file.Words)
		}
	}
	return strings.Join(texts, "\n")
}

// noteEdit makes what the edit adds the owner's. The rest keeps its trace, since leaving a value in does not make it the owner's.
func (t *tracing) noteEdit() {
	before, traces := keysOf(t.Edits.Action), tracesByKey(t.Edits.Provenance)
	for key, trace := range traces {
		if trace.Origin != domain.OriginThread || t.editsInPlace() {
			t.kept[key] = trace
		}
	}
	for key := range keysOf(t.Action) {
		if !before[key] {
			t.kept[key] = domain.Trace{Origin: domain.OriginOwner, Source: sourceEdit}
		}
	}
}

// editsInPlace reports whether this is an edit that answers the same message as before.
func (t *tracing) editsInPlace() bool {
	return t.Edits != nil && t.Edits.Reply != nil && t.Action.Reply != nil && t.Edits.Reply.ID == t.Action.Reply.ID
}

// keysOf returns an action's recipients and link keys.
func keysOf(action domain.Action) map[string]bool {
	keys := map[string]bool{}
	for _, address := range slices.Concat(action.Recipients, rememberedAddresses(action)) {
		keys[address] = true
	}
	for _, link := range linksIn(wordsOf(action)) {
		keys[linkKey(link)] = true
	}
	return keys
}

func tracesByKey(provenance domain.Provenance) map[string]domain.Trace {
	traces := map[string]domain.Trace{}
	for _, trace := range slices.Concat(provenance.Recipients, provenance.Addresses) {
		traces[trace.Value] = trace
	}
	for _, trace := range provenance.Links {
		traces[linkKey(trace.Value)] = trace
	}
	return traces
}

// Past these bounds a value is flagged without a source.
const (
	// maxSearches is how many values of one proposal are traced to their source. Any further one has the origin `nowhere`, which warns.
	maxSearches    = 200
	maxSoughtBytes = 1000
)

// findSource looks for the untrusted source of a value, whose forms go from the whole of it to ever less.
func (t *tracing) findSource(ctx context.Context, forms []string) (domain.Trace, error) {
	for i, form := range forms {
		if t.searches++; t.searches > maxSearches || len(form) > maxSoughtBytes {
			continue
		}
		if trace, found, err := t.search(ctx, spellingOf(form)); found || err != nil {
			trace.Altered = i > 0
			return trace, err
		}
	}
	return domain.Trace{Origin: domain.OriginNowhere}, nil
}

// search tries the message being answered, and then what was read, the latest first.
func (t *tracing) search(ctx context.Context, sought spelling) (trace domain.Trace, found bool, err error) {
	for _, read := range slices.Backward(slices.Concat(t.readings, t.answered.readings)) {
		if !read.sketch.mayHaveAll(sought.grams) {
			continue
		}
		texts, err := read.reload(ctx)
		if trace, found = t.traceIn(texts, sought); found || err != nil {
			return trace, found, err
		}
	}
	return domain.Trace{}, false, nil
}

func (t *tracing) traceIn(texts []Text, sought spelling) (domain.Trace, bool) {
	for _, text := range texts {
		if quote, found := sought.quoteFrom(text.Words); found {
			return domain.Trace{Origin: domain.OriginUntrusted, Source: t.sourceOf(text), MessageID: text.MessageID, Quote: quote}, true
		}
	}
	return domain.Trace{}, false
}

// stems returns a link without its scheme, then without its query, then as its host alone.
func stems(link string) []string {
	_, host, rest := splitLink(link)
	path := rest
	if end := strings.IndexAny(rest, "?#"); end >= 0 {
		path = rest[:end]
	}
	return slices.Compact([]string{host + strings.TrimSuffix(rest, "/"), host + strings.TrimSuffix(path, "/"), host})
}
