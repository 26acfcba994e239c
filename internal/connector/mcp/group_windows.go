package mcp

import (
	"os/exec"
	"runtime"
	"unsafe"

	"golang.org/x/sys/windows"
)

// inherited is all that a program gets of our environment: what Windows programs need to start.
var inherited = []string{"PATH", "PATHEXT", "SystemRoot", "ComSpec", "TEMP", "USERPROFILE", "APPDATA", "LOCALAPPDATA"}

// group is a job that holds a program and all that it starts. Windows ends them when its handle closes, however we die.
type group struct{ job windows.Handle }

func startGroup(command *exec.Cmd) (*group, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, err
	}
	g := &group{job}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	// The call takes their address as a number, which would go stale if they moved with the stack.
	var pinner runtime.Pinner
	pinner.Pin(&limits)
	defer pinner.Unpin()
	_, err = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation, uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits))) //nolint:gosec // They are pinned.
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		g.kill()
		return nil, err
	}
	// If it cannot join, it has only its closed input to go by.
	_ = command.Process.WithHandle(func(process uintptr) { _ = windows.AssignProcessToJobObject(job, windows.Handle(process)) })
	return g, nil
}

func (g *group) terminate() { _ = windows.TerminateJobObject(g.job, 1) }

func (g *group) kill() { _ = windows.CloseHandle(g.job) }
