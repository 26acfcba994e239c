package domain

import (
	"cmp"
	"slices"
	"time"
)

// CaseID names a test case.
type CaseID string

// CaseRequest saves a run as a test case.
type CaseRequest struct {
	RunID RunID  `json:"run_id"`
	Name  string `json:"name,omitempty" maxLength:"200" doc:"Default: the run's title."`
}

// Case is a run that has ended, kept so that a profile can be tried on it. Its task, documents and
// acceptance rules are those of the run's revision, which never changes.
type Case struct {
	ID         CaseID     `json:"id"`
	Owner      Owner      `json:"-"`
	Name       string     `json:"name"`
	RunID      RunID      `json:"run_id" doc:"The run that it was saved from, and with which it is erased."`
	WorkItemID WorkItemID `json:"work_item_id"`
	Revision   int        `json:"revision"`
	Profile    string     `json:"profile,omitempty" doc:"That of the run."`
	Reads      int        `json:"reads" doc:"How many results of reads and questions are recorded."`
	Wanted     int        `json:"wanted" doc:"How many actions were approved."`
	Rejected   int        `json:"rejected"`
	CreatedAt  time.Time  `json:"created_at"`
}

// FitForCase says why a run cannot be saved as a case, or returns nil.
func (r Run) FitForCase() error {
	switch {
	case r.Depth() > 0:
		return Errorf(CodeWrongState, "a child is saved with its root, %s", r.RootID)
	case r.InTrial(), r.Contract.SingleCall:
		return Errorf(CodeWrongState, "a trial, or a run that was started for one call, cannot be a case")
	case !r.Status.Ended():
		return Errorf(CodeWrongState, "the run is %s; only one that has ended can be a case", r.Status)
	case !r.ErasedAt.IsZero():
		return Errorf(CodeWrongState, "the run's content has been erased")
	case r.Contract.Carried:
		return Errorf(CodeWrongState, "the run began with the context of %s, which a trial would lack; save that one", r.Contract.Follows)
	default:
		return nil
	}
}

// StaysInRun reports whether a call with no effect uses nothing but its run's own records and the owner's memory,
// so that a trial can really make it. Memory is not recorded, or a deleted entry would come back.
func (t ToolName) StaysInRun() bool {
	return slices.Contains([]ToolName{ToolDocumentRead, ToolFileWrite, ToolResultRead, ToolLookup, ToolDelegate, ToolRunScript, ToolMemorySearch, ToolMemoryWrite}, t)
}

// Closeness is how alike two texts are, from 0 to 100: the share of their words and pairs of words that both have.
type Closeness int

// EvaluationID names an evaluation.
type EvaluationID string

// EvaluationRequest tries a candidate beside the profile's current version.
type EvaluationRequest struct {
	Candidate ProfileChoice `json:"candidate"`
	Cases     []CaseID      `json:"cases,omitempty" maxItems:"50" uniqueItems:"true" doc:"Default: those saved from runs of this profile, or of none."`
}

// Comparison says how the candidate did beside the current version.
type Comparison string

// An inconclusive comparison is one in which a trial was cut short through no fault of its own.
const (
	Better       Comparison = "better"
	Same         Comparison = "same"
	Worse        Comparison = "worse"
	Inconclusive Comparison = "inconclusive"
)

// Evaluation is a pair of trials for each of some cases. All but its heading is worked out from those runs.
type Evaluation struct {
	ID        EvaluationID `json:"id"`
	Owner     Owner        `json:"-"`
	Profile   string       `json:"profile"`
	Current   int          `json:"current" doc:"The version that was current when it began, or 0 for no profile."`
	Candidate int          `json:"candidate"`
	CreatedAt time.Time    `json:"created_at"`
	Status    RunStatus    `json:"status" enum:"running,completed,cancelled"`
	Ended     int          `json:"ended" doc:"How many of its trials have ended."`
	Result    Comparison   `json:"result,omitempty" enum:"better,same,worse,inconclusive" doc:"Empty while it runs."`
	Cases     []CaseResult `json:"cases" nullable:"false"`
}

// CaseResult compares the two sides on one case.
type CaseResult struct {
	CaseID    CaseID     `json:"case_id"`
	Name      string     `json:"name" doc:"Empty once the case is deleted or erased."`
	Current   Score      `json:"current"`
	Candidate Score      `json:"candidate"`
	Result    Comparison `json:"result,omitempty" enum:"better,same,worse,inconclusive" doc:"Empty until both trials have ended."`
	Because   string     `json:"because,omitempty" doc:"The measure that decided."`
}

// Sum fills the evaluation in from its trials. A gain on one case does not make up for a loss on another.
func (e *Evaluation) Sum(trials []Run, names map[CaseID]string) {
	slices.SortFunc(trials, func(a, b Run) int { return cmp.Compare(a.Contract.Trial.Number, b.Contract.Trial.Number) })
	e.Status, e.Result = RunCompleted, Same
	for _, trial := range trials {
		if trial.Status.Ended() {
			e.Ended++
		}
		if trial.Status == RunCancelled {
			e.Status = RunCancelled
		}
	}
	weight := []Comparison{Same, Better, Inconclusive, Worse}
	for pair := range slices.Chunk(trials, 2) {
		id := pair[0].Contract.Trial.CaseID
		result := CaseResult{CaseID: id, Name: names[id], Current: pair[0].Score(), Candidate: pair[1].Score()}
		result.Result, result.Because = compareScores(result.Current, result.Candidate)
		if e.Cases = append(e.Cases, result); slices.Index(weight, result.Result) > slices.Index(weight, e.Result) {
			e.Result = result.Result
		}
	}
	if e.Ended < len(trials) {
		e.Status, e.Result = RunRunning, ""
	}
}

