package domain

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"
)

// Memory is one entry.
type Memory struct {
	MemoryRef
	Owner          Owner          `json:"-"`
	Kind           MemoryKind     `json:"kind" enum:"working,project,user,episodic"`
	Text           string         `json:"text"`
	Reason         string         `json:"reason"`
	Confidence     float64        `json:"confidence"`
	Scope          GrantScope     `json:"scope" enum:"run,work_item,standing"`
	WorkItemID     WorkItemID     `json:"work_item_id,omitempty" doc:"For the scope work_item."`
	Holder         Holder         `json:"holder" doc:"owner, or the agent token whose run wrote it."`
	Classification Classification `json:"classification" enum:"public,internal,confidential,restricted"`
	Source         MemorySource   `json:"source"`
	Retention      Duration       `json:"retention,omitempty" doc:"Absent if it is kept until it is deleted."`
	ExpiresAt      time.Time      `json:"expires_at,omitzero"`
	CreatedAt      time.Time      `json:"created_at"`
	CorrectedBy    *Actor         `json:"corrected_by,omitempty"`
	CorrectedAt    time.Time      `json:"corrected_at,omitzero"`
}

// MemoryID names an entry of memory.
type MemoryID string

// MemoryOf names the entry that a call writes. A call has at most one effect, so writing again finds the first.
func MemoryOf(call CallID) MemoryID {
	return MemoryID("mem_" + strings.TrimPrefix(string(call), "call_"))
}

// MemoryRef names an entry as it stood at some time.
type MemoryRef struct {
	ID      MemoryID `json:"id"`
	Version int      `json:"version" doc:"Each correction raises it."`
}

// MaxMemoryBytes is the size of a memory's text, and of its reason.
const MaxMemoryBytes = 2000

// MemoryKind says what an entry is for.
type MemoryKind string

// A driver's note for one run, a constraint or decision, a preference, and a past event.
const (
	MemoryWorking  MemoryKind = "working"
	MemoryProject  MemoryKind = "project"
	MemoryUser     MemoryKind = "user"
	MemoryEpisodic MemoryKind = "episodic"
)

// Lasting reports whether an entry of this kind outlives its run, and so needs the owner's yes.
func (k MemoryKind) Lasting() bool { return k != MemoryWorking }

// MemorySource says where an entry came from.
type MemorySource struct {
	RunID      RunID      `json:"run_id,omitempty"`
	CallID     CallID     `json:"call_id,omitempty"`
	ProposalID ProposalID `json:"proposal_id,omitempty" doc:"The approved proposal that wrote it."`
	EditID     ProposalID `json:"edit_id,omitempty" doc:"The edit after which the owner wrote it."`
	By         Actor      `json:"by" doc:"Who approved or wrote it."`
	Provenance Provenance `json:"provenance,omitzero" doc:"How its text was traced. A correction of the text removes this."`
}

// MemoryFilter narrows a list of entries.
type MemoryFilter struct {
	Search     string     `query:"search" maxLength:"2000" doc:"Lists the entries that have any of these words, the best match first."`
	Kind       MemoryKind `query:"kind" enum:"working,project,user,episodic"`
	WorkItemID WorkItemID `query:"work_item_id"`
	RunID      RunID      `query:"run_id" doc:"The run that they came from."`
}

// Recalls reports whether memory is put before the run unasked. A child has only what it is handed.
func (r Run) Recalls() bool {
	return r.Depth() == 0 || r.IsReplier() || slices.Contains(r.Tools, ToolMemorySearch)
}

// KeepFor makes the entry expire after a retention. Zero changes nothing.
func (m *Memory) KeepFor(retention Duration, now time.Time) {
	if retention > 0 {
		m.Retention, m.ExpiresAt = retention, After(now, retention)
	}
}

// episodicRetention is how long an episodic entry is kept by default.
const episodicRetention = Duration(90 * Day)

// MemoryWrite is the arguments of memory_write.
type MemoryWrite struct {
	Kind       MemoryKind `json:"kind" enum:"working,project,user,episodic"`
	Text       string     `json:"text"`
	Reason     string     `json:"reason,omitempty" doc:"Why it is worth keeping."`
	Confidence float64    `json:"confidence,omitempty" exclusiveMinimum:"0" maximum:"1" doc:"Default: 1."`
	Scope      GrantScope `json:"scope,omitempty" enum:"run,work_item,standing" doc:"Default: run for working, work_item for project, else standing."`
	Retention  Duration   `json:"retention,omitempty" doc:"Default: 90d for episodic, else until it is deleted."`
}

// MemoryWrite reads an action as a write to memory.
func (a Action) MemoryWrite() (write MemoryWrite, ok bool) {
	ok = a.Tool == ToolMemoryWrite && json.Unmarshal(a.Arguments, &write) == nil
	return write.Normal(), ok
}

