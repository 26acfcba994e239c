package sandbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Limits bound one run of code. Memory and processes are counted over all that it starts, and each thread counts as a process.
type Limits struct {
	Time                         time.Duration
	Memory, Disk, Output, Spawns int
}

// Code is a program to run with no network and nothing of ours but its files.
type Code struct {
	// Interpreter is given the name of a file that holds Source.
	Interpreter, Source string
	// Folders are read-only, and are for an interpreter that is not part of the system.
	Folders []string
	// Files are put in the working folder.
	Files  []File
	Limits Limits
}

// Outcome is how code ended.
type Outcome struct {
	ExitCode       int
	Stdout, Stderr string
	// Stopped says which limit it met, if any. It then leaves no files.
	Stopped string
	// Files are those in the working folder at the end, and Others names whatever else was there, such as folders and links.
	Files  []File
	Others []string
}

// system is what code sees of the machine. The rest of /etc could hold secrets.
var system = []string{"/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc/alternatives", "/etc/ld.so.cache", "/etc/fonts", "/etc/matplotlibrc"}

const systemPath = "/usr/local/bin:/usr/bin:/bin"

// environment is all that code is given. Numerical libraries would otherwise start a thread for each core.
var environment = []string{"PATH=" + systemPath, "HOME=/tmp", "LANG=C.UTF-8", "OMP_NUM_THREADS=1", "PYTHONUNBUFFERED=1", "PYTHONDONTWRITEBYTECODE=1", "PYTHONPATH=/tmp/work"}

// supervisor is the sandbox's first process, which nothing inside can kill. Files come in on its input, and go out on
// descriptor 3, after one byte that says that the walls stand. Its hard limits hold between two looks of watch.
const supervisor = `ulimit -u "$1" -v "$2" -f "$3" -n 256 -c 0 && echo 1000 >/proc/self/oom_score_adj &&
tar -xf - -C /tmp && cd /tmp/work && echo >&3 || exit
nice "$4" /tmp/source </dev/null 3>&-
status=$?
kill -KILL -1 2>/dev/null
tar -cf - --hard-dereference . >&3 2>/dev/null
exit $status`

// limitError is the cause with which code is killed.
type limitError string

func (e limitError) Error() string { return string(e) }

func (l Limits) memoryError() limitError {
	return limitError(fmt.Sprintf("it needed more than the limit of %d MiB of memory", l.Memory>>20))
}

func (l Limits) diskError() limitError {
	return limitError(fmt.Sprintf("its files passed the limit of %d MiB, or of %d files", l.Disk>>20, maxEntries))
}

func (l Limits) spawnsError() limitError {
	return limitError(fmt.Sprintf("it started more than the limit of %d processes and threads", l.Spawns))
}

// Run runs code until it ends, meets a limit, or the context ends. An error means that it has no outcome.
func (s Sandbox) Run(parent context.Context, code Code) (Outcome, error) {
	limits := code.Limits
	ctx, kill := context.WithCancelCause(parent)
	defer kill(nil)
	defer time.AfterFunc(limits.Time, func() { kill(limitError(fmt.Sprintf("it ran for longer than the limit of %s", limits.Time))) }).Stop()

	command := exec.CommandContext(ctx, "/bin/bash", "-c", supervisor, "sandbox", //nolint:gosec // The interpreter is ours or the operator's, and runs confined.
		strconv.Itoa(2*limits.Spawns), strconv.Itoa(4*limits.Memory>>10), strconv.Itoa(limits.Disk>>10), code.Interpreter)
	tooMuch := func() { kill(limitError(fmt.Sprintf("it printed more than the limit of %d MiB", limits.Output>>20))) }
	stdout, stderr := &output{limit: limits.Output, passed: tooMuch}, &output{limit: limits.Output, passed: tooMuch}
	input := pack(code.Source, code.Files)
	defer func() { _ = input.Close() }()
	command.Env, command.Dir, command.Stdin, command.Stdout, command.Stderr = environment, "/", input, stdout, stderr
	files, first, err := s.start(command, code)
	if err != nil {
		return Outcome{}, err
	}
	defer func() { _ = files.Close() }()

	var outcome Outcome
	_, notReady := files.Read(make([]byte, 1))
	if notReady == nil {
		go watch(ctx, first, limits, kill)
		if outcome.Files, outcome.Others, err = unpack(files, limits); err != nil {
			kill(err)
		}
	}
	_ = command.Wait() // Its status is read below.
	outcome.ExitCode, outcome.Stdout, outcome.Stderr = command.ProcessState.ExitCode(), stdout.String(), stderr.String()
	limit, met := errors.AsType[limitError](context.Cause(ctx))
	switch {
	case parent.Err() != nil:
		return Outcome{}, context.Cause(parent)
	case met:
		const killed = 137
		return Outcome{ExitCode: killed, Stdout: outcome.Stdout, Stderr: outcome.Stderr, Stopped: string(limit)}, nil
	case notReady != nil:
		return Outcome{}, fmt.Errorf("the sandbox did not start: %s", strings.TrimSpace(outcome.Stderr))
	case outcome.ExitCode != 0:
		if outcome.Stopped = string(limits.refusalIn(outcome.Stderr)); outcome.Stopped != "" {
			outcome.Files, outcome.Others, err = nil, nil, nil
		}
	}
	return outcome, err
}

