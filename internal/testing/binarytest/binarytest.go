// Package binarytest builds the countersign program for the tests that start it, which are those in e2e and faults. A test
// builds it once with Build, and calls WatchSources so that go test runs it again after any source has changed. Both
// expect to be called one folder below the module's root.
package binarytest

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
)

// Build links the program into a folder, with any further flags of go build.
func Build(ctx context.Context, dir string, flags ...string) (binary string, err error) {
	binary = filepath.Join(dir, "countersign")
	args := slices.Concat([]string{"build", "-ldflags=-s -w", "-o", binary}, flags, []string{"../cmd/countersign"})
	if output, err := exec.CommandContext(ctx, "go", args...).CombinedOutput(); err != nil { //nolint:gosec // The flags are a test's own.
		return "", fmt.Errorf("go build: %w\n%s", err, output)
	}
	return binary, nil
}

// WatchSources looks at every source file. Otherwise go test, which cannot see what the binary
// is built from, would serve a cached result after a change. It must be called from a test.
var WatchSources = sync.OnceValue(func() error {
	return filepath.WalkDir("..", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && slices.Contains([]string{".git", "bin", "node_modules"}, entry.Name()) {
			return filepath.SkipDir
		}
		_, _ = os.Stat(path)
		return err
	})
})
