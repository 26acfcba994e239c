// Package version says which build of Countersign this is.
package version

import (
	"cmp"
	"fmt"
	"regexp"
	"runtime"
	"runtime/debug"
)

// The linker sets these for a release: see scripts/dist.sh.
var release, commit string

// Build describes the running program.
type Build struct {
	// Version is a release such as v0.1.0, Go's pseudo-version of a commit, or "devel".
	Version string `json:"version"`
	// Commit is empty if the build did not record it, as when Go installs a tagged version.
	Commit   string `json:"commit,omitempty"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

// Current returns this program's build.
func Current() Build {
	info, _ := debug.ReadBuildInfo()
	return describe(release, commit, cmp.Or(info, &debug.BuildInfo{}))
}

var pseudoVersion = regexp.MustCompile(`\d{14}-([0-9a-f]{12})(\+dirty)?$`)

// describe prefers what was stamped to what Go recorded.
func describe(release, commit string, info *debug.BuildInfo) Build {
	if info.Main.Version != "(devel)" {
		release = cmp.Or(release, info.Main.Version)
	}
	for _, setting := range info.Settings {
		if setting.Key == "vcs.revision" {
			commit = cmp.Or(commit, setting.Value)
		}
	}
	if match := pseudoVersion.FindStringSubmatch(release); match != nil {
		commit = cmp.Or(commit, match[1])
	}
	return Build{Version: cmp.Or(release, "devel"), Commit: commit, Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH}
}

// String is one line, with the version as its first word.
func (b Build) String() string {
	if b.Commit == "" {
		return fmt.Sprintf("%s (%s, %s)", b.Version, b.Go, b.Platform)
	}
	return fmt.Sprintf("%s (commit %.12s, %s, %s)", b.Version, b.Commit, b.Go, b.Platform)
}
