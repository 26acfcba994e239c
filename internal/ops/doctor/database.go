package doctor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"time"

	"github.com/countersign/countersign/internal/display"
	"github.com/countersign/countersign/internal/store"
)

const (
	database Topic = "database"
	// maxSkew is how far Postgres's clock may be from this machine's before doctor reports it.
	//
	// maxSkew is how late the sweep lets a timer be.
	maxSkew = 2 * time.Second
)

func (e *exam) database(ctx context.Context) []Finding {
	name, open, source := "Postgres", store.InspectPostgres, e.DatabaseURL
	repair := "Check --database-url, and that Postgres is running."
	if source == "" {
		name, open, source = e.Dir.Database(), store.InspectSQLite, e.Dir.Database()
		repair = "If the file is damaged, go back to a backup with countersign restore."
	}
	records, err := open(source)
	if errors.Is(err, fs.ErrNotExist) && e.DatabaseURL == "" {
		return []Finding{database.skip("there are no records at " + name + "; if they are in Postgres, give --database-url")}
	}
	if err != nil {
		return []Finding{database.fail(err.Error(), repair)}
	}
	defer func() {
		if e.records == nil {
			_ = records.Close() // Nothing was written.
		}
	}()
	version, err := records.Schema(ctx)
	if err != nil {
		return []Finding{database.fail(name+" cannot be read: "+err.Error(), repair)}
	}
	findings := []Finding{e.schema(ctx, records, name, version)}
	if e.DatabaseURL != "" {
		return append(findings, durability(ctx, records), e.clock(ctx, records))
	}
	switch err := records.QuickCheck(ctx); {
	case err != nil && ctx.Err() != nil:
		findings = append(findings, database.skip("the file is too large to be searched for damage here"))
	case err != nil:
		e.records = nil
		return []Finding{database.fail(name+" is damaged: "+err.Error(), repair)}
	}
	return findings
}

func (e *exam) schema(ctx context.Context, records *store.Maintenance, name string, version int64) Finding {
	switch known, barred := store.KnownSchema(), records.RequireUnbarred(ctx); {
	case barred != nil:
		return database.fail(barred.Error(), "Finish the restore.")
	case version == 0:
		return database.pass(name + " is empty; the first start makes its tables")
	case version > known:
		return database.fail(fmt.Sprintf("a newer Countersign wrote it (schema %d; this one knows %d)", version, known), "Run the newer version.")
	case version < known:
		return database.warn(fmt.Sprintf("it has schema %d, which the next start takes to %d", version, known), "Run countersign backup first.")
	default:
		e.records = records
		return database.pass(fmt.Sprintf("%s, with schema %d", name, version))
	}
}

func durability(ctx context.Context, records *store.Maintenance) Finding {
	const topic Topic = "durability"
	switch settings, err := records.Durability(ctx); {
	case err != nil:
		return topic.fail(err.Error(), "Let the database's user read its settings.")
	case settings.Standby:
		return topic.fail("this Postgres is a standby, which cannot be written", "Give the primary as --database-url.")
	case len(settings.Off) > 0:
		return topic.fail(fmt.Sprintf("Postgres has %v off: a crash could forget a send, which would then be made again", settings.Off),
			"Turn each on, in postgresql.conf or wherever it is set for this database or user.")
	default:
		return topic.pass("fsync, synchronous_commit and full_page_writes are on")
	}
}

// clock counts no part of the round trip as skew.
func (e *exam) clock(ctx context.Context, records *store.Maintenance) Finding {
	const topic Topic = "clock"
	before := e.Now()
	theirs, err := records.Now(ctx)
	if err != nil {
		return topic.fail(err.Error(), "Check that Postgres is running.")
	}
	if skew := max(before.Sub(theirs), theirs.Sub(e.Now())); skew > maxSkew {
		return topic.fail(fmt.Sprintf("the database's clock and this machine's are %v apart, so timers fire at the wrong time", skew.Round(time.Second)),
			"Run NTP on both, and on Temporal's machines.")
	}
	return topic.pass(fmt.Sprintf("within %v of the database's", maxSkew))
}

const (
	// longestSilence is how long a running run may go without an event before doctor calls it stuck.
	//
	// longestSilence is above the longest lease, that of a model's turn.
	longestSilence = 30 * time.Minute
	// longestDelay is a dozen sweeps.
	longestDelay = time.Minute
	idsShown     = 5
)

func (e *exam) runs(ctx context.Context) (findings []Finding) {
	const topic Topic = "runs"
	if e.records == nil {
		return []Finding{topic.skip("needs the records")}
	}
	trouble, err := e.records.Trouble(ctx, longestSilence, longestDelay)
	if err != nil {
		return []Finding{topic.fail(err.Error(), "Check the database.")}
	}
	switch stuck := "stuck, with work or a timer long overdue: " + some(trouble.Stuck, "run"); {
	case len(trouble.Stuck) == 0:
	case e.Temporal == nil && !e.serving:
		findings = append(findings, topic.warn(stuck, "Start the server, and they will go on."))
	default:
		findings = append(findings, topic.fail(stuck, "Read the workers' log, and the run's workflow in Temporal. To have a workflow replaced, reset it there."))
	}
	if len(trouble.Unknown) > 0 {
		findings = append(findings, topic.warn("outcome unknown: "+some(trouble.Unknown, "action"),
			"Look at the target, then run countersign settle PROPOSAL executed|failed."))
	}
	if len(trouble.Stranded) > 0 {
		findings = append(findings, topic.warn("too few people are left to approve: "+some(trouble.Stranded, "action"), "Add an approver, or change the rules."))
	}
	if len(trouble.Failed) > 0 {
		findings = append(findings, topic.warn("paused by a step that failed: "+some(trouble.Failed, "run"),
			"countersign show RUN gives the cause, and countersign retry RUN goes on."))
	}
	if findings == nil {
		findings = append(findings, topic.pass("none is stuck, and no outcome is unknown"))
	}
	return findings
}

func some[ID ~string](ids []ID, noun string) string {
	var shown []string
	for _, id := range ids[:min(len(ids), idsShown)] {
		shown = append(shown, string(id))
	}
	if len(ids) > idsShown {
		shown = append(shown, "…")
	}
	return fmt.Sprintf("%s (%s)", display.Counted(len(ids), noun), strings.Join(shown, ", "))
}
