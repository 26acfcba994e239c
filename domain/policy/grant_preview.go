package policy

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/countersign/countersign/domain"
)

// PreviewGrant tries the grant on past proposals.
func PreviewGrant(g domain.Grant, recipientFields []string, past []domain.Proposal, runs map[domain.RunID]domain.Run) (domain.GrantPreview, error) {
	condition, err := CompileGrantCondition(g.Condition)
	if err != nil {
		return domain.GrantPreview{}, err
	}
	preview := domain.GrantPreview{Grant: g, Examined: len(past), Covered: []domain.PastProposal{}, MustBeEmpty: []string{}}
	for _, name := range recipientFields {
		if !condition.recipients && !slices.Contains(condition.fields, name) {
			preview.MustBeEmpty = append(preview.MustBeEmpty, name)
		}
	}
	for _, p := range past {
		ofOthers := slices.DeleteFunc(slices.Clone(p.Warnings), func(warning domain.Warning) bool { return warning.ProposalID == "" })
		p.Provenance = condition.TrustRecipients(p.Action, p.Provenance)
		p.Warnings = append(p.Provenance.Warnings(), ofOthers...)
		if !Reaches(g, runs[p.RunID], p.Action) || !condition.Fits(&p) {
			continue
		}
		if HeldBack(g, condition, &p) != "" {
			preview.HeldBack++
		} else {
			preview.Covered = append(preview.Covered, domain.PastProposal{ID: p.ID, RunID: p.RunID, Effect: p.Effect, Status: p.Status, CreatedAt: p.CreatedAt})
		}
	}
	return preview, nil
}

// SuggestGrant returns a cautious grant for the like of a proposal. It never names an address that was
// flagged, since a condition vouches for those that it spells out.
func SuggestGrant(p *domain.Proposal, run domain.Run) (domain.GrantRequest, error) {
	if err := p.RequireSuggestible(); err != nil {
		return domain.GrantRequest{}, err
	}
	action, scope := p.Action, run.ID
	action.Recipients = p.UnflaggedRecipients()
	if run.IsReplier() { // It ends with its one reply.
		scope = *run.ParentID
	}
	return domain.GrantRequest{ExpiresIn: domain.DefaultTimeout, GrantTerms: domain.GrantTerms{Tool: p.Tool, Condition: suggestCondition(action),
		Scope: domain.ScopeRun, RunID: scope, Holder: run.Holder(), Target: p.Target, MaxUses: 10}}, nil
}

// suggestCondition pins whom the action reaches, if anyone, and otherwise the arguments that look like names and not like content.
func suggestCondition(a domain.Action) string {
	fields := a.Fields()
	var parts []string
	if len(a.Recipients) > 0 {
		list, _ := domain.Canonical(a.Recipients) // Text always encodes.
		parts = append(parts, fmt.Sprintf("recipients.all(r, r in %s)", list))
	}
	if a.Tool == domain.ToolMailSend && len(a.Attachments) == 0 {
		parts = append(parts, "!has(arguments.attachments)")
	}
	if address, err := url.Parse(a.Fetches()); err == nil && address.Host != "" {
		return fmt.Sprintf("arguments.url.startsWith(%q)", address.Scheme+"://"+address.Host+"/")
	}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		value := fields[name]
		pinned := len(a.Recipients) == 0 && name != "id" && nameLike(value)
		if slices.Contains(a.RecipientFields, name) {
			pinned = !domain.OnlyAddresses(value)
		}
		if !domain.BlankJSON(value) && (pinned || a.Class == domain.ClassCodeExecution) {
			parts = append(parts, fmt.Sprintf("%s == %s", argumentPath(name), celLiteral(value)))
		}
	}
	if len(parts) == 0 {
		return "true"
	}
	return strings.Join(parts, " && ")
}

var textOrNumber = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|-?\d[\d.e+-]*`)

// celLiteral writes canonical JSON as CEL, which differs only in having no integer beyond 64 bits.
func celLiteral(value json.RawMessage) string {
	return textOrNumber.ReplaceAllStringFunc(string(value), func(word string) string {
		if _, err := strconv.ParseInt(word, 10, 64); errors.Is(err, strconv.ErrRange) {
			return word + ".0"
		}
		return word
	})
}

var prose = regexp.MustCompile(`\\n|^"[^/]* [^/]*"$`)

func nameLike(value json.RawMessage) bool { return len(value) <= 300 && !prose.Match(value) }

var plainField = regexp.MustCompile(`^[A-Za-z_]\w*$`)

func argumentPath(name string) string {
	if plainField.MatchString(name) && !slices.Contains([]string{"in", "true", "false", "null"}, name) {
		return "arguments." + name
	}
	return "arguments[" + strconv.Quote(name) + "]"
}

// GrantQuotes reports whether the grant was given after a proposal was made, and its condition has one of that proposal's values in it.
func GrantQuotes(g domain.Grant, p domain.Proposal) bool {
	if g.Tool != p.Tool || g.CreatedAt.Before(p.CreatedAt) {
		return false
	}
	values := slices.Concat(p.Recipients, p.Strings())
	if address, err := url.Parse(p.Fetches()); err == nil && address.Host != "" {
		values = append(values, address.Scheme+"://"+address.Host+"/")
	}
	return slices.ContainsFunc(values, func(value string) bool {
		quoted, _ := domain.Canonical(value) // Text always encodes.
		return value != "" && (strings.Contains(g.Condition, string(quoted)) || strings.Contains(g.Condition, "'"+value+"'"))
	})
}
