package fakegmail

import (
	"encoding/base64"
	"html"
	"maps"
	"net/http"
	"slices"
	"strings"

	api "google.golang.org/api/gmail/v1"
)

func (s *Server) serveProfile(w http.ResponseWriter, _ *http.Request) {
	writeJSON(w, http.StatusOK, api.Profile{EmailAddress: s.address, HistoryId: s.mailbox.historyID})
}

func (s *Server) serveThread(w http.ResponseWriter, r *http.Request) {
	thread := api.Thread{Id: r.PathValue("id")}
	for _, m := range s.mailbox.thread(thread.Id) {
		if query := r.URL.Query(); query.Get("format") == "metadata" {
			thread.Messages = append(thread.Messages, m.metadata(query["metadataHeaders"]))
		} else {
			thread.Messages = append(thread.Messages, m.minimal())
		}
	}
	if thread.Messages == nil {
		notFound().write(w)
		return
	}
	writeJSON(w, http.StatusOK, thread)
}

func (s *Server) serveMessage(w http.ResponseWriter, r *http.Request) {
	id, query := r.PathValue("id"), r.URL.Query()
	m := s.mailbox.find(id)
	switch {
	case strings.Trim(id, "0123456789abcdef") != "":
		invalidArgument("Invalid id value").write(w)
	case m == nil:
		notFound().write(w)
	case m.failure != nil:
		m.failure.write(w)
	case query.Get("format") == "raw":
		writeJSON(w, http.StatusOK, m.raw())
	case query.Get("format") == "metadata":
		writeJSON(w, http.StatusOK, m.metadata(query["metadataHeaders"]))
	default:
		invalidArgument("The fake serves format=raw and format=metadata only.").write(w)
	}
}

func (m *message) minimal() *api.Message {
	return &api.Message{Id: m.ID, ThreadId: m.ThreadID, LabelIds: m.labelIDs}
}

func (m *message) described() *api.Message {
	_, body := splitHeader(m.stored)
	words := strings.Fields(string(body[:min(len(body), 100)]))
	reply := m.minimal()
	reply.InternalDate = m.arrived.UnixMilli()
	reply.Snippet = html.EscapeString(strings.Join(words, " "))
	return reply
}

// raw pads every other message, because Gmail's base64url comes both ways.
func (m *message) raw() *api.Message {
	encoding := base64.URLEncoding
	if m.historyID%2 == 0 {
		encoding = base64.RawURLEncoding
	}
	reply := m.described()
	reply.Raw = encoding.EncodeToString(m.stored)
	return reply
}

func (m *message) metadata(wanted []string) *api.Message {
	reply := m.described()
	reply.Payload = &api.MessagePart{}
	header := readHeader(m.stored)
	for _, name := range slices.Sorted(maps.Keys(header)) {
		if wanted != nil && !slices.ContainsFunc(wanted, func(w string) bool { return strings.EqualFold(w, name) }) {
			continue
		}
		value := decodeWords(header.Get(name))
		reply.Payload.Headers = append(reply.Payload.Headers, &api.MessagePartHeader{Name: changeCase(name), Value: value})
	}
	return reply
}

// changeCase catches a client that expects an X- header back as it wrote it.
func changeCase(name string) string {
	if lower := strings.ToLower(name); strings.HasPrefix(lower, "x-") {
		return lower
	}
	return name
}
