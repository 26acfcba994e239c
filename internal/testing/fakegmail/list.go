package fakegmail

import (
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	api "google.golang.org/api/gmail/v1"
)

// A page is small whatever a client asks for, so that one that reads a single page is caught. See FillPages for the other two.
const smallPage, defaultPage, largestPage = 3, 100, 500

// FillPages makes lists come in pages of Gmail's own size. A test of much mail needs it, since each page costs quota whatever it holds.
func (s *Server) FillPages() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.fullPages = true
}

func (s *Server) serveList(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	matches := s.mailbox.where(func(m *message) bool {
		return !m.hidden && m.hasLabels(query["labelIds"]) && m.matches(query.Get("q"), s.mailbox.labels())
	})
	slices.Reverse(matches)
	page, next, ok := s.paginate(matches, query)
	if !ok {
		invalidArgument("Invalid pageToken").write(w)
		return
	}
	reply := api.ListMessagesResponse{NextPageToken: next}
	for _, m := range page {
		reply.Messages = append(reply.Messages, &api.Message{Id: m.ID, ThreadId: m.ThreadID})
	}
	writeJSON(w, http.StatusOK, reply)
}

// serveHistory filters after paging, so a page can be empty and still have a successor.
func (s *Server) serveHistory(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	start, err := strconv.ParseUint(query.Get("startHistoryId"), 10, 64)
	if err != nil || start < s.mailbox.historyStart {
		notFound().write(w)
		return
	}
	page, next, ok := s.paginate(s.mailbox.where(func(m *message) bool { return m.historyID > start }), query)
	if !ok {
		invalidArgument("Invalid pageToken").write(w)
		return
	}
	reply := api.ListHistoryResponse{HistoryId: s.mailbox.historyID, NextPageToken: next}
	for _, m := range page {
		if !m.hidden && m.hasLabels(query["labelId"]) {
			reply.History = append(reply.History, &api.History{
				Id:            m.historyID,
				Messages:      []*api.Message{{Id: m.ID, ThreadId: m.ThreadID}},
				MessagesAdded: []*api.HistoryMessageAdded{{Message: m.minimal()}},
			})
		}
	}
	writeJSON(w, http.StatusOK, reply)
}

func (s *Server) paginate(all []*message, query url.Values) (page []*message, next string, ok bool) {
	if token := query.Get("pageToken"); token != "" {
		first := slices.IndexFunc(all, func(m *message) bool { return "page-"+m.ID == token })
		if first < 0 {
			return nil, "", false
		}
		all = all[first:]
	}
	size := defaultPage
	if asked, err := strconv.Atoi(query.Get("maxResults")); err == nil && asked > 0 {
		size = min(largestPage, asked)
	}
	if !s.fullPages {
		size = min(size, smallPage)
	}
	if len(all) <= size {
		return all, "", true
	}
	return all[:size], "page-" + all[size].ID, true
}

func (m *message) hasLabels(wanted []string) bool {
	return !slices.ContainsFunc(wanted, func(l string) bool { return !slices.Contains(m.labelIDs, l) })
}

var namesAFile = regexp.MustCompile(`(?im)^Content-Disposition:\s*attachment`)

// matches knows words, in:, label:, is:unread, has:attachment, from:, to:, subject:, rfc822msgid:, and after: and before: in seconds, and requires them all.
func (m *message) matches(query string, labels []*api.Label) bool {
	header := readHeader(m.stored)
	unquoted := strings.ReplaceAll(strings.ToLower(query), `"`, "")
	return !slices.ContainsFunc(strings.Fields(unquoted), func(term string) bool {
		operator, value, _ := strings.Cut(term, ":")
		var text string
		switch operator {
		case "in":
			text = "anywhere " + strings.Join(m.labelIDs, " ")
		case "label":
			return !slices.ContainsFunc(labels, func(l *api.Label) bool { return strings.EqualFold(l.Name, value) && slices.Contains(m.labelIDs, l.Id) })
		case "has":
			return value != "attachment" || !namesAFile.Match(m.stored)
		case "is":
			return value != "unread" || !slices.Contains(m.labelIDs, string(labelUnread))
		case "from", "to", "subject":
			text = decodeWords(header.Get(operator))
		case "after", "before":
			seconds, err := strconv.ParseInt(value, 10, 64)
			return err != nil || m.arrived.Unix() < seconds == (operator == "after")
		case "rfc822msgid":
			text = header.Get("Message-Id")
		default:
			text, value = decodeWords(header.Get("Subject"))+" "+string(m.stored), term
		}
		return !strings.Contains(strings.ToLower(text), value)
	})
}
