package script

import (
	"fmt"
	"os"
	"os/exec"

	"golang.org/x/sys/unix"
)

// executable is the running program even after an upgrade has replaced its file.
func executable() (string, error) { return "/proc/self/exe", nil }

// limitMemory bounds address space. RLIMIT_DATA would let one allocation of any size through,
// because Go maps its heap over space that it has reserved.
func limitMemory() error {
	sizes, err := os.ReadFile("/proc/self/statm")
	if err != nil {
		return err
	}
	var pages uint64
	if _, err := fmt.Sscan(string(sizes), &pages); err != nil {
		return err
	}
	var limit unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_AS, &limit); err != nil {
		return err
	}
	size := min(limit.Cur, pages*uint64(os.Getpagesize())+hardMemoryBytes) //nolint:gosec // A page's size is positive.
	return unix.Setrlimit(unix.RLIMIT_AS, &unix.Rlimit{Cur: size, Max: size})
}

// shareLine gives the subprocess memory in which to note its line, so that the line is known
// even if it dies within a step. collect reads that memory and frees it.
func shareLine(command *exec.Cmd) (collect func() int, err error) {
	descriptor, err := unix.MemfdCreate("script-line", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(descriptor), "script-line")
	command.ExtraFiles = []*os.File{file}
	return func() int {
		var line currentLine
		_, _ = file.ReadAt(line[:], 0) // It stays zero if nothing was noted.
		_ = file.Close()
		return line.number()
	}, nil
}

// sharedLine is the subprocess's side of shareLine.
func sharedLine() (*currentLine, error) {
	const firstExtraFile = 3
	if err := unix.Ftruncate(firstExtraFile, int64(len(currentLine{}))); err != nil {
		return nil, err
	}
	memory, err := unix.Mmap(firstExtraFile, 0, len(currentLine{}), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return nil, err
	}
	return (*currentLine)(memory), nil
}
