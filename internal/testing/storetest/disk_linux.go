package storetest

import (
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const smallDiskSize = 48 << 20

// SmallDisk is a folder on a file system of its own, which a test can fill.
type SmallDisk struct {
	Dir string
	t   testing.TB
}

// NewSmallDisk mounts one for the length of the test. It skips the test for a user who may not mount.
func NewSmallDisk(t testing.TB) SmallDisk {
	t.Helper()
	dir := t.TempDir()
	if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, "size="+strconv.Itoa(smallDiskSize)); err != nil {
		t.Skipf("this user cannot mount a small disk: %v", err)
	}
	t.Cleanup(func() { assert.NoError(t, syscall.Unmount(dir, syscall.MNT_DETACH)) })
	return SmallDisk{dir, t}
}

func (d SmallDisk) ballast() string { return filepath.Join(d.Dir, "ballast") }

// Fill takes all the room that is left, except for some bytes.
func (d SmallDisk) Fill(except int64) {
	d.t.Helper()
	require.ErrorIs(d.t, os.WriteFile(d.ballast(), make([]byte, smallDiskSize), 0o600), syscall.ENOSPC)
	require.NoError(d.t, os.Truncate(d.ballast(), Must(os.Stat(d.ballast()))(d.t).Size()-except))
}

// MakeRoom undoes Fill.
func (d SmallDisk) MakeRoom() { require.NoError(d.t, os.Remove(d.ballast())) }
