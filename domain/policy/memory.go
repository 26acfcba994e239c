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
func IssueMemory(r domain.MemoryRequest, by domain.Caller, from domain.Run, policy domain.Policy, random domain.Random, now time.Time) (domain.Memory, error) {
	r.Reason = cmp.Or(domain.TrimText(r.Reason), domain.NoReason)
	if r.WorkItemID != "" {
		r.Scope = cmp.Or(r.Scope, domain.ScopeWorkItem)
	}
	entry := r.NewEntry(domain.NewID[domain.MemoryID]("mem", random), cmp.Or(r.WorkItemID, from.WorkItemID), now)
	entry.Owner, entry.Holder = by.Owner, domain.HolderOwner
	entry.Classification = cmp.Or(r.Classification, from.Contract.Classification, domain.Internal)
	entry.Source = domain.MemorySource{RunID: from.ID, EditID: r.EditID, By: by.Actor()}
	switch {
	case !r.Kind.Lasting():
		return domain.Memory{}, domain.Invalidf("kind", "working memory is written only by its run")
	case entry.Scope == domain.ScopeWorkItem && entry.WorkItemID == "":
		return domain.Memory{}, domain.Invalidf("work_item_id", "is needed for the scope work_item, which is the default of the kind project")
	case entry.Scope != domain.ScopeWorkItem && r.WorkItemID != "":
		return domain.Memory{}, domain.Invalidf("work_item_id", "goes only with the scope work_item")
	default:
		return entry, domain.FirstError(by.Actor().RequireOwner(), checkEntry(&entry, policy))
	}
}

// CorrectMemory makes a new version. The old one is not kept.
func CorrectMemory(m *domain.Memory, by domain.Actor, correction domain.MemoryCorrection, policy domain.Policy, now time.Time) error {
	switch {
	case !m.Kind.Lasting():
		return domain.Errorf(domain.CodeWrongState, "working memory is its run's own words, so it can be deleted but not corrected")
	case correction.Replaces != 0 && correction.Replaces != m.Version:
		return domain.Errorf(domain.CodeWrongState, "nothing was saved, because the entry has been corrected since you opened it; read it, and make your change again")
	case correction == domain.MemoryCorrection{}:
		return domain.Invalidf("text", "give a text, or something else to change")
	}
	next := *m
	if text := correction.Text; text != nil && domain.TrimText(*text) != m.Text {
		next.Text, next.Source.Provenance = domain.TrimText(*text), domain.Provenance{} // It quotes the old words.
	}
	next.Reason, next.Confidence = cmp.Or(domain.TrimText(correction.Reason), m.Reason), cmp.Or(correction.Confidence, m.Confidence)
	next.Classification = cmp.Or(correction.Classification, m.Classification)
	next.Version, next.CorrectedBy, next.CorrectedAt = m.Version+1, &by, now
	next.KeepFor(correction.Retention, now)
	err := domain.FirstError(by.RequireOwner(), checkEntry(&next, policy))
	if err == nil {
		*m = next
	}
	return err
}

func checkEntry(m *domain.Memory, policy domain.Policy) error {
	write := domain.MemoryWrite{Kind: m.Kind, Text: m.Text, Reason: m.Reason, Confidence: m.Confidence, Scope: m.Scope}
	if err := domain.FirstError(write.Check(""), domain.CheckOneOf("classification", m.Classification, domain.Classifications...)); err != nil {
		return err
	}
	return permitMemory(policy, "", write)
}

func compileProhibition(p domain.Prohibition) (*regexp.Regexp, error) {
	return regexp.Compile("(?i)" + p.Pattern)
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

// permitMemory never quotes what it finds.
func permitMemory(r domain.Policy, prefix string, write domain.MemoryWrite) error {
	return domain.FirstError(permit(r, prefix+"text", write.Text), permit(r, prefix+"reason", write.Reason))
}

func permit(r domain.Policy, field, text string) error {
	plain := plainly(text)
	if err := domain.FirstError(refuseCredentials(field, text), refuseCredentials(field, plain)); err != nil {
		return err
	}
	for _, each := range slices.Concat(r.ProhibitedMemory, r.Tenant.ProhibitedMemory) {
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

// plainly keeps a line break, an odd space, a wide letter or an invisible character from hiding a match.
func plainly(text string) string {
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
