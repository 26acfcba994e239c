//go:build !linux

package script

import (
	"os"
	"os/exec"
)

func executable() (string, error) { return os.Executable() }

// limitMemory leaves the hard limit to watchMemory, which a fast allocation can overshoot.
func limitMemory() error { return nil }

// shareLine shares nothing here, so a script that dies within a step fails without its line.
func shareLine(*exec.Cmd) (collect func() int, err error) { return func() int { return 0 }, nil }

func sharedLine() (*currentLine, error) { return new(currentLine), nil }
