package script

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
)

const counting = `
result = []
for n in range(3):
    print(n)
    result += [r.result.n for r in batch([(echo, {"n": n}), (echo, {"n": len(result)})])]`

func (r *rig) parked() *process {
	r.runner.mu.Lock()
	defer r.runner.mu.Unlock()
	require.Len(r, r.runner.parked, 1)
	r.runner.parked[0].expiry.Stop()
	return r.runner.parked[0].session.process
}

func TestParkingChangesNoResult(t *testing.T) {
	for name, disturb := range map[string]func(*rig, Progress){
		"left alone":      func(*rig, Progress) {},
		"asked again":     func(r *rig, progress Progress) { assert.Equal(r, progress, r.advance()) },
		"killed":          func(r *rig, _ Progress) { require.NoError(r, r.parked().command.Process.Kill()) },
		"another process": func(r *rig, _ Progress) { r.runner.Close() },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, counting)
			progress := r.advance()
			for ; len(progress.Calls) > 0; progress = r.advance() {
				disturb(r, progress)
				r.settle(progress.Calls[:1])
			}
			assert.JSONEq(t, `{"result": [0, 0, 1, 2, 2, 4], "output": "0\n1\n2\n"}`, string(progress.Result))
			assert.Equal(t, progress, r.advance())
		})
	}
}

func TestParkedScriptGoesOnOnlyIfItMatches(t *testing.T) {
	r := newRig(t, counting)
	first := r.advance()
	process := r.parked()
	r.settle(first.Calls)
	r.advance()
	assert.Same(t, process, r.parked())

	r.entries = nil
	assert.Equal(t, first, r.advance())
	assert.NotNil(t, process.command.ProcessState, "the stale process is ended")

	r.program.Source = "result = 1"
	assert.Equal(t, "1", string(r.report().Result))
}

func TestScriptThatDepartsFromItsJournalFails(t *testing.T) {
	r := newRig(t, "echo(n=1)\necho(n=2)")
	r.finish()
	for _, source := range []string{"echo(n=1)\necho(n=3)", "echo(n=1)"} {
		r.program.Source = source
		assert.Contains(t, r.failure(), "did not repeat its call number 2")
	}
}

func TestParkedScriptsAreBounded(t *testing.T) {
	r := newRig(t, counting)
	r.advance()
	oldest := r.parked()
	for n := range maxParked {
		r.program.ID = domain.CallID(fmt.Sprint("other_", n))
		r.advance()
	}
	assert.NotNil(t, oldest.command.ProcessState)
}

func TestFaultOfTheAttemptIsAnError(t *testing.T) {
	r := newRig(t, counting)
	down := errors.New("the database is down")
	_, err := r.runner.Advance(t.Context(), r.program, func(context.Context, int) ([]domain.JournalEntry, error) { return nil, down })
	assert.ErrorIs(t, err, down)

	r.program.Source = "echo()\nmax(range(1 << 60))"
	r.settle(r.advance().Calls)
	ctx, cancel := context.WithCancel(t.Context())
	_, err = r.runner.Advance(ctx, r.program, func(ctx context.Context, from int) ([]domain.JournalEntry, error) {
		cancel()
		return r.journal(ctx, from)
	})
	assert.ErrorIs(t, err, context.Canceled)
}

// A server that dies, however it does, closes its end of the pipe.
func TestBusySubprocessEndsWithItsParent(t *testing.T) {
	self, err := executable()
	require.NoError(t, err)
	command := exec.CommandContext(t.Context(), self, subprocessFlag)
	collectLine, err := shareLine(command)
	require.NoError(t, err)
	defer collectLine()
	stdin, err := command.StdinPipe()
	require.NoError(t, err)
	stdout, err := command.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, command.Start())

	require.NoError(t, gob.NewEncoder(stdin).Encode(input{Program: &Program{Source: "print('busy')\nmax(range(1 << 60))"}}))
	messages := gob.NewDecoder(stdout)
	for sent := (message{}); sent.Printed == ""; {
		require.NoError(t, messages.Decode(&sent))
	}
	require.NoError(t, stdin.Close())
	assert.EqualError(t, command.Wait(), "exit status 1")
}

func TestLongBatchGoesInPartsEvenIfEachResumesInANewProcess(t *testing.T) {
	r := newRig(t, `result = [o.result.n for o in batch([(echo, {"n": n}) for n in range(600)])] == list(range(600))`)
	r.runner.Close()
	var parts [][2]int
	progress := r.advance()
	for ; len(progress.Calls) > 0; progress = r.advance() {
		parts = append(parts, [2]int{len(progress.Calls), progress.Later})
		r.settle(progress.Calls)
	}
	assert.Equal(t, [][2]int{{250, 350}, {250, 100}, {100, 0}}, parts)
	assert.JSONEq(t, `{"result": true, "output": ""}`, string(progress.Result))
}

func TestPartOfABatchIsBoundedInBytes(t *testing.T) {
	assert.Len(t, firstPart(slices.Repeat([]Call{{Arguments: make([]byte, 1<<20)}}, 17)), 16)
}

func TestMistakeLateInABatchMakesNoCall(t *testing.T) {
	r := newRig(t, `batch([(echo, {})] * 300 + [("absent", {})])`)
	assert.Contains(t, r.failure(), "calls[300]")
	assert.Empty(t, r.batches)
}
