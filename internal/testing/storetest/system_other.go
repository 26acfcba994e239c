//go:build !unix

package storetest

import "os/exec"

// DropRoot does nothing on a system that has no root.
func DropRoot(*exec.Cmd) error { return nil }

// admitServers does nothing on Windows, where the same option would let two servers share a port.
func admitServers(uintptr) error { return nil }
