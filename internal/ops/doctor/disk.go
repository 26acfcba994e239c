package doctor

import (
	"context"
	"fmt"
	"os"

	"github.com/countersign/countersign/internal/ops/datadir"
)

const (
	mebibyte = 1 << 20
	// spareRoom is for the records' and Temporal's growth, until somebody next looks.
	spareRoom = 100 * mebibyte
)

// disk measures the data folder's disk. Only a running server can tell that Postgres's is full.
func (e *exam) disk(context.Context) []Finding {
	const topic Topic = "disk"
	const fix = "Make room on it, and delete nothing in the data folder. Work goes on by itself."
	room, err := e.Room()
	if err != nil {
		return []Finding{topic.skip("the data folder's disk cannot be measured: " + err.Error())}
	}
	wanted := datadir.Room(spareRoom)
	// An erasure rewrites the SQLite file, which takes up to twice its size.
	if file, err := os.Stat(e.Dir.Database()); err == nil && e.DatabaseURL == "" {
		wanted += 2 * datadir.Room(file.Size()) //nolint:gosec // A file's size is not negative.
	}
	switch found := fmt.Sprintf("%d MiB are free for %s", room/mebibyte, e.Dir); {
	case room.Full() && (e.DatabaseURL == "" || e.Temporal == nil):
		return []Finding{topic.fail("it is full: "+found, fix)}
	case room < wanted:
		return []Finding{topic.warn(fmt.Sprintf("only %s, and %d MiB would be safe", found, wanted/mebibyte), fix)}
	default:
		return []Finding{topic.pass(found)}
	}
}
