package display

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/countersign/countersign/domain"
)

// Grant says a grant in one line, such as "Replies to ada@example.org, any text, no attachments, 10 times, until Friday".
// Its end is in the zone of now.
func Grant(grant domain.Grant, now time.Time) string {
	uses := map[int]string{0: "any number of times", 1: "once"}[grant.MaxUses]
	runs := map[domain.GrantScope]string{domain.ScopeRun: "in one run", domain.ScopeWorkItem: "in one task"}[grant.Scope]
	until := "until " + Day(grant.ExpiresAt, now)
	if grant.Scope == domain.ScopeRun && grant.Status.InForce() {
		until += " at the latest"
	}
	return commas(GrantedCalls(grant), moneyWords(grant.MoneyLimits), cmp.Or(uses, Counted(grant.MaxUses, "time")), runs, until)
}

func moneyWords(limits domain.MoneyLimits) string {
	if limits.Amount == "" {
		return ""
	}
	period := "all"
	if limits.Period == domain.Duration(domain.Day) { // It is no day of the calendar.
		period = "any 24 hours"
	} else if limits.Period > 0 {
		period = "any " + Duration(limits.Period)
	}
	return fmt.Sprintf("%s up to %s each and %s in %s", limits.Amount, limits.MaxAmount, limits.MaxTotal, period)
}

// Spent says how much of a grant's total counts now, or is empty if it has none.
func Spent(grant domain.Grant) string {
	if grant.Amount == "" {
		return ""
	}
	return fmt.Sprintf("%s of %s", grant.Spent, grant.MaxTotal)
}

// Day names the moment at which something ends. Midnight is said as the day that it closes.
func Day(end, now time.Time) string {
	end = end.In(now.Location())
	clock := end.Format(" at 15:04")
	if last := end.Add(-time.Microsecond); last.Day() != end.Day() {
		end, clock = last, ""
	}
	date := func(at time.Time) time.Time { return time.Date(at.Year(), at.Month(), at.Day(), 0, 0, 0, 0, time.UTC) }
	switch days := date(end).Sub(date(now)) / domain.Day; {
	case days == 0 && clock == "":
		return "the end of today"
	case days == 0:
		return "today" + clock
	case days > 0 && days < 7:
		return end.Format("Monday") + clock
	case end.Year() == now.Year():
		return end.Format("2 January") + clock
	default:
		return end.Format("2 January 2006") + clock
	}
}

// GrantedCalls says which calls a grant covers, without its number of uses and its end.
func GrantedCalls(grant domain.Grant) string {
	if grant.Erased() {
		return fmt.Sprintf("Calls of %s under a condition that has been erased", grant.Tool)
	}
	calls := Choices(grant.Tool, choicesOf(grant).GrantChoices)
	if grant.Amount != "" {
		return strings.TrimSuffix(calls, " with any arguments")
	}
	return calls
}

// Choices says which calls of a tool a condition allows. What words cannot say of it is quoted as CEL.
func Choices(tool domain.ToolName, choices domain.GrantChoices) string {
	c := grantChoices{choices}
	var parts []string
	if tool.WritesMail() {
		whom := c.mailRecipients()
		if whom == "" {
			return "No mail, since it names no recipient"
		}
		parts = []string{c.kind(tool) + " to " + whom}
		if !c.limits("subject") && !c.limits("body") {
			parts = append(parts, "any text")
		}
	} else if tool == domain.ToolCodeRun && len(c.Arguments)+len(c.Other) == 0 {
		return "Any code in the sandbox"
	} else if tool == domain.ToolBrowserOpen && len(c.Arguments)+len(c.Other) > 0 {
		parts = []string{"Visits in the browser"}
	} else if parts = []string{"Calls of " + string(tool)}; c.recipients() != "" {
		parts[0] += " to " + c.recipients()
	} else if len(c.Arguments)+len(c.Other) == 0 {
		parts[0] += " with any arguments"
	}
	for _, limit := range c.Arguments {
		if !tool.WritesMail() || limit.Name != "to" || c.recipients() != "" || len(c.exactTo()) == 0 {
			parts = append(parts, limitWords(tool, limit))
		}
	}
	if tool.WritesMail() {
		parts = append(parts, c.attachments())
	}
	if len(c.Other) > 0 {
		parts = append(parts, "only if "+strings.Join(c.Other, ", and if "))
	}
	return commas(parts...)
}

func limitWords(tool domain.ToolName, limit domain.ArgumentLimit) string {
	value := string(limit.Value)
	if text, is := limit.Text(); is {
		value = "“" + text + "”"
	}
	name := limit.Name
	if tool.WritesMail() && name == "body" {
		name = "text"
	}
	return name + " " + strings.ReplaceAll(string(limit.Test), "_", " ") + " " + value
}

// grantChoices adds the phrases of a grant to its choices.
type grantChoices struct{ domain.GrantChoices }

func choicesOf(grant domain.Grant) grantChoices {
	return grantChoices{*cmp.Or(grant.Choices, &domain.GrantChoices{Other: []string{grant.Condition}})}
}

// limits reports whether the condition says anything of an argument.
func (c grantChoices) limits(name string) bool {
	return slices.Contains(c.Mentioned, name) || slices.ContainsFunc(c.Arguments, func(l domain.ArgumentLimit) bool { return l.Name == name })
}

func (c grantChoices) fixes(name string) bool {
	return slices.ContainsFunc(c.Arguments, func(l domain.ArgumentLimit) bool { return l.Name == name && l.Test == domain.TestIs })
}

