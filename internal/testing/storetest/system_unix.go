//go:build unix

package storetest

import (
	"os"
	"os/exec"
	"syscall"
)

const nobody = 65534

// DropRoot hands a command and its folder to an unprivileged user, since Postgres refuses to run as root.
func DropRoot(command *exec.Cmd) error {
	if os.Geteuid() != 0 {
		return nil
	}
	command.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	return os.Chown(command.Dir, nobody, nobody)
}

// admitServers lets a server listen on the port of a socket that is connected.
func admitServers(socket uintptr) error {
	return syscall.SetsockoptInt(int(socket), syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1)
}
