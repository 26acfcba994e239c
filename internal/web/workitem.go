package web

import (
	"cmp"
	"mime"
	"slices"
	"strconv"
	"strings"

	"github.com/countersign/countersign/domain"
)

// revisionsShown bounds the differences that one page works out.
const revisionsShown = 10

func (a *app) workItemsPage(r *request) error {
	items, itemsErr := a.control.WorkItems(r.Context(), r.caller, domain.WorkItemFilter{}, domain.PageRequest{Limit: pageSize, Cursor: r.URL.Query().Get("cursor")})
	ready, readyErr := a.readiness(r)
	if err := cmp.Or(itemsErr, readyErr); err != nil {
		return err
	}
	return r.render(workItemsView(r, items, ready))
}

func (a *app) workItemPage(r *request) error {
	ctx, id := r.Context(), pathID[domain.WorkItemID](r)
	item, err := a.control.WorkItem(ctx, r.caller, id, 0)
	if err != nil {
		return err
	}
	last := min(cmp.Or(r.position("until"), item.Revision), item.Revision)
	skipped := max(last-revisionsShown-1, 0)
	revisions, revisionsErr := a.control.Revisions(ctx, r.caller, id, domain.PageRequest{Cursor: strconv.Itoa(skipped), Limit: last - skipped})
	runs, runsErr := a.control.Runs(ctx, r.caller, domain.RunFilter{WorkItemID: id, Roots: true}, domain.PageRequest{Limit: pageSize, Cursor: r.URL.Query().Get("cursor")})
	if err := cmp.Or(revisionsErr, runsErr); err != nil {
		return err
	}
	return r.render(workItemView(r, *item, revisions.Items, runs))
}

// heldWorkItem is for a form that only the Work Item's owner can send.
func (a *app) heldWorkItem(r *request, id domain.WorkItemID) (*domain.WorkItem, error) {
	item, err := a.control.WorkItem(r.Context(), r.caller, id, 0)
	if err != nil {
		return nil, err
	}
	return item, r.caller.RequireOwns("Work Item", item.Owner, item.TokenID)
}

func (a *app) revisePage(r *request) error {
	item, err := a.heldWorkItem(r, pathID[domain.WorkItemID](r))
	if err != nil {
		return err
	}
	return r.render(reviseView(r, *item))
}

func (a *app) revise(r *request) (string, error) {
	ctx, id := r.Context(), pathID[domain.WorkItemID](r)
	before, err := a.control.WorkItem(ctx, r.caller, id, r.position("revision"))
	if err != nil {
		return "", err
	}
	request, err := r.workItemRequest(before.Acceptance)
	if err != nil {
		return "", err
	}
	var kept []domain.DocumentUpload
	for _, name := range r.PostForm["keep"] {
		if slices.ContainsFunc(slices.Concat(kept, request.Documents), func(other domain.DocumentUpload) bool { return other.Name == name }) {
			continue // A new file replaces the one of its name.
		}
		file, err := a.control.Document(ctx, r.caller, id, r.position("revision"), name)
		if err != nil {
			return "", err
		}
		kept = append(kept, upload(file.Document, file.Content))
	}
	request.Documents = slices.Insert(request.Documents, 0, kept...)
	request.Replaces = before.Revision
	_, err = a.control.Revise(ctx, r.caller, r.key(), id, request)
	return workItemPath(id), err
}

// pictures are the kinds that a browser shows without running anything in them. SVG is not one.
// isPicture reports whether a browser can show a file as a picture, and run nothing in it.
func isPicture(document domain.Document) bool {
	kind, _, _ := mime.ParseMediaType(document.MediaType) // It was checked when the document was added.
	return slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, kind)
}

// document shows pictures, shows any text as plain text, and hands over the rest as a download.
func (a *app) document(r *request) error {
	revision, _ := strconv.ParseUint(r.PathValue("revision"), 10, 24) // Anything else means the newest.
	file, err := a.control.Document(r.Context(), r.caller, pathID[domain.WorkItemID](r), int(revision), r.URL.Query().Get("name"))
	if err != nil {
		return err
	}
	kind, _, _ := mime.ParseMediaType(file.MediaType) // It was checked when the document was added.
	disposition := "inline"
	switch {
	case isPicture(file.Document):
	case strings.HasPrefix(kind, "text/"):
		kind = "text/plain; charset=utf-8"
	default:
		kind, disposition = "application/octet-stream", "attachment"
	}
	header := r.w.Header()
	header.Set("Content-Type", kind)
	header.Set("Content-Disposition", mime.FormatMediaType(disposition, map[string]string{"filename": file.Name}))
	header.Set("Content-Security-Policy", contentPolicy+"; sandbox")
	_, _ = r.w.Write(file.Content) // Never served as markup; see above.
	return nil
}
