package store

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/countersign/countersign/domain"
)

// revisions erases each revision, up to the erased runs' own, to which no unerased run is bound, and then its files.
func (e *eraser) revisions(ctx context.Context) error {
	files := map[domain.Digest]bool{}
	for _, id := range slices.Sorted(maps.Keys(e.upTo)) {
		all, err := revisions.list(ctx, e.Queries, "WHERE id = $1 AND erased_at IS NULL ORDER BY revision", id)
		if err != nil {
			return err
		}
		for _, item := range all {
			if err := e.revision(ctx, item, files); err != nil {
				return err
			}
		}
	}
	for _, hash := range slices.Sorted(maps.Keys(files)) {
		if err := e.file(ctx, hash); err != nil {
			return err
		}
	}
	return nil
}

func (e *eraser) revision(ctx context.Context, item domain.WorkItem, files map[domain.Digest]bool) error {
	bound, err := runIDs.list(ctx, e.Queries, "WHERE work_item_id = $1 AND revision = $2 AND erased_at IS NULL LIMIT 1", item.ID, item.Revision)
	if err != nil || len(bound) > 0 || item.Revision > e.upTo[item.ID] {
		e.done.NoteLeft(domain.Remnant{Kind: domain.RemnantRevision, ID: string(item.ID), Revision: item.Revision})
		return err
	}
	for _, document := range item.Documents {
		files[document.SHA256] = true
	}
	e.done.Revisions++
	if err := e.forgetRequest(ctx, fmt.Sprint(item.ID, " ", item.Revision)); err != nil {
		return err
	}
	return revisions.overwrite(ctx, e.Queries, new(item.Redacted(e.asker, e.now)))
}

// file locks before it looks, so that it sees a revision that is being added with the same bytes.
func (e *eraser) file(ctx context.Context, hash domain.Digest) error {
	const row = " FROM files WHERE owner_id = $1 AND sha256 = $2"
	if _, err := e.db.ExecContext(ctx, "SELECT 1"+row+e.dialect.forUpdate, e.owner.PersonID, hash); err != nil {
		return err
	}
	holders, err := revisions.list(ctx, e.Queries, "WHERE owner_id = $1 AND documents LIKE $2 ORDER BY id, revision DESC LIMIT 1", e.owner.PersonID, `%"sha256":"`+hash+`"%`)
	if err != nil {
		return err
	}
	if len(holders) > 0 {
		e.done.NoteLeft(domain.Remnant{Kind: domain.RemnantFile, ID: string(holders[0].ID), Revision: holders[0].Revision})
		return nil
	}
	e.done.Files++
	_, err = e.exec(ctx, "DELETE"+row, e.owner.PersonID, hash)
	return err
}

// grants erases those that were for what has been erased, and those that quote it. One that is of use elsewhere goes only if asked for.
func (e *eraser) grants(ctx context.Context) error {
	if err := e.lockOwner(ctx, e.owner); err != nil {
		return err
	}
	all, err := grants.list(ctx, e.Queries, "WHERE owner_id = $1 ORDER BY created_at, id", e.owner.PersonID)
	if err != nil {
		return err
	}
	for _, grant := range all {
		own := slices.Contains(e.reached, grant.RunID) || e.wholeItem != "" && grant.WorkItemID == e.wholeItem
		switch {
		case grant.Erased() || !own && !e.quoting[grant.ID]:
		case !own && !e.Lasting && grant.StatusAt(e.now).InForce():
			e.done.NoteLeft(domain.Remnant{Kind: domain.RemnantGrant, ID: string(grant.ID)})
		default:
			grant.Erase(e.asker, e.now)
			e.done.Grants++
			if err := grants.overwrite(ctx, e.Queries, &grant); err != nil {
				return err
			}
			if err := e.forgetRequest(ctx, string(grant.ID)); err != nil {
				return err
			}
		}
	}
	return nil
}

// memories deletes the lasting entries that came from the runs, if asked. One that stays loses its provenance, which quotes what the run read.
// Working entries went when their run ended.
func (e *eraser) memories(ctx context.Context) error {
	for _, run := range e.reached {
		entries, err := memories.list(ctx, e.Queries, "WHERE run_id = $1 ORDER BY created_at, id"+e.dialect.forUpdate, run)
		for i := 0; err == nil && i < len(entries); i++ {
			err = e.memory(ctx, entries[i])
		}
		if err == nil && e.Lasting {
			err = e.EraseMemories(ctx, run, LastingMemories)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (e *eraser) memory(ctx context.Context, entry domain.Memory) error {
	if e.Lasting {
		e.done.Memories++
		return e.forgetRequest(ctx, string(entry.ID))
	}
	e.done.NoteLeft(domain.Remnant{Kind: domain.RemnantMemory, ID: string(entry.ID)})
	entry.Source.Provenance = domain.Provenance{}
	_, err := e.exec(ctx, "UPDATE memories SET source = $1 WHERE id = $2", asJSON(&entry.Source), entry.ID)
	return err
}

// forgetRequest drops the hash of the request that made something. Its key stays used, so that a late retry makes nothing.
func (e *eraser) forgetRequest(ctx context.Context, created string) error {
	_, err := e.exec(ctx, "UPDATE idempotency_keys SET request_hash = '' WHERE created = $1", created)
	return err
}
