package compat

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Declared holds the names that the changelog says are broken since some release.
// A name is what a comparison prints before the colon, such as a config key or a line of a listing.
type Declared []string

var (
	tableRow = regexp.MustCompile(`^\|(.*?[^\\])\|(.*)\|$`)
	codeSpan = regexp.MustCompile("`([^`]+)`")
	letter   = regexp.MustCompile(`\pL`)
)

// DeclaredSince reads the "Breaking changes" tables above a release's heading. The names are the code spans of the first column.
// A row with no upgrade step is an error.
func DeclaredSince(changelog, version string) (declared Declared, err error) {
	var inBreaks bool
	for line := range strings.Lines(changelog) {
		line = strings.TrimSpace(line)
		if line == "## "+version {
			return declared, nil
		}
		if strings.HasPrefix(line, "#") {
			inBreaks = line == "### Breaking changes"
		}
		if !inBreaks || !strings.HasPrefix(line, "|") || !letter.MatchString(line) {
			continue
		}
		cells := tableRow.FindStringSubmatch(line)
		if cells == nil || !letter.MatchString(cells[2]) {
			return nil, fmt.Errorf("CHANGELOG.md declares a break with no upgrade step: %s", line)
		}
		for _, span := range codeSpan.FindAllStringSubmatch(cells[1], -1) {
			declared = append(declared, strings.ReplaceAll(span[1], `\|`, "|"))
		}
	}
	return nil, fmt.Errorf("CHANGELOG.md has no heading for %s", version)
}

// Declared returns what the changelog says is broken since this release. Nothing is, while it is being recorded.
func (r Release) Declared(t testing.TB) Declared {
	t.Helper()
	if _, freezing := Freezing(); freezing {
		return nil
	}
	changelog, err := os.ReadFile(filepath.Join(Root(t), "CHANGELOG.md"))
	require.NoError(t, err)
	declared, err := DeclaredSince(string(changelog), filepath.Base(string(r)))
	require.NoError(t, err)
	return declared
}

// Undeclared returns the breaks that are not declared by their whole name.
func (d Declared) Undeclared(breaks []string) []string {
	return slices.DeleteFunc(slices.Clone(breaks), func(found string) bool {
		return slices.ContainsFunc(d, func(name string) bool { return strings.HasPrefix(found, name+": ") })
	})
}

// UndeclaredInReplies is Undeclared for ReplyBreaks, whose names hold ids. A field may be gone from the replies if its
// removal from a route is declared. A changed value is a change to stored data, which no declaration allows.
func (d Declared) UndeclaredInReplies(breaks []string) []string {
	return slices.DeleteFunc(slices.Clone(breaks), func(found string) bool {
		return slices.ContainsFunc(d, func(name string) bool {
			field := name[strings.LastIndex(name, " ")+1:]
			return strings.HasPrefix(name, "/") && strings.HasSuffix(found, " "+field+": is gone")
		})
	})
}
