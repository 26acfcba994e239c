package datadir

import "golang.org/x/sys/windows"

// Room measures the folder's disk, within this user's quota.
func (d Dir) Room() (Room, error) {
	path, err := windows.UTF16PtrFromString(string(d))
	if err != nil {
		return 0, err
	}
	var free uint64
	err = windows.GetDiskFreeSpaceEx(path, &free, nil, nil)
	return Room(free), err
}
