package fakegmail

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"

	api "google.golang.org/api/gmail/v1"
)

var systemLabels = []label{labelInbox, labelSent, labelDraft, labelUnread, "STARRED", "IMPORTANT", "TRASH", "SPAM"}

// CreateLabel is the owner making a label. Its id, which is returned, is not its name.
func (s *Server) CreateLabel(name string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	id := fmt.Sprintf("Label_%d", len(s.mailbox.userLabels)+1)
	s.mailbox.userLabels = append(s.mailbox.userLabels, &api.Label{Id: id, Name: name, Type: "user"})
	return id
}

// LabelIDs returns those of a message, sorted.
func (s *Server) LabelIDs(id string) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Sorted(slices.Values(s.mailbox.find(id).labelIDs))
}

// SetLabelIDs is the owner relabelling a message in Gmail.
func (s *Server) SetLabelIDs(id string, labelIDs ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.mailbox.find(id).labelIDs = labelIDs
}

// FailNextModify makes one messages.modify answer with the failure, having made its change or not.
func (s *Server) FailNextModify(failure Failure, applied bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.script.modifies = append(s.script.modifies, Send{failure: &failure, discard: !applied})
}

func (b *mailboxState) labels() []*api.Label {
	all := slices.Clone(b.userLabels)
	for _, l := range systemLabels {
		all = append(all, &api.Label{Id: string(l), Name: string(l), Type: "system"})
	}
	return all
}

func (s *Server) serveLabels(w http.ResponseWriter, _ *http.Request) {
	writeJSON(w, http.StatusOK, api.ListLabelsResponse{Labels: s.mailbox.labels()})
}

func (s *Server) serveModify(w http.ResponseWriter, r *http.Request) {
	m := s.mailbox.find(r.PathValue("id"))
	change, failure := s.readModify(r, m)
	if failure != nil {
		failure.write(w)
		return
	}
	scripted := shift(&s.script.modifies)
	if !scripted.discard {
		ids := slices.Compact(slices.Sorted(slices.Values(slices.Concat(m.labelIDs, change.AddLabelIds))))
		m.labelIDs = slices.DeleteFunc(ids, func(id string) bool { return slices.Contains(change.RemoveLabelIds, id) })
	}
	if scripted.failure != nil {
		scripted.failure.write(w)
		return
	}
	writeJSON(w, http.StatusOK, m.minimal())
}

func (s *Server) readModify(r *http.Request, m *message) (change api.ModifyMessageRequest, failure *Failure) {
	if failure := s.authorize(r, ScopeModify); failure != nil {
		return change, failure
	}
	if m == nil {
		return change, notFound()
	}
	if json.NewDecoder(r.Body).Decode(&change) != nil || len(change.AddLabelIds)+len(change.RemoveLabelIds) == 0 {
		return change, invalidArgument("No label add or removes specified")
	}
	for _, id := range slices.Concat(change.AddLabelIds, change.RemoveLabelIds) {
		known := slices.ContainsFunc(s.mailbox.labels(), func(l *api.Label) bool { return l.Id == id })
		if !known || label(id) == labelSent || label(id) == labelDraft {
			return change, invalidArgument("Invalid label: " + id)
		}
	}
	return change, nil
}
