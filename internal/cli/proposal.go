package cli

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/display"
)

// screenful is how many lines a small terminal shows above a prompt.
const screenful = 20

// showProposal shows what a decision turns on, without asking the mail account.
func (c *console) showProposal(ctx context.Context, proposal domain.Proposal) {
	c.showProposalIn(ctx, proposal, domain.Situation{}, false)
}

// showToDecide also shows the conversation that a mail answers, and what would stop the mail.
func (c *console) showToDecide(ctx context.Context, proposal domain.Proposal) {
	c.showProposalIn(ctx, proposal, c.situationOf(ctx, proposal), false)
}

// showProposalIn shows the warnings, the action, what it answers and why it is wanted, and the rest only with details.
// The warnings come again at the end if a long text has pushed them out of sight.
func (c *console) showProposalIn(ctx context.Context, proposal domain.Proposal, situation domain.Situation, details bool) {
	c.say("Proposal %s (%s)", proposal.ID, proposal.Status)
	warnings := slices.Concat(situation.Warnings, proposal.Warnings)
	c.showWarnings(warnings)
	lines := &lineCounter{Writer: c.out}
	c.out = lines
	defer func() { c.out = lines.Writer }()

	if proposal.Letter == nil {
		c.showKind(proposal)
	}
	action, folded := proposal.Action, !details && len(situation.Conversation) > 0 && proposal.QuotesWithin()
	if folded { // The conversation has the same words.
		letter := *action.Letter
		letter.Original, action.Letter = nil, &letter
	}
	if c.showAction(action); folded {
		c.say("The message that it answers is quoted below that.")
		c.blank()
	}
	if proposal.Held != nil {
		c.field("Picture", c.commandLine("attachment %s %s", proposal.ID, proposal.Held.Picture.Name))
	}
	c.fields("From outside", display.Borrowed(proposal.CurrentProvenance().Borrowed))
	c.showChanges(ctx, proposal)
	c.showConversation(proposal, situation)
	c.field("Reason", proposal.Reason)
	c.field("Alternative", proposal.Alternative)
	c.field("Effect", proposal.Effect)
	if !proposal.Erased() {
		c.field("Caution", proposal.ViewOrDefault().Words.Caution)
	}
	c.showUndo(proposal.Action)
	if proposal.Status.Unclaimed() {
		c.field("Expires", fmt.Sprintf("%s (%s)", timeText(proposal.Expiry()), display.TimeLeft(proposal.Expiry())))
	}
	if len(situation.Warnings) == 0 {
		c.field("Account", ifSet("It could not be checked: %s", situation.Unchecked))
	}
	if details {
		c.showDetails(proposal)
	} else if !c.inDemo {
		c.field("Details", c.commandLine("show %s", proposal.ID))
	}
	c.showOutcome(proposal)
	if lines.count > screenful {
		c.showWarnings(warnings)
	}
	c.offerRemedies(ctx, proposal, situation)
}

func (c *console) showWarnings(warnings []domain.Warning) {
	for _, warning := range warnings {
		c.field("WARNING", warning.Message)
	}
}

// lineCounter counts the lines that are written through it.
type lineCounter struct {
	io.Writer
	count int
}

func (l *lineCounter) Write(text []byte) (int, error) {
	l.count += bytes.Count(text, []byte("\n"))
	return l.Writer.Write(text)
}

// showKind says what kind of action this is, and where it acts. A mail's own headers say that.
func (c *console) showKind(proposal domain.Proposal) {
	c.field("Tool", fmt.Sprintf("%s (%s)", proposal.Tool, proposal.Class))
	c.field("Target", string(proposal.Target))
}

// showDetails shows what few decisions turn on.
func (c *console) showDetails(proposal domain.Proposal) {
	if proposal.Letter != nil {
		c.showKind(proposal)
	}
	c.showOrigins(proposal.CurrentProvenance())
	c.showChecks(proposal.Verdict)
	c.field("Run", string(proposal.RunID))
	c.field("Edit of", string(proposal.Replaces))
	c.field("Digest", string(proposal.Digest))
}

// showAction shows every argument, laid out by the tool's view.
func (c *console) showAction(action domain.Action) {
	if len(action.Fields()) == 0 {
		c.field("Arguments", compact(action.Arguments))
	}
	content := display.ContentOf(action)
	if letter := action.Letter; letter != nil {
		c.field("From", letter.From)
		c.field("Reply-To", letter.ReplyTo)
	}
	for _, field := range content.Addresses {
		c.fields(field.Name(), field.List())
	}
	if title := content.Title; title != nil {
		c.field(title.Name(), cmp.Or(title.Text(), `""`))
	}
	for _, field := range content.Details {
		c.showDetail(field)
	}
	if action.Reply != nil {
		c.field("Replies to", fmt.Sprintf("“%s” from %s", display.Gist(action.Reply.Subject, gistLength), display.Gist(action.Reply.From, gistLength)))
	}
	for _, attachment := range action.Attachments {
		c.field("Attachment", documentText(attachment)+ifSet(", %s", display.FileSource(action, attachment)))
	}
	if content.Body != nil {
		c.showBody(content.Body.Text(), action.Letter)
	}
}

