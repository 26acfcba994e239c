package policy

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/countersign/countersign/domain"
)

// IssueMemory returns the entry. If the request names an edit, from is that edit's run.
func IssueMemory(request domain.MemoryRequest, by domain.Caller, from domain.Run, rules domain.Policy, random domain.Random, now time.Time) (domain.Memory, error) {
	request.Reason = cmp.Or(domain.TrimText(request.Reason), domain.NoReason)
	if request.WorkItemID != "" {
		request.Scope = cmp.Or(request.Scope, domain.ScopeWorkItem)
	}
	entry := request.NewEntry(domain.NewID[domain.MemoryID]("mem", random), cmp.Or(request.WorkItemID, from.WorkItemID), now)
	entry.Owner, entry.Holder = by.Owner, domain.HolderOwner
	entry.Classification = cmp.Or(request.Classification, from.Contract.Classification, domain.Internal)
	entry.Source = domain.MemorySource{RunID: from.ID, EditID: request.EditID, By: by.Actor()}
	switch {
	case !request.Kind.Lasting():
		return domain.Memory{}, domain.Invalidf("kind", "working memory is written only by its run")
	case entry.Scope == domain.ScopeWorkItem && entry.WorkItemID == "":
		return domain.Memory{}, domain.Invalidf("work_item_id", "is needed for the scope work_item, which is the default of the kind project")
	case entry.Scope != domain.ScopeWorkItem && request.WorkItemID != "":
		return domain.Memory{}, domain.Invalidf("work_item_id", "goes only with the scope work_item")
	default:
		return entry, domain.FirstError(by.Actor().RequireOwner(), checkEntry(&entry, rules))
	}
}

// CorrectMemory makes a new version. The old one is not kept.
func CorrectMemory(entry *domain.Memory, by domain.Actor, correction domain.MemoryCorrection, rules domain.Policy, now time.Time) error {
	switch {
	case !entry.Kind.Lasting():
		return domain.Errorf(domain.CodeWrongState, "working memory is its run's own words, so it can be deleted but not corrected")
	case correction.Replaces != 0 && correction.Replaces != entry.Version:
		return domain.Errorf(domain.CodeWrongState, "nothing was saved, because the entry has been corrected since you opened it; read it, and make your change again")
	case correction == domain.MemoryCorrection{}:
		return domain.Invalidf("text", "give a text, or something else to change")
	}
	next := *entry
	if text := correction.Text; text != nil && domain.TrimText(*text) != entry.Text {
		next.Text, next.Source.Provenance = domain.TrimText(*text), domain.Provenance{} // It quotes the old words.
	}
	next.Reason, next.Confidence = cmp.Or(domain.TrimText(correction.Reason), entry.Reason), cmp.Or(correction.Confidence, entry.Confidence)
	next.Classification = cmp.Or(correction.Classification, entry.Classification)
	next.Version, next.CorrectedBy, next.CorrectedAt = entry.Version+1, &by, now
	next.KeepFor(correction.Retention, now)
	err := domain.FirstError(by.RequireOwner(), checkEntry(&next, rules))
	if err == nil {
		*entry = next
	}
	return err
}

func checkEntry(entry *domain.Memory, rules domain.Policy) error {
	write := domain.MemoryWrite{Kind: entry.Kind, Text: entry.Text, Reason: entry.Reason, Confidence: entry.Confidence, Scope: entry.Scope}
	if err := domain.FirstError(write.Check(""), domain.CheckOneOf("classification", entry.Classification, domain.Classifications...)); err != nil {
		return err
	}
	return permitMemory(rules, "", write)
}

func compileProhibition(prohibition domain.Prohibition) (*regexp.Regexp, error) {
	return regexp.Compile("(?i)" + prohibition.Pattern)
}

func checkProhibitions(prohibitions []domain.Prohibition) error {
	for i, each := range prohibitions {
		field := fmt.Sprintf("assurance.prohibited_memory[%d]", i)
		if err := domain.FirstError(domain.Require(field+".name", each.Name, domain.CheckLine), domain.Require(field+".pattern", each.Pattern, domain.CheckLine)); err != nil {
			return err
		}
		pattern, err := compileProhibition(each)
		if err != nil {
			return domain.Invalidf(field+".pattern", "%v", err)
		}
		if pattern.MatchString("") {
			return domain.Invalidf(field+".pattern", "matches empty text, so it would prohibit everything")
		}
	}
	return nil
}

// permitMemory refuses an entry that holds a credential or prohibited text. It never quotes what it finds.
func permitMemory(rules domain.Policy, prefix string, write domain.MemoryWrite) error {
	return domain.FirstError(permit(rules, prefix+"text", write.Text), permit(rules, prefix+"reason", write.Reason))
}

func permit(rules domain.Policy, field, text string) error {
	plain := plainText(text)
	if err := domain.FirstError(refuseCredentials(field, text), refuseCredentials(field, plain)); err != nil {
		return err
	}
	for _, each := range slices.Concat(rules.ProhibitedMemory, rules.Tenant.ProhibitedMemory) {
		pattern, err := compileProhibition(each)
		if err != nil {
			return err
		}
		if pattern.MatchString(text) || pattern.MatchString(plain) {
			return domain.Invalidf(field, "is prohibited memory under the rule %q", each.Name)
		}
	}
	return nil
}

// plainText keeps a line break, an odd space, a wide letter or an invisible character from hiding a match.
func plainText(text string) string {
	visible := strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Cf, r) {
			return -1
		}
		return r
	}, text)
	return strings.Join(strings.Fields(norm.NFKC.String(visible)), " ")
}

func (a *Assurance) checkMemory(run domain.Run, write domain.MemoryWrite) domain.Check {
	const name = "memory_allowed"
	if write.Kind.Lasting() && run.Contract.Memory == domain.MemoryNone {
		return failed(name, "the contract says memory: none, so only working memory can be written")
	}
	if err := permitMemory(a.policy, "arguments.", write); err != nil {
		return failed(name, "%v", err)
	}
	return passed(name, "no rule prohibits keeping this")
}

// ShownMemory is an entry as a driver is shown it. It leaves out the source, which can quote untrusted text.
type ShownMemory struct {
	domain.MemoryRef
	Kind       domain.MemoryKind `json:"kind"`
	Text       string            `json:"text"`
	Standing   string            `json:"standing"`
	Confidence float64           `json:"confidence"`
	Date       string            `json:"date"`
}

// ShownMemories are the result of memory_search.
type ShownMemories struct {
	Memories []ShownMemory `json:"memories"`
}

// ShowMemories returns entries as a driver is shown them.
func ShowMemories(entries []domain.Memory, zone *time.Location) ShownMemories {
	shown := make([]ShownMemory, len(entries))
	for i, entry := range entries {
		shown[i] = ShownMemory{entry.MemoryRef, entry.Kind, entry.Text, "approved by the owner", entry.Confidence, entry.CreatedAt.In(zone).Format(time.DateOnly)}
		if !entry.Kind.Lasting() {
			shown[i].Standing = "your own note, not the owner's words"
		}
	}
	return ShownMemories{shown}
}
