// The race detector's own memory would count against a script's limit.
//go:build !race

package script

import (
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestLimits(t *testing.T) {
	if testing.Short() {
		t.Skip("it runs scripts up to their limits")
	}
	for name, test := range map[string]struct{ source, want string }{
		"endless loop":   {"while True: pass", "line 2: " + outOfSteps},
		"recursion":      {"def f(n): return n and f(n - 1)\nf(200)", "line 2, in f: " + outOfDepth + "\n  called from line 3"},
		"one huge value": {"'x' * 1000000000", outOfMemory},
		"doubling":       {"s = 'x'\nwhile True: s += s", outOfMemory},
		"many values":    {"kept = ['x' * 1000000 for _ in range(100000)]", "line 2: " + outOfMemory},
		"huge range":     {"list(range(1000000000))", outOfMemory},
		"output":         {"while True: print('é' * 1000)", "line 2: " + outOfOutput},
		"result":         {"result = range(1000000000)", "passes the limit of 1048576 bytes"},
		"escaped result": {`result = '"' * 600000`, "result: is 1200002 bytes; the limit is 1048576"},
		"batch":          {"batch([(echo, {})] * 10001)", "line 2: the script would make more than 10000 calls"},
		"batch's size":   {"batch([(echo, {'a': 'x' * 1000000})] * 68)", "line 2: batch: the arguments come to more than"},
		"calls":          {"while True: batch([(echo, {})] * 250)", "line 2: the script would make more than 10000 calls"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, "print('before')\n"+test.source)
			r.runner.timeLimit = time.Hour // A slow machine must not change the reason.
			progress := r.finish()
			assert.ErrorContains(t, progress.Failure, test.want)
			assert.Contains(t, string(progress.Result), `{"output":"before\n`)
			if runtime.GOOS == "linux" && !strings.Contains(name, "result") {
				assert.Regexp(t, `^line [23]`, progress.Failure.Message)
			}
		})
	}
}

func TestGarbageDoesNotCountAsMemory(t *testing.T) {
	r := newRig(t, "kept = 'x' * 100000000\nfor _ in range(1000): waste = 'x' * 1000000\nresult = len(kept)")
	r.runner.timeLimit = time.Hour
	assert.Equal(t, "100000000", string(r.report().Result))
}

func TestTimeLimitEndsOneLongStep(t *testing.T) {
	r := newRig(t, "max(range(1 << 60))")
	r.runner.timeLimit = 200 * time.Millisecond
	assert.Contains(t, r.failure(), "computed for more than 200ms, which is the time limit")
}

func TestLongSourceIsRefused(t *testing.T) {
	assert.Equal(t, "the source is 131073 bytes; the limit is 131072", newRig(t, strings.Repeat("#", maxSourceBytes+1)).failure())
}