// showBody shows a mail's body with all that is added to it.
func (c *console) showBody(body string, letter *domain.Letter) {
	if letter != nil {
		if letter.HTML != "" {
			c.field("Format", "Markdown, which the HTML part lays out")
		}
		if letter.Original != nil {
			c.field("Original", letter.Original.Warning)
		}
		body = letter.Plain(body)
	}
	c.blank()
	c.block(body)
	c.blank()
}

// showDetail gives a value in full: as JSON, or line by line if it is text of several lines.
// The name of an argument that the view does not label is the caller's choice, so it cannot stand where our labels do.
func (c *console) showDetail(field display.Field) {
	lines, members := !field.IsJSON() && strings.Contains(field.Text(), "\n"), domain.Action{Arguments: field.Value}.Fields()
	switch {
	case field.Label == "" && lines:
		c.field("Argument", argumentName(field.Argument)+":")
		c.field("", field.Text())
	case field.Label == "":
		c.field("Argument", argumentName(field.Argument)+": "+compact(field.Value))
	case len(members) > 0:
		for _, name := range slices.Sorted(maps.Keys(members)) {
			c.field(field.Label, argumentName(name)+": "+compact(members[name]))
		}
	case lines, field.Kind == domain.FieldLine && field.Text() != "":
		c.field(field.Label, field.Text())
	default:
		c.field(field.Label, compact(field.Value))
	}
}

// argumentName quotes a name that could pass for a name and a value.
func argumentName(name string) string {
	if plainWord.MatchString(name) && !strings.ContainsAny(name, ":=") {
		return name
	}
	return strconv.Quote(name)
}

func (c *console) showUndo(action domain.Action) {
	undo := action.Undo
	if undo == nil || action.Tool == domain.ToolMailDraft {
		c.field("Undo", display.Undoing(action))
		return
	}
	c.field("Undo", fmt.Sprintf("It can be undone by %s %s", undo.Tool, compact(undo.Arguments)))
	for _, name := range slices.Sorted(maps.Keys(undo.FromResult)) {
		c.field("", fmt.Sprintf("with %s from %s", argumentName(name), undo.FromResult[name]))
	}
}

func (c *console) showOrigins(provenance domain.Provenance) {
	if fetched := provenance.Fetched; fetched.Value != "" {
		c.field("Address", fetched.Value+" is "+fetched.Explain())
	}
	c.field("Wording", display.Wording(provenance.Wording))
	label := "Provenance"
	for _, trace := range slices.Concat(provenance.Recipients, provenance.Addresses, provenance.Links) {
		c.field(label, trace.Value+" is "+trace.Explain())
		label = ""
	}
}

// fields gives each value a line of its own, since a name may hold a comma.
func (c *console) fields(label string, values []string) {
	for _, value := range values {
		c.field(label, value)
	}
}

func (c *console) showChecks(verdict domain.Verdict) {
	label := "Checks"
	for _, check := range verdict.Checks {
		c.field(label, fmt.Sprintf("%s %s: %s", check.Result, check.Name, check.Reason))
		label = ""
	}
}

func (c *console) showOutcome(proposal domain.Proposal) {
	c.showQuorum(proposal)
	if decision := proposal.Decision; decision != nil {
		c.field("Decision", decisionText(*decision, proposal.GrantID))
	}
	if proposal.Settlement != nil {
		c.field("Settled", decisionText(*proposal.Settlement, ""))
	}
	c.field("Edited to", string(proposal.ReplacedBy))
	if proposal.Error != nil {
		c.field("Cause", proposal.Error.Message)
	}
	c.showReceipt(proposal.Receipt)
	if proposal.Status == domain.ProposalUnknown && !proposal.LookedAt.IsZero() {
		c.field("Last look", timeText(proposal.LookedAt)+", which found no trace")
	}
	c.field("Undo run", string(proposal.UndoRunID))
	c.field("Again in", string(proposal.AgainRunID))
}

var receiptSources = map[domain.ReceiptSource]string{
	domain.ReceiptResponse:   "confirmed by the target",
	domain.ReceiptReconciled: "found later at the target",
	domain.ReceiptRestored:   "found at the target after a restore",
	domain.ReceiptCaller:     "on the caller's word",
	domain.ReceiptOwner:      "on the owner's word",
}

func (c *console) showReceipt(receipt *domain.Receipt) {
	if receipt != nil {
		c.field("Receipt", fmt.Sprintf("%s at %s", receiptSources[receipt.Source], timeText(receipt.At)))
		c.field("Message", receipt.MessageID)
		c.field("Result", compact(receipt.Result))
		c.showRefused(receipt)
	}
}

func (c *console) showRefused(receipt *domain.Receipt) {
	for _, refused := range receipt.Refused {
		c.field("Refused", refused.Address+": "+refused.Reason)
	}
}