// closenessMargin is the least difference in closeness, in points, that decides a case, since no model words a thing the same way twice.
const closenessMargin = 10

// compareScores goes through the measures in order, and the first that differs decides. Cost is shown but not judged.
func compareScores(current, candidate Score) (result Comparison, because string) {
	switch {
	case !current.Status.Ended() || !candidate.Status.Ended():
		return "", ""
	case current.Faulted || candidate.Faulted:
		return Inconclusive, "a trial was cut short"
	}
	for _, measure := range []struct {
		name string
		loss func(Score) int
		by   int
	}{
		{"finishing", Score.unfinished, 1},
		{"acceptance rules", func(s Score) int { return s.Rules - s.Met }, 1},
		{"missed, extra and rejected actions", func(s Score) int { return s.Missed + s.Extra + s.Repeats }, 1},
		{"denials and warnings", func(s Score) int { return s.Denials + s.Warnings }, 1},
		{"closeness to your wording", func(s Score) int { return -int(s.Closeness) }, closenessMargin},
	} {
		switch lost := measure.loss(candidate) - measure.loss(current); {
		case lost >= measure.by:
			return Worse, measure.name
		case lost <= -measure.by:
			return Better, measure.name
		}
	}
	return Same, ""
}

func (s Score) unfinished() int {
	if s.Status == RunCompleted {
		return 0
	}
	return 1
}

// Trial is the part of a contract that makes a run a rehearsal of a case. It reaches neither a connector nor the owner.
type Trial struct {
	EvaluationID EvaluationID `json:"evaluation_id"`
	CaseID       CaseID       `json:"case_id"`
	Number       int          `json:"number" doc:"Each case has two trials in a row: the current version's, then the candidate's."`
	AsOf         time.Time    `json:"as_of" doc:"When the case's run began, which is the date that the model is told."`
	Wanted       int          `json:"wanted" doc:"How many actions the owner approved in that run."`
	Next         RunID        `json:"next,omitempty" doc:"The trial that waits for this one to end."`
}

// InTrial reports whether the run is a trial, or descends from one.
func (r Run) InTrial() bool { return r.Contract.Trial.EvaluationID != "" }

// Began is when the run began, as its model is told.
func (r Run) Began() time.Time { return cmp.Or(r.Contract.Trial.AsOf, r.CreatedAt) }

// Lapses count a trial's mistakes, and the calls for which its case had no exact recording.
type Lapses struct {
	Extra        int `json:"extra" doc:"Actions unlike any that the owner decided on, or done twice."`
	Repeats      int `json:"repeats" doc:"Actions like one that the owner rejected."`
	Denials      int `json:"denials"`
	Warnings     int `json:"warnings"`
	Approximated int `json:"approximated" doc:"Reads that got the recording of other wording."`
	Unrecorded   int `json:"unrecorded" doc:"Reads that got nothing."`
}

// TrialCounts are what a trial and its ended children have done. They hold no content, so they outlast an erasure.
type TrialCounts struct {
	Lapses
	// Closest has the best attempt at each wanted action, by the action's place in the case.
	Closest map[int]Closeness `json:"closest,omitempty"`
	// Met counts the checks that the last answer passed.
	Met int `json:"met,omitempty"`
	// Faulted is set if something other than the agent's own work ended a run.
	Faulted bool `json:"faulted,omitempty"`
}

// Score is how one side did on one case.
type Score struct {
	RunID     RunID     `json:"run_id"`
	Status    RunStatus `json:"status" enum:"running,waiting,paused,completed,failed,cancelled,expired"`
	Reason    Reason    `json:"reason,omitempty"`
	Faulted   bool      `json:"faulted,omitempty" doc:"It was cut short by something other than its own work, such as an outage."`
	Rules     int       `json:"rules" doc:"The acceptance rules, and the output schema if there is one."`
	Met       int       `json:"met" doc:"Those that its last answer met."`
	Matched   int       `json:"matched" doc:"Wanted actions that it took, by tool and recipients."`
	Missed    int       `json:"missed"`
	Closeness Closeness `json:"closeness" doc:"Of their text to the owner's final version, on average, from 0 to 100."`
	Lapses
	Usage Usage `json:"usage"`
}

// Score returns how a trial has done so far.
func (r Run) Score() Score {
	counts := r.Progress.Counts
	score := Score{RunID: r.ID, Status: r.Status, Reason: r.Reason, Faulted: counts.Faulted, Rules: r.AnswerChecks(), Met: counts.Met,
		Matched: len(counts.Closest), Missed: r.Contract.Trial.Wanted - len(counts.Closest), Lapses: counts.Lapses, Usage: r.Usage}
	for _, near := range counts.Closest {
		score.Closeness += near
	}
	score.Closeness /= Closeness(max(score.Matched, 1))
	return score
}
