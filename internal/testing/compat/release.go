// Package compat lets tests check that today's code keeps what each release promised. The folder releases/ holds what was
// recorded of each: its API, commands, config keys, tools and stored data. A test passes today's version of one such file
// to Keep, which reports whatever a user of that release would find gone or changed. See docs/internals/compatibility.md.
package compat

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var freezeInto = flag.String("freeze", "", "record a release into this folder; use make freeze")

// Release is the folder of what one release froze.
type Release string

// Freezing returns the release that make freeze is recording, if it is.
func Freezing() (Release, bool) { return Release(*freezeInto), *freezeInto != "" }

// Each runs a test on every release. While one is being recorded, it is the only one.
func Each(t *testing.T, test func(*testing.T, Release)) {
	t.Helper()
	if release, freezing := Freezing(); freezing {
		test(t, release)
		return
	}
	folders, err := filepath.Glob(filepath.Join(Root(t), "releases", "v*"))
	require.NoError(t, err)
	require.NotEmpty(t, folders, "no release is frozen")
	for _, folder := range folders {
		t.Run(filepath.Base(folder), func(t *testing.T) { test(t, Release(folder)) })
	}
}

// Root returns the way from the test's package to the top of the repository.
func Root(t testing.TB) string {
	t.Helper()
	for folder := "."; len(folder) < 30; folder = filepath.Join(folder, "..") {
		if _, err := os.Stat(filepath.Join(folder, "go.mod")); err == nil {
			return folder
		}
	}
	t.Fatal("there is no go.mod above this package")
	return ""
}

// Path names one of the release's files.
func (r Release) Path(name string) string { return filepath.Join(string(r), name) }

// Read returns one of the release's files.
func (r Release) Read(t testing.TB, name string) []byte {
	t.Helper()
	content, err := os.ReadFile(r.Path(name))
	require.NoError(t, err)
	return content
}

// Write adds a file to a release that is being recorded.
func (r Release) Write(t testing.TB, name string, content []byte) {
	t.Helper()
	require.NotEqual(t, "releases", filepath.Base(filepath.Dir(filepath.Clean(string(r)))), "nothing is recorded in releases; use make freeze")
	require.NoError(t, os.MkdirAll(filepath.Dir(r.Path(name)), 0o750))
	require.NoError(t, os.WriteFile(r.Path(name), content, 0o600))
}

// Comparison finds the breaks between a release's file and today's. Each is a name, a colon and what changed.
type Comparison func(frozen, today []byte) (breaks []string, err error)

// Freeze adds a file to the release that is being recorded, if one is.
func Freeze(t *testing.T, name string, today []byte) {
	t.Helper()
	if release, freezing := Freezing(); freezing {
		release.Write(t, name, today)
	}
}

// Keep freezes a file that describes what programs use, and fails for each break of it that the changelog does not declare.
func Keep(t *testing.T, name string, today []byte, compare Comparison) {
	t.Helper()
	Freeze(t, name, today)
	Each(t, func(t *testing.T, release Release) {
		breaks, err := compare(release.Read(t, name), today)
		require.NoError(t, err)
		if breaks = release.Declared(t).Undeclared(breaks); len(breaks) > 0 {
			t.Errorf("today's code breaks %s. Undo that, or declare each name in CHANGELOG.md with its upgrade step:\n%s", release.Path(name), strings.Join(breaks, "\n"))
		}
	})
}

// Listing returns facts as a file for LinesLost.
func Listing(facts []string) []byte {
	return []byte(strings.Join(slices.Compact(slices.Sorted(slices.Values(facts))), "\n") + "\n")
}

// LinesLost compares listings. A new line is no break.
func LinesLost(frozen, today []byte) (lost []string, _ error) {
	kept := slices.Collect(strings.Lines(string(today)))
	for line := range strings.Lines(string(frozen)) {
		if !slices.Contains(kept, line) {
			lost = append(lost, strings.TrimSpace(line)+": is gone or changed")
		}
	}
	return lost, nil
}
