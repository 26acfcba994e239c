package domain

import (
	"cmp"
	"encoding/json"
	"strings"
	"time"
)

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
	w.Text, w.Reason, w.Confidence = tidy(w.Text), tidy(w.Reason), cmp.Or(w.Confidence, 1)
	w.Scope = cmp.Or(w.Scope, map[MemoryKind]GrantScope{MemoryWorking: ScopeRun, MemoryProject: ScopeWorkItem}[w.Kind], ScopeStanding)
	if w.Kind == MemoryEpisodic {
		w.Retention = cmp.Or(w.Retention, episodicRetention)
	}
	return w
}

func tidy(text string) string { return strings.TrimSpace(strings.ReplaceAll(text, "\r\n", "\n")) }

// Check refuses what cannot be an entry. The prefix goes before the name of each field.
func (w MemoryWrite) Check(prefix string) error {
	w = w.Normal()
	switch err := cmp.Or(oneOf(prefix+"kind", w.Kind, MemoryWorking, MemoryProject, MemoryUser, MemoryEpisodic),
		Require(prefix+"text", w.Text, checkMemoryText), Require(prefix+"reason", w.Reason, checkMemoryText),
		oneOf(prefix+"scope", w.Scope, ScopeRun, ScopeWorkItem, ScopeStanding)); {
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
	entry := w.entry(MemoryOf(source.CallID), run.WorkItemID, now)
	source.RunID = run.ID
	entry.Owner, entry.Holder, entry.Classification, entry.Source = run.Owner, run.Holder(), run.Contract.Classification, source
	return entry
}

func (w MemoryWrite) entry(id MemoryID, item WorkItemID, now time.Time) Memory {
	w = w.Normal()
	entry := Memory{MemoryRef: MemoryRef{id, 1}, Kind: w.Kind, Text: w.Text, Reason: w.Reason, Confidence: w.Confidence, Scope: w.Scope, CreatedAt: now}
	if w.Scope == ScopeWorkItem {
		entry.WorkItemID = item
	}
	entry.keepFor(w.Retention, now)
	return entry
}

// Author returns who makes the run's calls.
func (r Run) Author() Actor {
	if r.Driver == DriverAgent {
		return Actor{Kind: ActorModel, Name: r.Model}
	}
	return r.Contract.Actor
}
