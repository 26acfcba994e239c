package cli

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/countersign/countersign/client"
	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/format/period"
)

const maxGrantUses = 1_000_000

// grantLimits are what a person has changed of a grant. A zero field changes nothing.
type grantLimits struct {
	condition string
	choices   choiceChanges
	until     time.Time
	scope     domain.GrantScope
	uses      int
	expiresIn domain.Duration
	inherit   bool
	disclose  bool
}

func (l *grantLimits) addFlags(flags *pflag.FlagSet, condition, uses, expiresIn string) {
	// An empty one is refused, or a script whose variable is unset would get the suggestion instead.
	flags.Func("condition", "advanced: which calls the grant covers, as `CEL` over arguments and recipients ("+condition+")", func(text string) error {
		if l.condition = strings.TrimSpace(text); l.condition == "" {
			return errors.New("must not be empty")
		}
		return nil
	})
	flags.BoolVar(&l.inherit, "inherit", false, "also cover the children of the runs in its scope")
	flags.BoolVar(&l.disclose, "may-disclose", false, "let the agent tell anything that it has read to the recipients whose addresses it names")
	addCountFlag(flags, &l.uses, "max-uses", maxGrantUses, "the most calls that the grant covers, by default "+uses)
	addDurationFlag(flags, &l.expiresIn, "expires-in", "how long the grant lasts", expiresIn)
	flags.Func("until", "the grant's last `day`, such as Friday, tomorrow or 2026-03-31", func(text string) (err error) {
		l.until, err = period.Until("until", text, time.Now())
		return err
	})
}

// addChangeFlags adds the flags that change a suggested grant.
func (l *grantLimits) addChangeFlags(flags *pflag.FlagSet) {
	l.addFlags(flags, "default: as suggested", "as suggested", "as suggested")
	l.choices.addFlags(flags, "as suggested", "as suggested")
	addChoiceFlag(flags, &l.scope, "scope", "which runs the grant covers", domain.ScopeRun, domain.ScopeRun, domain.ScopeWorkItem, domain.ScopeStanding)
}

func (l *grantLimits) any() bool {
	return l.choices.any() || l.condition != "" || l.scope != "" || l.uses != 0 || l.expiresIn != 0 || !l.until.IsZero() || l.inherit || l.disclose
}

// applyTo changes all but the choices.
func (l *grantLimits) applyTo(request domain.GrantRequest) domain.GrantRequest {
	request.Condition, request.Scope = cmp.Or(l.condition, request.Condition), cmp.Or(l.scope, request.Scope)
	request.MaxUses, request.ExpiresIn = cmp.Or(l.uses, request.MaxUses), cmp.Or(l.expiresIn, request.ExpiresIn)
	if !l.until.IsZero() {
		request.Until, request.ExpiresIn = l.until, 0
	}
	request.Inherit, request.MayDisclose = request.Inherit || l.inherit, request.MayDisclose || l.disclose
	return request
}

// suggestGrant shows and returns the grant that the server suggests for calls like this proposal, with the person's changes.
func (c *console) suggestGrant(ctx context.Context, proposal domain.Proposal, changes grantLimits) (domain.GrantRequest, error) {
	request, err := withRetry(ctx, c, func() (domain.GrantRequest, error) { return c.api.SuggestGrant(ctx, proposal.ID) })
	if err != nil {
		return request, err
	}
	run, err := c.getRun(ctx, proposal.RunID)
	if err != nil {
		return request, err
	}
	if request = changes.applyTo(request); request.Scope != domain.ScopeRun {
		request.RunID = ""
	}
	if request.Scope == domain.ScopeWorkItem {
		request.WorkItemID = run.WorkItemID
	}
	try := func() (domain.GrantPreview, error) { return c.api.PreviewGrant(ctx, request) }
	preview, err := withRetry(ctx, c, try)
	if err == nil && changes.choices.any() { // The first preview has taken the condition apart.
		if request.Condition, err = changes.choices.applyTo(request.Tool, *cmp.Or(preview.Grant.Choices, &domain.GrantChoices{Other: []string{request.Condition}})); err == nil {
			preview, err = withRetry(ctx, c, try)
		}
	}
	if err == nil && !c.json {
		c.showPreview(ctx, preview)
	}
	return request, err
}