// Normal fills in the defaults.
func (w MemoryWrite) Normal() MemoryWrite {
	w.Text, w.Reason, w.Confidence = TrimText(w.Text), TrimText(w.Reason), cmp.Or(w.Confidence, 1)
	w.Scope = cmp.Or(w.Scope, map[MemoryKind]GrantScope{MemoryWorking: ScopeRun, MemoryProject: ScopeWorkItem}[w.Kind], ScopeStanding)
	if w.Kind == MemoryEpisodic {
		w.Retention = cmp.Or(w.Retention, episodicRetention)
	}
	return w
}

// Check refuses what cannot be an entry. The prefix goes before the name of each field.
func (w MemoryWrite) Check(prefix string) error {
	w = w.Normal()
	switch err := FirstError(CheckOneOf(prefix+"kind", w.Kind, MemoryWorking, MemoryProject, MemoryUser, MemoryEpisodic),
		Require(prefix+"text", w.Text, checkMemoryText), Require(prefix+"reason", w.Reason, checkMemoryText),
		CheckOneOf(prefix+"scope", w.Scope, ScopeRun, ScopeWorkItem, ScopeStanding)); {
	case err != nil:
		return err
	case !(w.Confidence > 0 && w.Confidence <= 1):
		return Invalidf(prefix+"confidence", "must be above 0 and at most 1")
	case w.Kind.Lasting() == (w.Scope == ScopeRun):
		return Invalidf(prefix+"scope", "run goes with the kind working, and only with it")
	default:
		return nil
	}
}

func checkMemoryText(field, text string) error {
	if len(text) > MaxMemoryBytes {
		return Invalidf(field, "is %d bytes long; the limit is %d", len(text), MaxMemoryBytes)
	}
	return CheckText(field, text)
}

// Effect says in a sentence what a lasting write does.
func (w MemoryWrite) Effect() string {
	w = w.Normal()
	runs, span := "all the owner's runs", "until it is deleted"
	if w.Scope == ScopeWorkItem {
		runs = "the runs of this Work Item"
	}
	if w.Retention > 0 {
		span = "for " + w.Retention.String()
	}
	return "Keep this as " + string(w.Kind) + " memory for " + runs + ", " + span + "."
}

// Entry returns what a run's call writes.
func (w MemoryWrite) Entry(run Run, source MemorySource, now time.Time) Memory {
	entry := w.NewEntry(MemoryOf(source.CallID), run.WorkItemID, now)
	source.RunID = run.ID
	entry.Owner, entry.Holder, entry.Classification, entry.Source = run.Owner, run.Holder(), run.Contract.Classification, source
	return entry
}

// NewEntry returns the entry without its owner, source and classification.
func (w MemoryWrite) NewEntry(id MemoryID, item WorkItemID, now time.Time) Memory {
	w = w.Normal()
	entry := Memory{MemoryRef: MemoryRef{id, 1}, Kind: w.Kind, Text: w.Text, Reason: w.Reason, Confidence: w.Confidence, Scope: w.Scope, CreatedAt: now}
	if w.Scope == ScopeWorkItem {
		entry.WorkItemID = item
	}
	entry.KeepFor(w.Retention, now)
	return entry
}

// NoReason is the reason of an entry for which the owner gives none.
const NoReason = "Written by the owner."

// MemoryRequest is an entry that the owner writes in person.
type MemoryRequest struct {
	MemoryWrite
	WorkItemID     WorkItemID     `json:"work_item_id,omitempty" doc:"For the scope work_item, which it makes the default."`
	Classification Classification `json:"classification,omitempty" enum:"public,internal,confidential,restricted" doc:"Default: that of the edit's run, else internal."`
	EditID         ProposalID     `json:"edit_id,omitempty" doc:"The edited proposal from which this was learnt."`
}

// MemoryCorrection changes an entry. What it leaves out stays.
type MemoryCorrection struct {
	Text           *string        `json:"text,omitempty"`
	Reason         string         `json:"reason,omitempty"`
	Confidence     float64        `json:"confidence,omitempty" exclusiveMinimum:"0" maximum:"1"`
	Retention      Duration       `json:"retention,omitempty" doc:"Counted from now."`
	Classification Classification `json:"classification,omitempty" enum:"public,internal,confidential,restricted"`
	Replaces       int            `json:"replaces,omitempty" minimum:"1" doc:"The version that it was made from. If there is a newer one it is refused."`
}

// UnmarshalJSON tells an empty reason, which clears the old one, from one that is left out.
func (c *MemoryCorrection) UnmarshalJSON(text []byte) error {
	type plain MemoryCorrection
	var given struct{ Reason *string }
	err := json.Unmarshal(text, (*plain)(c))
	if json.Unmarshal(text, &given) == nil && given.Reason != nil {
		c.Reason = cmp.Or(TrimText(c.Reason), NoReason)
	}
	return err
}
