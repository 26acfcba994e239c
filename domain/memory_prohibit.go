package domain

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// Prohibition is text that must never be kept as memory.
type Prohibition struct {
	// Name is what a refusal says in place of the text.
	Name string `json:"name"`
	// Pattern is a regular expression. Letter case is ignored.
	Pattern string `json:"pattern"`
}

func (p Prohibition) compile() (*regexp.Regexp, error) { return regexp.Compile("(?i)" + p.Pattern) }

func checkProhibitions(prohibitions []Prohibition) error {
	for i, each := range prohibitions {
		field := fmt.Sprintf("assurance.prohibited_memory[%d]", i)
		if err := cmp.Or(Require(field+".name", each.Name, CheckLine), Require(field+".pattern", each.Pattern, CheckLine)); err != nil {
			return err
		}
		pattern, err := each.compile()
		if err != nil {
			return Invalidf(field+".pattern", "%v", err)
		}
		if pattern.MatchString("") {
			return Invalidf(field+".pattern", "matches empty text, so it would prohibit everything")
		}
	}
	return nil
}

// permitMemory never quotes what it finds.
func (r Policy) permitMemory(prefix string, write MemoryWrite) error {
	return cmp.Or(r.permit(prefix+"text", write.Text), r.permit(prefix+"reason", write.Reason))
}

func (r Policy) permit(field, text string) error {
	plain := plainly(text)
	if err := cmp.Or(refuseCredentials(field, text), refuseCredentials(field, plain)); err != nil {
		return err
	}
	for _, each := range slices.Concat(r.ProhibitedMemory, r.Tenant.ProhibitedMemory) {
		pattern, err := each.compile()
		if err != nil {
			return err
		}
		if pattern.MatchString(text) || pattern.MatchString(plain) {
			return Invalidf(field, "is prohibited memory under the rule %q", each.Name)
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

func (a *Assurance) checkMemory(run Run, write MemoryWrite) Check {
	const name = "memory_allowed"
	if write.Kind.Lasting() && run.Contract.Memory == MemoryNone {
		return failed(name, "the contract says memory: none, so only working memory can be written")
	}
	if err := a.policy.permitMemory("arguments.", write); err != nil {
		return failed(name, "%v", err)
	}
	return passed(name, "no rule prohibits keeping this")
}
