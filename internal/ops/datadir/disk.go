package datadir

// leastRoom is about what SQLite's log grows to between checkpoints. With less, writes fail now or very soon.
const leastRoom = 4 << 20

// Room is how many more bytes a disk can take.
type Room uint64

// Full reports whether the disk has too little room to work with.
func (r Room) Full() bool { return r < leastRoom }

// Full reports whether the folder's disk is known to be full.
func (d Dir) Full() bool {
	room, err := d.Room()
	return err == nil && room.Full()
}
