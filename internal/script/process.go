package script

import (
	"context"
	"encoding/gob"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"sync"

	"github.com/countersign/countersign/domain"
)

// subprocessFlag looks like a flag so that a program which forgets to call Main refuses it.
const subprocessFlag = "--script-subprocess"

var errLost = errors.New("the script's subprocess ended")

// order goes to the subprocess: first the program, then the outcomes of each batch.
type order struct {
	Program  *Program
	Outcomes []json.RawMessage
}

// notice comes from the subprocess. An empty one says that it has started.
// Output is sent as it is printed, so that it outlasts a crash.
type notice struct {
	Printed string
	Calls   []Call
	Later   int
	End     *ending
}

type ending struct {
	Failure   string
	Result    json.RawMessage
	Functions []domain.Function
	NotKept   map[string]string
}

// process is a script's subprocess.
type process struct {
	command *exec.Cmd
	orders  *gob.Encoder
	notices *gob.Decoder
	stderr  head
	// stop ends the process and waits for it. After that, lastLine and stderr can be read.
	stop     func()
	lastLine int
}

func startProcess(ctx context.Context) (*process, error) {
	p, err := spawn()
	if err != nil {
		return nil, fmt.Errorf("start a script's subprocess: %w", err)
	}
	defer context.AfterFunc(ctx, p.stop)()
	if err := p.notices.Decode(&notice{}); err != nil {
		return nil, errors.Join(ctx.Err(), p.lost(err))
	}
	return p, nil
}

func spawn() (*process, error) {
	self, err := executable()
	if err != nil {
		return nil, err
	}
	command := exec.Command(self, subprocessFlag) //nolint:gosec,noctx // It is this program, and outlives a context while parked.
	// Nothing is inherited. These two keep idle threads from using up the limit on address space.
	command.Env = []string{"GOMAXPROCS=2", "MALLOC_ARENA_MAX=1"}
	p := &process{command: command}
	command.Stderr = &p.stderr
	collectLine, err := shareLine(command)
	if err != nil {
		return nil, err
	}
	stdin, inErr := command.StdinPipe()
	stdout, outErr := command.StdoutPipe()
	if err = errors.Join(inErr, outErr); err == nil {
		err = command.Start()
	}
	if err != nil {
		collectLine()
		return nil, err
	}
	p.orders, p.notices = gob.NewEncoder(stdin), gob.NewDecoder(stdout)
	p.stop = sync.OnceFunc(func() {
		_ = command.Process.Kill() // It may have ended already.
		_ = command.Wait()
		p.lastLine = collectLine()
	})
	return p, nil
}

// exchange sends an order and returns the next calls or the ending. After an error the process is stopped.
func (p *process) exchange(ctx context.Context, next order, output *strings.Builder) (notice, error) {
	defer context.AfterFunc(ctx, p.stop)()
	if err := p.orders.Encode(next); err != nil {
		return notice{}, p.lost(err)
	}
	for {
		var reply notice
		if err := p.notices.Decode(&reply); err != nil {
			return notice{}, p.lost(err)
		}
		output.WriteString(reply.Printed)
		if reply.End != nil || len(reply.Calls) > 0 {
			return reply, nil
		}
	}
}

func (p *process) lost(cause error) error {
	p.stop()
	return fmt.Errorf("%w (%s): %w: %s", errLost, p.command.ProcessState, cause, domain.Excerpt(string(p.stderr), 300))
}

// limitReached reads the last words of Go's runtime, which cannot recover from either of these.
func (p *process) limitReached() string {
	said := func(words string) bool { return strings.Contains(string(p.stderr), words) }
	switch {
	case said("out of memory"), said("cannot allocate memory"):
		return outOfMemory
	case said("stack overflow"):
		return "a value is nested too deeply"
	}
	return ""
}

// head keeps the start of what is written to it.
type head []byte

func (h *head) Write(text []byte) (int, error) {
	const size = 4096
	*h = append(*h, text[:min(len(text), size-len(*h))]...)
	return len(text), nil
}
