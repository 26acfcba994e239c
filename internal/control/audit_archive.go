package control

import (
	"context"
	"io"
	"iter"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/evidence"
	"github.com/countersign/countersign/internal/store"
)

// AuditArchive checks a request for the answer as a signed archive, and returns what writes that.
func (c *Control) AuditArchive(ctx context.Context, caller domain.Caller, filter domain.AuditFilter) (write func(io.Writer) error, err error) {
	query, now, err := c.auditQuery(ctx, caller, filter)
	if err != nil {
		return nil, err
	}
	if size, err := c.Store.AuditSize(ctx, caller, query); err != nil {
		return nil, err
	} else if size > domain.MaxArchiveRows {
		return nil, domain.Errorf(domain.CodeTooLarge, "the answer has %d rows, and an archive holds %d; ask for a shorter period", size, domain.MaxArchiveRows)
	}
	tenant, err := c.Store.Tenant(ctx, caller.Owner.TenantID)
	if err != nil {
		return nil, err
	}
	manifest := domain.AuditManifest{Tenant: *tenant, ExportedAt: now, ExportedBy: caller.ActorInRole(), Filter: query}
	if caller.ReadsTenant() {
		if manifest.Trail, err = c.Store.TrailHead(ctx, tenant.ID); err != nil {
			return nil, err
		}
	}
	runs, err := c.Store.AuditedRuns(ctx, caller, query)
	return func(out io.Writer) error {
		return c.pack(ctx, caller, evidence.NewArchive(out, c.Keys.Signing, manifest), runs)
	}, err
}

func (c *Control) pack(ctx context.Context, caller domain.Caller, archive *evidence.Archive, runs []store.AuditedRun) error {
	if err := archive.AddTrail(c.trail(ctx, caller)); err != nil {
		return err
	}
	for _, run := range runs {
		if err := c.Store.Confirm(ctx, caller); err != nil {
			return err
		}
		bundle, err := c.Evidence(ctx, caller, run.ID)
		if err != nil {
			return err
		}
		if err := archive.AddRun(bundle, run.OwnerID, run.Owner); err != nil {
			return err
		}
	}
	return archive.Close()
}

func (c *Control) trail(ctx context.Context, caller domain.Caller) iter.Seq2[domain.TrailEntry, error] {
	return func(yield func(domain.TrailEntry, error) bool) {
		for request := (domain.PageRequest{}); ; {
			page, err := c.Store.Trail(ctx, caller, request)
			if err != nil {
				yield(domain.TrailEntry{}, err)
				return
			}
			for _, entry := range page.Items {
				if !yield(entry, nil) {
					return
				}
			}
			if request.Cursor = page.NextCursor; request.Cursor == "" {
				return
			}
		}
	}
}