func (c grantChoices) kind(tool domain.ToolName) string {
	kind := cmp.Or(map[domain.GrantKind]string{domain.GrantReplies: "replies", domain.GrantNoForwards: "replies and new mail"}[c.Kind], "replies, new mail and forwards")
	if tool == domain.ToolMailDraft {
		return "Drafts of " + kind
	}
	return Capital(kind)
}

func (c grantChoices) recipients() string {
	names := slices.Clone(c.To)
	for i, name := range names {
		if at, is := strings.CutPrefix(name, "@"); is {
			names[i] = "anyone at " + at
		}
	}
	switch {
	case c.Together && len(names) > 1:
		return series(names, "and") + " together"
	case len(names) == 0 && c.Anyone:
		return "anyone"
	default:
		return series(names, "or")
	}
}

// exactTo returns what a mail's To must be, if the condition says so.
func (c grantChoices) exactTo() (to []string) {
	for _, limit := range c.Arguments {
		if limit.Name == "to" && limit.Test == domain.TestIs && json.Unmarshal(limit.Value, &to) == nil {
			return to
		}
	}
	return nil
}

// mayCopy reports whether a condition that only fixes To lets Cc or Bcc be filled.
func (c grantChoices) mayCopy() bool {
	return c.limits("cc") || c.limits("bcc") || c.limits("recipients")
}

func (c grantChoices) mailRecipients() string {
	switch to := c.exactTo(); {
	case c.recipients() != "":
		return c.recipients()
	case len(to) > 0 && c.mayCopy():
		return series(to, "and") + ", with copies"
	case len(to) > 0:
		return series(to, "and") + ", no Cc or Bcc"
	case c.limits("to") || c.mayCopy():
		return "recipients that fit the rest"
	default:
		return ""
	}
}

func (c grantChoices) attachments() string {
	written := ""
	if len(c.Written) > 0 {
		written = " and the agent’s own " + series(c.Written, "or")
	}
	switch {
	case c.fixes("attachments"): // That limit has been said.
		return ""
	case c.Attachments == domain.AttachNone:
		return "no attachments"
	case c.Attachments == domain.AttachDocuments && !c.MayForward():
		return "with the task’s documents" + written
	default:
		return "with any documents or files of other mail" + written
	}
}

// Unlimited lists what a grant leaves to the agent, which its one line could let a reader overlook.
func Unlimited(grant domain.Grant) (free []string) {
	if grant.Erased() {
		return nil
	}
	c := choicesOf(grant)
	add := func(applies bool, words string) {
		if applies {
			free = append(free, words)
		}
	}
	if mail := grant.Tool.WritesMail(); mail && c.mailRecipients() == "" {
		return nil
	} else if mail {
		add(!c.fixes("body"), "What the mail says. The agent can promise or agree to things in your name.")
		add(c.fixes("body") && !c.fixes("subject"), "The subject.")
		add(c.recipients() == "anyone", "Who gets it, as long as no recipient raises a warning.")
		add(len(c.To) > 0 && !c.Together, "Whether a recipient is in To, Cc or Bcc.")
		add(c.Kind == domain.GrantReplies, "Which message it answers and quotes.")
		add(c.MayForward(), "Which message it forwards.")
		add(c.Attachments != domain.AttachNone && !c.fixes("attachments"), "Which files it attaches, of the kinds that are allowed.")
		add(c.Attachments != domain.AttachNone && (len(c.Written) > 0 || c.limits("files")), "What the agent writes into its own files.")
		add(!c.fixes("from"), "Which of your addresses it comes from.")
		add(grant.Tool == domain.ToolMailSend && !c.fixes("send_at"), "Whether it goes at once or later.")
	} else {
		add(c.recipients() == "anyone", "Whom it reaches, as long as no recipient raises a warning.")
		for _, limit := range c.Arguments {
			add(limit.Test != domain.TestIs, "The rest of "+limit.Name+".")
		}
		add(grant.Amount != "", "Who is paid, and in which currency, unless it names those arguments.")
		add(true, "Any argument that it does not name, except that a recipient field must then be empty.")
	}
	add(grant.MaxUses == 0, "How often it is used.")
	add(grant.Scope == domain.ScopeStanding, "Which run uses it.")
	add(len(c.Other) > 0, "(The part after “only if” may limit some of these.)")
	return free
}

// GrantEnded says why a grant has ended, in a sentence. It is empty for one that has not.
func GrantEnded(grant domain.Grant) string {
	by := cmp.Or(grant.EndedBy, &domain.Actor{}).Name
	return map[domain.GrantEnd]string{
		domain.EndUsedUp:       "It has been used as often as it allowed.",
		domain.EndTimeUp:       "Its time ran out.",
		domain.EndRunEnded:     "Its run ended.",
		domain.EndRevoked:      by + " revoked it.",
		domain.EndTokenRevoked: by + " revoked the agent token that held it.",
		domain.EndToolChanged:  "Its tool was changed or removed after it was given.",
		domain.EndRoleLost:     "Its owner was removed, or given a role with no work of its own.",
		domain.EndErased:       "It was erased with the work that it quoted.",
		domain.EndRestored:     "The records were restored from a backup, so nobody knows how much of its limit is left. Give a new grant if you still want one.",
	}[grant.EndedBecause]
}

func commas(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ", ")
}

// series joins words as in "a, b or c".
func series(words []string, conjunction string) string {
	if last := len(words) - 1; last > 0 {
		return Listed(words[:last]) + " " + conjunction + " " + words[last]
	}
	return Listed(words)
}
