package main

import (
	"database/sql"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/internal/testing/storetest"
)

const (
	shortRun, longRun = 20, 200
	runsAtOnce        = 16
)

// BenchmarkTurns times turns of an instant model and a 4 KB result, from the request that starts a run until its end is committed.
func BenchmarkTurns(b *testing.B) {
	for _, setup := range []struct {
		name     string
		database storetest.Database
		remote   bool
	}{{"postgres", storetest.Postgres, false}, {"sqlite", storetest.SQLite, false}, {"postgres-mcp", storetest.Postgres, true}} {
		b.Run(setup.name, func(b *testing.B) {
			r := newRig(b, setup.database, setup.remote)
			r.task(5)()
			for _, turns := range []int{shortRun, longRun} {
				b.Run(fmt.Sprint("turns=", turns), func(b *testing.B) {
					b.ReportMetric(r.median(b, turns, 1).Seconds()*1000/float64(turns), "ms/turn")
				})
			}
			b.Run(fmt.Sprint("at-once=", runsAtOnce), func(b *testing.B) {
				b.ReportMetric(runsAtOnce*shortRun/r.median(b, shortRun, runsAtOnce).Seconds(), "turns/s")
			})
		})
	}
}

func (r *rig) median(b *testing.B, turns, atOnce int) time.Duration {
	var times []time.Duration
	for b.Loop() {
		runs := make([]func(), atOnce)
		for i := range runs {
			runs[i] = r.task(turns)
		}
		began := time.Now()
		var group sync.WaitGroup
		for _, run := range runs {
			group.Go(run)
		}
		group.Wait()
		times = append(times, time.Since(began))
	}
	b.ReportMetric(0, "ns/op")
	slices.Sort(times)
	return times[len(times)/2]
}

// BenchmarkBytesStored measures how much the records and Temporal's file grow by a run, indexes included, for each byte of its results.
func BenchmarkBytesStored(b *testing.B) {
	for _, database := range []storetest.Database{storetest.Postgres, storetest.SQLite} {
		for _, turns := range []int{shortRun, longRun} {
			b.Run(fmt.Sprint(database, "/turns=", turns), func(b *testing.B) {
				r := newRig(b, database, false)
				r.task(5)()
				var records, history int64
				for b.Loop() {
					run := r.task(turns)
					records, history = records-r.recordBytes(), history-r.historyBytes()
					run()
					records, history = records+r.recordBytes(), history+r.historyBytes()
				}
				content := float64(b.N * turns * resultBytes)
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(float64(history)/content, "history/content")
				b.ReportMetric(float64(records+history)/content, "all/content")
			})
		}
	}
}

const sqliteBytes = "SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, pragma_page_size"

// recordBytes leaves out the dead rows that Postgres's own vacuum would reuse.
func (r *rig) recordBytes() int64 {
	if r.databaseURL == "" {
		return r.measure("sqlite", r.dir.Database(), sqliteBytes)
	}
	return r.measure("pgx", r.databaseURL, "VACUUM FULL", "SELECT sum(pg_total_relation_size(relid))::bigint FROM pg_stat_user_tables")
}

// historyBytes is what Temporal keeps of finished workflows. Its queues of tasks empty themselves.
func (r *rig) historyBytes() int64 {
	return r.measure("sqlite", r.dir.Temporal(), "SELECT sum(pgsize) FROM dbstat JOIN sqlite_schema USING (name) WHERE tbl_name NOT LIKE '%tasks%'")
}

func (r *rig) measure(driver, source string, statements ...string) (bytes int64) {
	db := storetest.Must(sql.Open(driver, source))(r.b)
	last := len(statements) - 1
	for _, statement := range statements[:last] {
		storetest.Must(db.ExecContext(r.b.Context(), statement))(r.b)
	}
	require.NoError(r.b, db.QueryRowContext(r.b.Context(), statements[last]).Scan(&bytes))
	require.NoError(r.b, db.Close())
	return bytes
}
