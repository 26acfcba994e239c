package domain

import (
	"encoding/json"
	"slices"
	"time"
)

// EraseRequest asks for content to be erased now.
type EraseRequest struct {
	Lasting bool `json:"lasting,omitempty" doc:"Also delete the lasting memories that came from it, and revoke the active grants that quote it."`
	Preview bool `json:"preview,omitempty" doc:"Say what would be erased and what would be left, and change nothing."`
}

// Erasure says what one request erased, and what it left.
type Erasure struct {
	Preview   bool      `json:"preview,omitempty"`
	Runs      []RunID   `json:"runs" nullable:"false" doc:"With the children, the follow-ups that carried their context, the runs that undid their actions or proposed them again, and the trials of their cases."`
	Revisions int       `json:"revisions"`
	Files     int       `json:"files"`
	Grants    int       `json:"grants"`
	Memories  int       `json:"memories"`
	Cases     int       `json:"cases"`
	Routines  int       `json:"routines,omitempty" doc:"The routines that end with their Work Item."`
	Left      []Remnant `json:"left" nullable:"false"`
	Unwiped   bool      `json:"unwiped,omitempty" doc:"The SQLite file could not be wiped yet. The server keeps trying."`
}

// RemnantKind says what an erasure left, and so why.
type RemnantKind string

// A revision is left if it is newer than the run's or another run or a routine is bound to it, and a file if another revision has it.
// A lasting memory and an active grant are left unless the request asks for them.
const (
	RemnantRevision RemnantKind = "revision"
	RemnantFile     RemnantKind = "file"
	RemnantMemory   RemnantKind = "memory"
	RemnantGrant    RemnantKind = "grant"
)

// Remnant is a record that may hold some of the same words, and was not erased.
type Remnant struct {
	Kind     RemnantKind `json:"kind" enum:"revision,file,memory,grant"`
	ID       string      `json:"id" doc:"For a revision, its Work Item. For a file, a Work Item that still has it."`
	Revision int         `json:"revision,omitempty"`
}

// NoteLeft notes a remnant, once.
func (e *Erasure) NoteLeft(remnant Remnant) {
	if !slices.Contains(e.Left, remnant) {
		e.Left = append(e.Left, remnant)
	}
}

// Erased reports whether the run's content has gone.
func (r Run) Erased() bool { return !r.ErasedAt.IsZero() }

// EraseAt is when a tree's content is due to be erased, or zero if never or no longer. A child goes with its root, which repeats its words.
func (r Run) EraseAt() time.Time {
	if r.Contract.Retention == 0 || r.EndedAt.IsZero() || r.Erased() || r.ParentID != nil {
		return time.Time{}
	}
	return After(r.EndedAt, r.Contract.Retention)
}

// LeftLasting reports whether a request with Lasting would take more.
func (e Erasure) LeftLasting() bool {
	return slices.ContainsFunc(e.Left, func(r Remnant) bool { return r.Kind == RemnantMemory || r.Kind == RemnantGrant })
}

// Each function here names what an erasure keeps, so that a field added later is erased too.

const (
	// ErasedTitle stands where a title was.
	ErasedTitle     = "(erased)"
	erasedCondition = "false // erased"
	erasedNote      = "Its content has been erased."
)

// Redacted returns what an erasure keeps of a run.
func (r Run) Redacted() Run {
	p := r.Progress
	kept := Run{ID: r.ID, Owner: r.Owner, TokenID: r.TokenID, WorkItemID: r.WorkItemID, Revision: r.Revision, ParentID: r.ParentID, RootID: r.RootID,
		Title: ErasedTitle, Driver: r.Driver, Model: r.Model, Tools: r.Tools, Budget: r.Budget, Deadline: r.Deadline, ApprovalTimeout: r.ApprovalTimeout,
		Contract: r.Contract.redacted(), Status: r.Status, Error: r.Error.redacted(), Usage: r.Usage,
		CreatedAt: r.CreatedAt, EndedAt: r.EndedAt, ErasedAt: r.ErasedAt, ErasedBy: r.ErasedBy}
	kept.Progress = Progress{Steps: p.Steps, Calls: p.Calls, Messages: p.Messages, Events: p.Events, Head: p.Head, Epoch: p.Epoch, Executed: p.Executed,
		TreeState:  TreeState{Delegated: p.Delegated, Children: p.Children, PassedDown: p.PassedDown, Unknown: p.Unknown, Returned: p.Returned},
		TrialState: TrialState{Queued: p.Queued, Passed: p.Passed, Counts: p.Counts}, ErasedRules: r.AnswerChecks()}
	return kept
}

// AnswerChecks counts the checks of the run's answer, even once they have been erased.
func (r Run) AnswerChecks() int { return max(r.Contract.AnswerChecks(), r.Progress.ErasedRules) }

func (c Contract) redacted() Contract {
	return Contract{Version: c.Version, Actor: c.Actor, TenantID: c.TenantID, Profile: c.Profile, Tools: c.Tools, Budget: c.Budget, Deadline: c.Deadline,
		Follows: c.Follows, Carried: c.Carried, Undoes: c.Undoes, ProposesAgain: c.ProposesAgain, SingleCall: c.SingleCall, Trial: c.Trial, Routine: c.Routine,
		Delegation: Delegation{Ancestors: c.Delegation.Ancestors, CallID: c.Delegation.CallID, Preset: c.Delegation.Preset},
		Conditions: Conditions{Risk: c.Risk, Classification: c.Classification, Context: c.Context, Memory: c.Memory,
			ApprovalPolicy: c.ApprovalPolicy, Escalation: c.Escalation, Retention: c.Retention}}
}

