package store

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/countersign/countersign/domain"
)

const (
	// A child's pause counts only if it is the child that the owner must resume.
	pauseWanted = `status = 'paused' AND (reason = 'restored' OR evaluation_id = '' AND (parent_id IS NULL OR reason IN ('owner', 'step_failed')))`
	delayWanted = `delay_lasts AND evaluation_id = ''`
	noExpiry    = "CAST(NULL AS BIGINT)"
)

// matter is where one kind of inbox item is found, with SQL for its columns.
type matter struct {
	name                             domain.InboxKind
	table, id, run, expires, created string
	where                            string
}

// mattersOf is everything that waits for a person. A question, a pause or a delay lasts as long as its run.
// An unknown outcome passes to the admins when its owner can no longer settle it.
func mattersOf(person domain.Person, args *arguments) []matter {
	own, tenant := "owner_id = "+args.add(person.ID)+" AND ", "tenant_id = "+args.add(person.TenantID)+" AND "
	asked := tenant + "status = 'pending' AND awaits <> '' AND NOT stranded AND " + awaiting(person, args)
	matters := []matter{
		{domain.InboxConnection, "connections", "provider", "''", noExpiry, "CAST(0 AS BIGINT)", own + connectionWanted},
		{domain.InboxApproval, "proposals", "id", "run_id", "expires_at", "created_at", own + "status = 'pending' AND awaits = ''"},
		{domain.InboxApproval, "proposals", "id", "run_id", "expires_at", "created_at", asked},
		{domain.InboxQuestion, "questions", "id", "run_id", "(SELECT deadline FROM runs WHERE runs.id = run_id)", "created_at", own + "status = 'pending'"},
		{domain.InboxPause, "runs", "id", "id", "deadline", "created_at", own + pauseWanted},
		{domain.InboxDelay, "runs", "id", "id", "deadline", "created_at", own + delayWanted},
	}
	stranded := own
	if person.Role == domain.RoleAdmin {
		stranded = tenant
	}
	matters = append(matters, matter{domain.InboxStranded, "proposals", "id", "run_id", "expires_at", "created_at", stranded + "stranded"})
	unknown := func(whose string) matter {
		return matter{domain.InboxUnknown, "proposals", "id", "run_id", noExpiry, "created_at", whose + "status = 'unknown'"}
	}
	if person.Role.HasOwnWork() {
		matters = append(matters, unknown(own), matter{domain.InboxNotDone, "proposals", "id", "run_id", noExpiry, "created_at", own + "not_done"})
	}
	if person.Role == domain.RoleAdmin {
		matters = append(matters, unknown(tenant+"owner_id IN (SELECT id FROM people WHERE "+tenant+ownerGone+") AND "))
	}
	return matters
}

// waiting joins the matters into one table, with the clauses that each is selected by.
func waiting(matters []matter, clauses func(matter) string) string {
	selects := make([]string, len(matters))
	for i, m := range matters {
		selects[i] = "SELECT * FROM (SELECT '" + string(m.name) + "' AS matter, " + m.id + " AS item, " + m.run + " AS run, " +
			m.expires + " AS expires, " + m.created + " AS created FROM " + m.table + " WHERE " + clauses(m) + ") AS one"
	}
	return "(" + strings.Join(selects, " UNION ALL ") + ") AS waiting"
}

const (
	rootOfItem   = "COALESCE((SELECT root_id FROM runs WHERE id = run), '')"
	soonestFirst = "ORDER BY expires NULLS FIRST, created, item"
)

// Inbox returns part of what waits for a person, root by root and soonest expiry first, without the records themselves.
func (q Queries) Inbox(ctx context.Context, person domain.Person, wanted domain.InboxQuery) (items []domain.InboxItem, err error) {
	roots := []domain.RunID{wanted.Root}
	if wanted.Root == "" {
		if roots, err = q.soonestRoots(ctx, person, wanted.Skip+wanted.Roots); err != nil {
			return nil, err
		}
	}
	if roots = roots[min(wanted.Skip, len(roots)):]; len(roots) == 0 {
		return nil, nil
	}
	items, err = q.itemsOf(ctx, person, roots, wanted.Each)
	slices.SortStableFunc(items, func(a, b domain.InboxItem) int { return slices.Index(roots, a.RootID) - slices.Index(roots, b.RootID) })
	return items, err
}

