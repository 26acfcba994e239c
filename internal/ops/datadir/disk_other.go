//go:build !(linux || darwin || freebsd || windows)

package datadir

import "errors"

// Room cannot measure a disk on this system.
func (Dir) Room() (Room, error) { return 0, errors.ErrUnsupported }