// redacted drops the message, in which a provider or a rule may have quoted its input.
func (e *Error) redacted() *Error {
	if e == nil {
		return nil
	}
	return &Error{Code: e.Code, Message: "its reason has been erased"}
}

// Redacted returns what an erasure keeps of a step.
func (step Step) Redacted() Step {
	attempts := make([]Attempt, len(step.Attempts))
	for i, a := range step.Attempts {
		attempts[i] = Attempt{Number: a.Number, Status: a.Status, Error: a.Error.redacted(), StartedAt: a.StartedAt, EndedAt: a.EndedAt}
		for _, r := range a.Routes {
			attempts[i].Routes = append(attempts[i].Routes, Route{Model: r.Model, Projection: r.Projection, Reserved: r.Reserved, Charged: r.Charged, Usage: r.Usage})
		}
	}
	return Step{RunID: step.RunID, Number: step.Number, Kind: step.Kind, Status: step.Status, Tool: step.Tool, CallID: step.CallID,
		ProposalID: step.ProposalID, Attempts: attempts, CreatedAt: step.CreatedAt}
}

// Redacted returns what an erasure keeps of a call. One that was proposed keeps the hash of its key, so that it is not done twice.
func (c Call) Redacted() Call {
	kept := Call{ID: c.ID, RunID: c.RunID, CallRequest: CallRequest{Tool: c.Tool, Arguments: json.RawMessage("{}")}, Status: c.Status,
		Error: c.Error.redacted(), ProposalID: c.ProposalID, QuestionID: c.QuestionID, ChildID: c.ChildID, ScriptID: c.ScriptID, Edited: c.Edited,
		CreatedAt: c.CreatedAt, Number: c.Number, Kind: c.Kind, Step: c.Step}
	if c.ProposalID != "" {
		kept.KeyHash, kept.KeyRound, kept.KeepsKey = c.KeyHash, c.KeyRound, c.KeepsKey
	}
	return kept
}

// Redacted returns what an erasure keeps of a proposal. Its digest cannot be guessed from, since the terms had a random marker.
func (p Proposal) Redacted() Proposal {
	v := p.Verdict
	kept := Proposal{Digest: p.Digest, CallID: p.CallID, CallNumber: p.CallNumber, Replaces: p.Replaces, ReplacedBy: p.ReplacedBy, CreatedAt: p.CreatedAt,
		Status: p.Status, Warnings: []Warning{}, Doubt: p.Doubt, Owner: p.Owner, Approvals: p.Approvals, Decision: p.Decision.redacted(), Settlement: p.Settlement.redacted(), GrantID: p.GrantID, UndoRunID: p.UndoRunID, AgainRunID: p.AgainRunID,
		Verdict: Verdict{ID: v.ID, Result: v.Result, Checks: []Check{}, Revision: v.Revision, PolicyVersion: v.PolicyVersion, At: v.At}, Error: p.Error.redacted()}
	kept.Terms = Terms{ID: p.ID, RunID: p.RunID, Revision: p.Revision, Chain: p.Chain, VerdictID: p.VerdictID, ExpiresAt: p.ExpiresAt,
		Action: Action{Tool: p.Tool, Class: p.Class, Target: p.Target, Executor: p.Executor, Recovery: p.Recovery,
			Arguments: json.RawMessage("{}"), Effect: erasedNote}}
	if c := p.Claim; c != nil {
		kept.Claim = &Claim{Step: c.Step, Fence: c.Fence, At: c.At, Looks: c.Looks, Tries: c.Tries, By: c.By, ReportBy: c.ReportBy, Reported: c.Reported}
	}
	if p.Receipt != nil {
		kept.Receipt = &Receipt{Source: p.Receipt.Source, At: p.Receipt.At}
	}
	return kept
}

// Erased reports whether the action is what an erasure kept of one.
func (a Action) Erased() bool { return a.Effect == erasedNote }

func (d *Decision) redacted() *Decision {
	if d == nil {
		return nil
	}
	return &Decision{Outcome: d.Outcome, Digest: d.Digest, By: d.By, At: d.At, Passkey: d.Passkey}
}

// Redacted returns what an erasure keeps of a question.
func (q Question) Redacted() Question {
	return Question{ID: q.ID, RunID: q.RunID, CallID: q.CallID, Chain: q.Chain, Ask: Ask{Question: erasedNote},
		Status: q.Status, AnsweredBy: q.AnsweredBy, AnsweredAt: q.AnsweredAt, CreatedAt: q.CreatedAt}
}

// Redacted returns what an erasure keeps of a revision.
func (w WorkItem) Redacted(asker *Actor, now time.Time) WorkItem {
	return WorkItem{ID: w.ID, Owner: w.Owner, TokenID: w.TokenID, Revision: w.Revision, Author: w.Author, Title: ErasedTitle,
		Documents: []Document{}, CreatedAt: w.CreatedAt, ErasedAt: now, ErasedBy: asker}
}

// Erase takes a grant's condition, with the signature that has a hash of it, and ends the grant if it could still be used.
func (g *Grant) Erase(asker *Actor, now time.Time) {
	if g.Condition, g.Passkey = erasedCondition, nil; !g.StatusAt(now).InForce() {
		return
	}
	if g.Void(now); asker != nil {
		g.Status, g.EndedBy = GrantRevoked, asker
	}
}

// Erased reports whether the grant's condition has gone.
func (g Grant) Erased() bool { return g.Condition == erasedCondition }