// InboxEntries lists all that waits for a caller, soonest expiry first, without the records themselves.
// An agent token decides nothing, and is shown what its own runs wait for.
func (q Queries) InboxEntries(ctx context.Context, caller domain.Caller, request domain.PageRequest) (page domain.Page[domain.InboxEntry], err error) {
	skip, err := strconv.ParseUint(cmp.Or(request.Cursor, "0"), 10, 31)
	if err != nil {
		return page, domain.BadCursor()
	}
	var args arguments
	matters, ofToken := mattersOf(caller.Person, &args), ""
	if caller.Role == domain.TokenAgent {
		matters = append(matters, matter{domain.InboxApproval, "proposals", "id", "run_id", "expires_at", "created_at",
			"owner_id = " + args.add(caller.Person.ID) + " AND status = 'pending' AND NOT stranded"})
		ofToken = "WHERE run IN (SELECT id FROM runs WHERE created_by = " + args.add(caller.ID) + ") "
	}
	limit := cmp.Or(request.Limit, defaultPageSize)
	page.Items, err = table[domain.InboxEntry]{name: "(SELECT DISTINCT * FROM " + waiting(matters, func(m matter) string { return m.where }) + ") AS once",
		columns: func(e *domain.InboxEntry) []column {
			return []column{fixed("matter", &e.Kind), fixed("item", &e.ID), fixed("run", &e.RunID), fixed(rootOfItem, &e.RootID)}
		}}.list(ctx, q, ofToken+soonestFirst+" LIMIT "+args.add(limit+1)+" OFFSET "+args.add(int(skip)), args...)
	if len(page.Items) > limit {
		page.Items, page.NextCursor = page.Items[:limit], strconv.Itoa(int(skip)+limit)
	}
	return page, err
}

// soonestRoots reads only as many items as it takes to find that many roots, so its cost does not grow with the inbox.
func (q Queries) soonestRoots(ctx context.Context, person domain.Person, count int) ([]domain.RunID, error) {
	for limit := count; ; limit *= 4 {
		var args arguments
		first := " LIMIT " + strconv.Itoa(limit)
		from := waiting(mattersOf(person, &args), func(m matter) string { return m.where + " ORDER BY 4, 5, 2" + first })
		soonest, err := table[domain.RunID]{name: from, columns: func(root *domain.RunID) []column { return []column{fixed(rootOfItem, root)} }}.
			list(ctx, q, soonestFirst+first, args...)
		seen, exhausted := map[domain.RunID]bool{}, len(soonest) < limit
		roots := slices.DeleteFunc(soonest, func(root domain.RunID) (again bool) {
			again, seen[root] = seen[root], true
			return again
		})
		if err != nil || exhausted || len(roots) >= count {
			return roots[:min(count, len(roots))], err
		}
	}
}

// itemsOf returns the first few of each matter in each of these trees.
func (q Queries) itemsOf(ctx context.Context, person domain.Person, roots []domain.RunID, few int) ([]domain.InboxItem, error) {
	var args arguments
	matters, marks := mattersOf(person, &args), make([]string, len(roots))
	for i, root := range roots {
		marks[i] = args.add(root)
	}
	listed := "(" + strings.Join(marks, ", ") + ")"
	from := waiting(matters, func(m matter) string {
		if m.name == domain.InboxConnection {
			return m.where + " AND '' IN " + listed
		}
		// IS TRUE keeps the planner off the person's indexes, which would have it read their whole inbox.
		return m.run + " IN (SELECT id FROM runs WHERE root_id IN " + listed + ") AND (" + m.where + ") IS TRUE"
	})
	return table[domain.InboxItem]{name: `(SELECT *, row_number() OVER (PARTITION BY root, matter ` + soonestFirst + `) AS place,
			count(*) OVER (PARTITION BY root, matter) AS alike FROM (SELECT *, ` + rootOfItem + ` AS root FROM ` + from + `) AS rooted) AS placed`,
		columns: func(i *domain.InboxItem) []column {
			return []column{fixed("matter", &i.Kind), fixed("item", &i.ID), fixed("run", &i.RunID), fixed("root", &i.RootID),
				fixed("alike", &i.Alike)}
		}}.list(ctx, q, "WHERE place <= "+strconv.Itoa(few)+" "+soonestFirst, args...)
}

// InboxCount counts what waits for a person.
func (q Queries) InboxCount(ctx context.Context, person domain.Person) (count int, err error) {
	var args arguments
	var counts []string
	for _, m := range mattersOf(person, &args) {
		counts = append(counts, "(SELECT count(*) FROM "+m.table+" WHERE "+m.where+")")
	}
	err = q.db.QueryRowContext(ctx, "SELECT "+strings.Join(counts, " + "), args...).Scan(&count)
	return count, err
}