func allowPrompt(tool domain.ToolName) string {
	choices := "[a] an argument"
	if tool.WritesMail() {
		choices = "[t] to  [k] kind  [f] files"
	}
	return "Approve, and give this grant? [y] yes  " + choices + "  [u] uses  [x] expiry  [s] scope  [c] CEL  [b] back:"
}

// grantChanges gives, for each key, the flag that reads the answer and the question.
var grantChanges = map[string]struct{ flag, prompt string }{
	"t": {"to", "To whom: addresses, @example.org or anyone (Enter keeps it):"},
	"k": {"kind", "Which mail: replies, no_forwards or any (Enter keeps it):"},
	"f": {"attachments", "Which files: none, documents or any (Enter keeps it):"},
	"a": {"is", "An argument and the text that it must be, as NAME=TEXT (Enter adds none):"},
	"c": {"condition", "Condition, as CEL (Enter keeps it):"},
	"s": {"scope", "Scope: run, work_item or standing (Enter keeps it):"},
	"u": {"max-uses", "The most uses (Enter keeps it):"},
	"x": {"expires-in", "Its last day, such as Friday, or how long, such as 90m or 2d (Enter keeps it):"},
}

var errWentBack = errors.New("not approved, and no grant was given")

// confirmGrant lets the person change a suggested grant until they say yes to the one on the screen.
func (c *console) confirmGrant(open context.Context, proposal domain.Proposal, changes grantLimits) (domain.GrantRequest, error) {
	request, err := c.suggestGrant(open, proposal, changes)
	for err == nil {
		var choice string
		if choice, err = c.askAfterShowing(open, allowPrompt(proposal.Tool)); err != nil || isYes(choice) {
			break
		}
		choice = strings.ToLower(choice)
		if choice == "b" || choice == "back" || choice == "n" || choice == "no" {
			return request, errWentBack
		}
		if change, known := grantChanges[choice]; known {
			err = c.changeGrant(open, proposal, change.flag, change.prompt, &changes, &request)
		}
	}
	if open.Err() != nil {
		return request, context.Cause(open)
	}
	return request, err
}

// changeGrant asks for one value. If that is refused, it says why and leaves the grant as it was.
func (c *console) changeGrant(open context.Context, proposal domain.Proposal, flag, prompt string, changes *grantLimits, request *domain.GrantRequest) error {
	answer, err := c.ask(open, prompt)
	if err != nil || answer == "" {
		return err
	}
	tried, flags := *changes, pflag.NewFlagSet("", pflag.ContinueOnError)
	tried.addChangeFlags(flags)
	tried.inherit, tried.disclose = changes.inherit, changes.disclose // Adding their flags has cleared them.
	switch flag {
	case "to":
		tried.choices.To = nil
	case "condition": // It takes the place of all that was chosen.
		tried.choices = choiceChanges{}
	case "expires-in":
		if tried.until = (time.Time{}); new(domain.Duration).UnmarshalText([]byte(answer)) != nil {
			flag = "until"
		}
	}
	if err = flags.Lookup(flag).Value.Set(answer); err == nil {
		var drafted domain.GrantRequest
		if drafted, err = c.suggestGrant(open, proposal, tried); err == nil {
			*changes, *request = tried, drafted
			return nil
		} else if client.CodeOf(err) == "" {
			return err
		}
	}
	c.say("The grant above was not changed:")
	c.block(err.Error())
	c.keys.forgetQueued() // A yes that follows in a pipe was meant for the change.
	return nil
}
