package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/display"
	"github.com/countersign/countersign/internal/evidence"
)

// saveArchive gives the file its name only once all of it is on disk. One that then fails its check is kept, as proof of that.
func (c *console) saveArchive(ctx context.Context, filter domain.AuditFilter, path string, zone *time.Location) error {
	if _, err := os.Lstat(path); err == nil || os.IsPathSeparator(path[len(path)-1]) {
		return fmt.Errorf("--archive: %s is a folder or exists already; name a new file, such as audit.zip", path)
	}
	partial, err := os.CreateTemp(filepath.Dir(path), ".audit-*.partial")
	if err != nil {
		return fmt.Errorf("--archive: cannot write in %s: %w", filepath.Dir(path), errors.Unwrap(err))
	}
	defer func() { _ = os.Remove(partial.Name()) }()
	if err := cmp.Or(c.api.GetAuditArchive(ctx, filter, partial), partial.Sync(), partial.Close()); err != nil {
		return fmt.Errorf("nothing was saved: %w", err)
	}
	found, fault := evidence.VerifyArchive(ctx, partial.Name(), "")
	if ctx.Err() != nil || errors.Is(fault, evidence.ErrNotZIP) {
		return fmt.Errorf("nothing was saved: %w", cmp.Or(ctx.Err(), fault))
	}
	if err := os.Rename(partial.Name(), path); err != nil {
		return err
	}
	if fault != nil {
		return fmt.Errorf("%s was saved, but the server's records in it do not verify: %w", path, fault)
	}
	return report(c, found, func() {
		c.say("Saved %s, %s.", archiveCounts(found), periodWords(found.Filter.Period, zone))
		c.say("It holds the text of the mail that those runs read and wrote. Check it with:")
		c.verbatim("  countersign verify " + shellWord(path) + " --key " + string(found.PublicKey))
	})
}

func archiveCounts(found evidence.ArchiveReport) string {
	return fmt.Sprintf("%s in %s, and %s", display.Counted(found.Decisions, "decision"), display.Counted(found.Runs, "run"), display.Counted(found.Changes, "change"))
}

func (c *console) showArchive(found evidence.ArchiveReport, pinned bool) {
	c.say("The archive is whole: %s.", archiveCounts(found))
	c.field("Tenant", string(found.Tenant.Name))
	c.field("Period", periodWords(found.Filter.Period, time.Local))
	c.field("Tool", string(found.Filter.Tool))
	c.field("Approver", found.Filter.Approver)
	c.field("Kind", string(found.Filter.Kind))
	c.field("Exported", moment(found.ExportedAt)+" by "+who(found.ExportedBy))
	c.field("Signed by", string(found.PublicKey))
	c.blank()
	if found.Trail == nil {
		c.say("It has only %s's own runs and changes. Each change matches its hash, but only an archive of the whole tenant shows that none is missing.", found.ExportedBy.Name)
	} else {
		c.say("The tenant's chain of %s is unbroken.", display.Counted(found.Trail.Seq, "change"))
	}
	c.showPinning(pinned)
}
