package script

import (
	"encoding/binary"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
	"time"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"
)

// Limits on one script. Each counts from the top, so resuming gains nothing.
const (
	// maxSourceBytes is the size of a script.
	maxSourceBytes = 128 << 10
	// maxOutputBytes is the size of what a script prints.
	maxOutputBytes = 64 << 10
	// maxResultBytes is the size of a script's result.
	maxResultBytes = 1 << 20
	// maxBatchBytes is the size of all the arguments in a batch.
	maxBatchBytes = 64 << 20
	// maxSteps is the most steps of the interpreter.
	maxSteps = 20_000_000
	// maxDepth is how many calls deep a script may recurse.
	maxDepth = 200
	// maxCalls is the most tool calls of one script, with those that read a sheet.
	maxCalls = 10_000
	// maxTime is how long a script may compute, without its waits for calls.
	maxTime = 8 * time.Second
	// maxLiveBytes is the size of a script's values. It is checked between steps.
	maxLiveBytes = 256 << 20
	// hardMemoryBytes is the memory that the kernel lets a script add within a step. It leaves room for garbage.
	hardMemoryBytes = 640 << 20
)

// maxPartBytes is the size of the arguments in one such part.
const maxPartBytes = 16 << 20

// Limits on one Runner.
const (
	// maxRunning is how many scripts one process computes at once.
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

// guard holds a script to its limits from inside the subprocess.
type guard struct {
	line *currentLine
	// heapIsLarge is set when the heap, with its garbage, is well past maxLiveBytes. The margin spares a script
	// near the limit from endless collections.
	heapIsLarge atomic.Bool
	// reason is the limit that was reached.
	reason string
}

func confine() (*guard, error) {
	const maxStackBytes = 32 << 20
	debug.SetMaxStack(maxStackBytes)
	debug.SetMemoryLimit(maxLiveBytes * 3 / 2)
	line, err := sharedLine()
	if err != nil {
		return nil, err
	}
	g := &guard{line: line}
	go g.watchMemory()
	return g, limitMemory()
}

// watch has the guard look at every step. Starlark's only hook is the one for running out of steps.
func (g *guard) watch(thread *starlark.Thread) {
	thread.SetMaxExecutionSteps(1)
	thread.OnMaxSteps = g.step
}

func (g *guard) step(thread *starlark.Thread) {
	g.line.set(thread.DebugFrame(0).Position())
	switch {
	case thread.Steps > maxSteps:
		g.halt(thread, outOfSteps)
	case thread.CallStackDepth() > maxDepth+1: // The top level is a frame too.
		g.halt(thread, outOfDepth)
	case g.heapIsLarge.Load():
		runtime.GC()
		g.heapIsLarge.Store(false)
		if heapBytes() > maxLiveBytes {
			g.halt(thread, outOfMemory)
		}
	}
}

func (g *guard) halt(thread *starlark.Thread, reason string) {
	if g.reason == "" {
		g.reason = reason
		thread.Cancel(reason)
	}
}

func (g *guard) watchMemory() {
	for range time.Tick(10 * time.Millisecond) {
		size := heapBytes()
		if size > hardMemoryBytes {
			fmt.Fprintln(os.Stderr, "out of memory")
			os.Exit(1)
		}
		g.heapIsLarge.Store(size > maxLiveBytes*5/4)
	}
}

func heapBytes() uint64 {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

// currentLine holds the line that the script has reached.
type currentLine [4]byte

func (n *currentLine) number() int { return int(binary.NativeEndian.Uint32(n[:])) }

func (n *currentLine) set(at syntax.Position) {
	if at.Filename() == scriptFile {
		binary.NativeEndian.PutUint32(n[:], uint32(at.Line)) //nolint:gosec // A line is not negative.
	}
}

// markLines puts an idle lookup before each statement. Starlark has positions only for steps that can fail,
// and the guard sees the step before, so a limit would otherwise be blamed on an earlier line.
func markLines(file *syntax.File) {
	mark := func(block *[]syntax.Stmt) {
		var marked []syntax.Stmt
		for _, statement := range *block {
			marked = append(marked, &syntax.ExprStmt{X: &syntax.Ident{NamePos: syntax.Start(statement), Name: viewName}}, statement)
		}
		*block = marked
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.File:
			mark(&node.Stmts)
		case *syntax.DefStmt:
			mark(&node.Body)
		case *syntax.ForStmt:
			mark(&node.Body)
		case *syntax.WhileStmt:
			mark(&node.Body)
		case *syntax.IfStmt:
			mark(&node.True)
			mark(&node.False)
		}
		return true
	})
}
