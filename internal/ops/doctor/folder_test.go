package doctor_test

import (
	"errors"
	"testing"

	"github.com/countersign/countersign/internal/ops/datadir"
	"github.com/countersign/countersign/internal/ops/doctor"
	"github.com/countersign/countersign/internal/testing/storetest"
)

func roomOf(room datadir.Room) func() (datadir.Room, error) {
	return func() (datadir.Room, error) { return room, nil }
}

func TestDisk(t *testing.T) {
	t.Parallel()
	p := newPatient(t, storetest.SQLite)
	p.Room = roomOf(1 << 20)
	p.finds("disk", doctor.Failed, "it is full: 1 MiB are free")
	p.Room = roomOf(50 << 20)
	p.finds("disk", doctor.Warned, "only 50 MiB")
	p.Room = roomOf(110 << 20)
	p.finds("disk", doctor.Passed, "110 MiB")
	p.Room = func() (datadir.Room, error) { return 0, errors.ErrUnsupported }
	p.finds("disk", doctor.Skipped, "cannot be measured")
}
