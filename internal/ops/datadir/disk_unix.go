//go:build linux || darwin || freebsd

package datadir

import (
	"errors"
	"syscall"
)

// Room measures the folder's disk, without what it reserves for root. A disk that can hold no more files has none.
func (d Dir) Room() (Room, error) {
	var disk syscall.Statfs_t
	switch err := syscall.Statfs(string(d), &disk); {
	case err != nil:
		return 0, err
	case disk.Blocks == 0:
		return 0, errors.ErrUnsupported // Some network and virtual file systems give no size.
	case disk.Files > 0 && disk.Ffree == 0:
		return 0, nil
	default:
		return Room(max(disk.Bavail, 0)) * Room(max(disk.Bsize, 0)), nil
	}
}
