package script

import (
	"fmt"
	"time"
)

// Limits on one script. Each counts from the top, so resuming gains nothing.
const (
	maxSourceBytes = 128 << 10
	maxOutputBytes = 64 << 10
	maxResultBytes = 1 << 20
	maxBatchBytes  = 64 << 20
	maxSteps       = 20_000_000
	maxDepth       = 200
	maxCalls       = 10_000
	maxTime        = 8 * time.Second
	// maxLiveBytes bounds a script's values, and is checked between steps.
	maxLiveBytes = 256 << 20
	// hardMemoryBytes is for the kernel to hold within a step. It leaves room for garbage.
	hardMemoryBytes = 640 << 20
)

// maxPartBytes and domain.MaxBatch bound the part of a batch that is submitted at once.
const maxPartBytes = 16 << 20

// Limits on one Runner.
const (
	maxRunning = 4
	maxParked  = 4
	parkTime   = 5 * time.Second
)

var (
	outOfSteps  = fmt.Sprintf("the script took more than %d steps, which is the limit; look for an endless loop", maxSteps)
	outOfMemory = fmt.Sprintf("the script needs more than %d MiB of memory, which is the limit", maxLiveBytes>>20)
	outOfOutput = fmt.Sprintf("the script printed more than %d bytes of output, which is the limit", maxOutputBytes)
	outOfDepth  = fmt.Sprintf("the recursion is more than %d calls deep, which is the limit", maxDepth)
)

func checkSize(source string) error {
	if len(source) > maxSourceBytes {
		return fmt.Errorf("the source is %d bytes; the limit is %d", len(source), maxSourceBytes)
	}
	return nil
}
