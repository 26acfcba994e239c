package merge

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/format/sheet"
)

// maxCopies is how many addresses in a Bcc may be copies. More are a list of recipients.
const maxCopies = 3

// resultKey is where a script's result lists the rows. Every script that was written to send mail and read a sheet has it.
const resultKey = "unmailed"

// sender is a script with the sheets that it read and the mails that it asked for, or else one mail that a driver asked for itself.
type sender struct {
	script domain.Call
	sheets []*table
	mails  []*mail
	// writtenToMail tells a merge that made no mail from a script that only computes.
	writtenToMail bool
}

func (s *sender) ended() bool { return s.script.ID != "" && s.script.Status.Finished() }

// sendersOf sorts calls by who made them. Two scripts that read one sheet share its table.
func sendersOf(calls []domain.Call) (senders []*sender) {
	scripts, sheets := map[domain.CallID]*sender{}, map[source]*table{}
	for _, call := range calls {
		by := scripts[call.ScriptID]
		switch {
		case call.Tool == domain.ToolRunScript:
			var result map[string]json.RawMessage
			_ = json.Unmarshal(call.Result, &result) // A script that is open, or was stopped, has none.
			scripts[call.ID] = &sender{script: call, writtenToMail: result[resultKey] != nil}
			senders = append(senders, scripts[call.ID])
		case call.Tool == domain.ToolMailSend && by == nil:
			senders = append(senders, &sender{mails: []*mail{mailOf(call)}})
		case call.Tool == domain.ToolMailSend:
			by.mails = append(by.mails, mailOf(call))
		case by != nil && (call.Tool == domain.ToolDocumentRead || call.Tool == domain.ToolMailRead):
			if read := addPage(sheets, call); read != nil && !slices.Contains(by.sheets, read) {
				by.sheets = append(by.sheets, read)
			}
		}
	}
	for _, script := range scripts {
		script.findCopies()
	}
	return senders
}

// findCopies takes an address that is in the Bcc of most of a script's mails for a copy, as an owner keeps of each.
func (s *sender) findCopies() {
	copies := map[string]int{}
	for _, m := range s.mails {
		for _, address := range m.bcc {
			copies[address]++
		}
	}
	for _, m := range s.mails {
		for _, address := range m.bcc {
			if at := slices.Index(m.to[1:], address); at >= 0 && copies[address] > 1 && 2*copies[address] > len(s.mails) && len(m.bcc) <= maxCopies {
				m.to, m.cc = slices.Delete(m.to, at+1, at+2), append(m.cc, address)
			}
		}
	}
}

// source names a sheet.
type source struct{ file, message, sheet string }

// table is as much of a sheet as scripts have read.
type table struct {
	source
	sheet.Table
	pages map[int]bool
	index *index
}

// line is zero for rows that v0.1.0 read, since it recorded no lines.
func (t *table) line(row int) int {
	if len(t.Lines) != len(t.Rows) {
		return 0
	}
	return t.Lines[row]
}

// addPage adds the rows that a call read to their table, and returns that. It returns nil for any other read.
func addPage(sheets map[source]*table, call domain.Call) *table {
	var asked struct {
		Offset int `json:"offset"`
	}
	var page struct {
		Name       string `json:"name"`
		ID         string `json:"id"`
		Attachment string `json:"attachment"`
		sheet.Table
	}
	if json.Unmarshal(call.Arguments, &asked) != nil || json.Unmarshal(call.Result, &page) != nil || page.Columns == nil {
		return nil
	}
	from := source{cmp.Or(page.Attachment, page.Name), page.ID, page.Sheet}
	if sheets[from] == nil {
		sheets[from] = &table{source: from, Table: sheet.Table{Sheet: page.Sheet, Columns: page.Columns}, pages: map[int]bool{}}
	}
	whole := sheets[from]
	if !whole.pages[asked.Offset] && len(page.Columns) == len(whole.Columns) {
		whole.pages[asked.Offset] = true
		whole.Rows, whole.Lines = append(whole.Rows, page.Rows...), append(whole.Lines, page.Lines...)
		whole.HiddenLines = append(whole.HiddenLines, page.HiddenLines...)
		whole.TotalLines = append(whole.TotalLines, page.TotalLines...)
	}
	return whole
}

// mail is a call of mail_send, as it was asked for. An edit by the owner does not change which row it came from.
type mail struct {
	// to has the addresses of To and Bcc, and cc those that get only a copy.
	to, cc, bcc []string
	// words has the text of all its arguments.
	words  string
	status domain.CallStatus
	fault  domain.Error
}

func (m *mail) sent() bool { return m.status == domain.CallDone }

func (m *mail) unaddressed() bool { return slices.Equal(m.to, []string{""}) }

// mailOf takes arguments of any shape, since those that the schema refused came from a row too.
func mailOf(call domain.Call) *mail {
	var arguments map[string]any
	_ = json.Unmarshal(call.Arguments, &arguments) // What is no object has no address and no words.
	m := &mail{status: call.Status, fault: *cmp.Or(call.Error, &domain.Error{})}
	addresses := func(argument string) (found []string) {
		for _, text := range textsIn(arguments[argument]) {
			found = append(found, addressesIn(text)...)
		}
		return found
	}
	m.cc, m.bcc = addresses("cc"), addresses("bcc")
	if m.to = append(addresses("to"), m.bcc...); len(m.to) == 0 {
		m.to = []string{""}
	}
	var all []string
	for _, argument := range arguments {
		// The bar keeps a value from being found across two arguments.
		all = append(all, wordsOf(strings.Join(textsIn(argument), " ")), "|")
	}
	m.words = strings.Join(all, " ")
	return m
}

func textsIn(value any) (texts []string) {
	switch value := value.(type) {
	case string:
		return []string{value}
	case []any:
		for _, item := range value {
			texts = append(texts, textsIn(item)...)
		}
	}
	return texts
}

var address = regexp.MustCompile(`[^\s<>()\[\],;:"/]+@[^\s<>()\[\],;:"/]+`)

// addressesIn returns the addresses in a cell or a recipient. If it has none, it is itself the one that a script would have tried.
func addressesIn(text string) []string {
	text = strings.ToLower(strings.TrimSpace(text))
	if strings.Contains(text, "@") {
		if found := address.FindAllString(text, -1); found != nil {
			return found
		}
	}
	if strings.HasSuffix(text, "<>") {
		return []string{""}
	}
	return []string{text}
}
