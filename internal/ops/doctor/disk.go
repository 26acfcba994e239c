package doctor

import (
	"context"
	"fmt"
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
	switch found := fmt.Sprintf("%d MiB are free for %s", room/mebibyte, e.Dir); {
	case room.Full() && (e.DatabaseURL == "" || e.Temporal == nil):
		return []Finding{topic.fail("it is full: "+found, fix)}
	case room < spareRoom:
		return []Finding{topic.warn(fmt.Sprintf("only %s, and %d MiB would be safe", found, spareRoom/mebibyte), fix)}
	default:
		return []Finding{topic.pass(found)}
	}
}
