package store_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/ops/datadir"
	"github.com/countersign/countersign/internal/store"
	"github.com/countersign/countersign/internal/testing/storetest"
)

func TestWipeNeedsLittleRoomAndWaitsForIt(t *testing.T) {
	t.Parallel()
	disk, ctx := storetest.NewSmallDisk(t), t.Context()
	path := datadir.Dir(disk.Dir).Database()
	records, place := storetest.Must(store.OpenSQLite(ctx, path))(t), storetest.Existing("", path)
	t.Cleanup(func() { _ = records.Close() })
	require.NoError(t, place.Exec(ctx, "CREATE TABLE large AS SELECT randomblob(10000000); INSERT INTO unwiped VALUES ('owed'); "+emptyLog))

	disk.Fill(0)
	assert.Equal(t, domain.CodeDiskFull, refusal(records.Wipe(ctx)))

	disk.MakeRoom()
	disk.Fill(1 << 20)
	assert.NotZero(t, storetest.Must(records.Wipe(ctx))(t), "it was still owed")
}

// BenchmarkErase erases runs of one size from databases of two sizes, while another writer keeps taking the write lock.
// The first erasure is reported apart, since it also zeroes what has gathered since the database was made.
func BenchmarkErase(b *testing.B) {
	for _, size := range []int64{31, 248} {
		b.Run(fmt.Sprint(size, "MiB"), func(b *testing.B) {
			f := storetest.NewFixture(b, storetest.SQLite, storetest.External)
			runs := fill(b, f, size<<20)
			first := measureErasure(b, runs[len(runs)/2])
			var later erasureCost
			for b.Loop() {
				cost := measureErasure(b, runs[0])
				later, runs = erasureCost{later.written + cost.written, max(later.longestWait, cost.longestWait)}, runs[1:]
			}
			b.ReportMetric(float64(first.written)/(1<<20), "first-MiB-written")
			b.ReportMetric(first.longestWait.Seconds()*1000, "first-ms-blocked")
			b.ReportMetric(float64(later.written)/(1<<20)/float64(b.N), "MiB-written/op")
			b.ReportMetric(later.longestWait.Seconds()*1000, "ms-blocked")
		})
	}
}

// fill adds ended runs, three at a time, until the file has a size. Each has a document, calls, two sent mails and a memory.
func fill(b *testing.B, f *storetest.Fixture, size int64) (all []*storetest.Fixture) {
	random := rand.New(rand.NewPCG(1, 0)) //nolint:gosec // The sizes are to be the same each time.
	text := func(most int) string { return strings.Repeat("word ", 1+random.IntN(most/5)) }
	for storetest.Must(os.Stat(f.Place.Source()))(b).Size() < size {
		var runs []*storetest.Fixture
		for range 3 {
			runs = append(runs, f.Start(f.Caller, storetest.External, domain.DocumentUpload{Name: "notes.txt", Text: new(store.Random() + text(60_000))}))
		}
		for range 2 {
			for _, run := range runs {
				run.Approve(run.Propose())
			}
			for _, run := range runs {
				run.Report(run.Claim(), nil)
			}
		}
		for _, run := range runs {
			for range 8 {
				run.Submit(domain.StepTool, domain.ToolMailSearch, fmt.Sprintf(`{"query":%q}`, text(4000)))
			}
			run.Remember(domain.MemoryWorking, text(500))
			run.Cancel()
		}
		all = append(all, runs...)
	}
	require.NoError(b, f.Place.Exec(b.Context(), emptyLog))
	return all
}

type erasureCost struct {
	written     int64
	longestWait time.Duration
}

func measureErasure(b *testing.B, f *storetest.Fixture) (cost erasureCost) {
	ctx, stop := context.WithCancel(b.Context())
	var other sync.WaitGroup
	other.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(time.Millisecond) {
			began := time.Now()
			assert.NoError(b, f.Store.Update(b.Context(), func(*store.Tx) error { return nil }))
			cost.longestWait = max(cost.longestWait, time.Since(began))
		}
	})
	before := bytesWritten(b)
	storetest.Must(f.Store.EraseRun(ctx, f.Caller, f.RunID, domain.EraseRequest{}))(b)
	storetest.Must(f.Store.Wipe(ctx))(b)
	stop()
	other.Wait()
	cost.written = bytesWritten(b) - before
	return cost
}

func bytesWritten(b *testing.B) (written int64) {
	counts := storetest.Must(os.ReadFile("/proc/self/io"))(b)
	storetest.Must(fmt.Sscanf(string(counts), "rchar: %d\nwchar: %d", new(int64), &written))(b)
	return written
}