// refusalIn finds the limit on which code failed by itself, because the kernel refused what it asked for before watch had looked.
func (l Limits) refusalIn(stderr string) limitError {
	said := func(words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(stderr, word) })
	}
	switch {
	case said("MemoryError", "Cannot allocate memory"):
		return l.memoryError()
	case said("No space left on device", "File too large", "File size limit exceeded"):
		return l.diskError()
	case said("Resource temporarily unavailable", "can't start new thread"):
		return l.spawnsError()
	default:
		return ""
	}
}

// start starts the supervisor. It returns the stream on which that answers, and its process id.
func (s Sandbox) start(command *exec.Cmd, code Code) (files io.ReadCloser, first int, err error) {
	answers, theirAnswers, answersErr := os.Pipe()
	info, theirInfo, infoErr := os.Pipe()
	defer func() { _ = info.Close() }()
	inherit(command, theirAnswers)
	infoNumber := inherit(command, theirInfo)
	filter, filterErr := systemCallFilter(command, codeCalls)
	if err = errors.Join(answersErr, infoErr, filterErr, Unprivileged(command)); err == nil {
		visible := slices.Concat(system, code.Folders)
		disk := strconv.Itoa(code.Limits.Disk)
		err = wrap(command, apart, filter, []string{"--unshare-all", "--disable-userns", "--hostname", "sandbox", "--new-session", "--die-with-parent", "--as-pid-1",
			"--info-fd", infoNumber, "--size", disk, "--tmpfs", "/tmp", "--size", strconv.Itoa(sharedMemory), "--tmpfs", "/dev/shm",
			"--dev-bind", "/dev/full", "/dev/zero"}, // It reads the same, but cannot be mapped as memory that watch would not see.
			mount("--ro-bind-try", visible...), cover(s.Private, visible...), []string{"--remount-ro", "/dev", "--remount-ro", "/"})
	}
	// The supervisor dies with bubblewrap only once the walls stand, so it is killed by its own id, and takes all that it started with it.
	named := make(chan struct{})
	defer close(named)
	var supervising *os.Process
	command.Cancel = func() error {
		if <-named; supervising != nil {
			_ = supervising.Kill() // It may have ended.
		}
		return command.Process.Kill()
	}
	if err == nil {
		err = command.Start()
	}
	if closeInherited(command); err != nil {
		return nil, 0, errors.Join(err, answers.Close())
	}
	var started struct {
		First int `json:"child-pid"`
	}
	if json.NewDecoder(info).Decode(&started) == nil { // If it has failed, so does the first read of its answers.
		supervising, _ = os.FindProcess(started.First) // That cannot fail on Linux.
	}
	return answers, started.First, nil
}

// sharedMemory is enough for the locks of Python's multiprocessing.
const sharedMemory = 16 << 20

// keptOutput is how much is kept of the start of each of those, and of its end.
const keptOutput = 12 << 10

// output keeps the start and the end of what code prints, and calls passed once that is over the limit.
type output struct {
	start, end  []byte
	size, limit int
	passed      func()
}

func (o *output) Write(chunk []byte) (int, error) {
	first := min(keptOutput-len(o.start), len(chunk))
	o.start, o.end = append(o.start, chunk[:first]...), append(o.end, chunk[first:]...)
	o.end = o.end[max(len(o.end)-keptOutput, 0):]
	if o.size += len(chunk); o.size > o.limit {
		o.passed()
	}
	return len(chunk), nil
}

func (o *output) String() string {
	gap := ""
	if left := o.size - len(o.start) - len(o.end); left > 0 {
		gap = fmt.Sprintf("\n[%d bytes are left out here]\n", left)
	}
	return string(o.start) + gap + string(o.end)
}
