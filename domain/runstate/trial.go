package runstate

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/internal/list"
)

// NextTrial returns, once, the trial that may start now that this one has ended.
func (s *RunState) NextTrial() domain.RunID {
	run, progress := s.Run, &s.Run.Progress
	if run.Contract.Trial.Next == "" || run.Depth() > 0 || !run.Status.Ended() || progress.Queued || progress.Passed {
		return ""
	}
	progress.Passed = true
	return run.Contract.Trial.Next
}

// StartTrial lets a queued trial start.
func (s *RunState) StartTrial() { s.Run.Progress.Queued = false }

// Replay completes a trial's read or question from a recording, or fails it if there is none.
func (s *RunState) Replay(lease Lease, recording *Recording, exact bool) error {
	return s.finishCall(lease, func(call *domain.Call) {
		marks := &s.Run.Progress.Counts
		switch cause := s.mayEscalate(); {
		case call.Tool == domain.ToolAskOwner && cause != nil:
			s.setCall(call, domain.CallDenied, cause)
			return
		case recording == nil:
			s.notRecorded(call)
			return
		case !exact:
			marks.Approximated++
		}
		if call.Result = recording.Result; recording.Error != nil {
			s.setCall(call, domain.CallFailed, recording.Error)
			return
		}
		s.noteIDs(call)
		s.setCall(call, domain.CallDone, nil)
	})
}

func (s *RunState) notRecorded(call *domain.Call) {
	s.Run.Progress.Counts.Unrecorded++
	s.setCall(call, domain.CallFailed, domain.Errorf(domain.CodeNotRecorded, "this is a trial on a recording, which has no result for this call"))
}

// Simulate is a trial's Propose. What passes Assurance is rejected if the owner rejected its like, and else taken as done.
func (s *RunState) Simulate(lease Lease, candidate Candidate, match Match) error {
	step, err := s.LeasedStep(lease)
	if err != nil || !s.RecordCallVerdict(step, candidate.Verdict) {
		return err
	}
	return s.finishCall(lease, func(call *domain.Call) {
		if cause := s.mayEscalate(); cause != nil {
			s.setCall(call, domain.CallDenied, cause)
			return
		}
		warnings, ruling := candidate.Provenance.Warnings(), cmp.Or(match.Decided, &DecidedAction{})
		countAttempt(&s.Run.Progress.Counts, match, len(warnings))
		s.record(domain.System, domain.EventCallSimulated, callData(call), &domain.EventContent{Warnings: warnings})
		if ruling.Rejected {
			s.setCall(call, domain.CallDenied, rejection(domain.Actor{Kind: domain.ActorOwner}, ruling.Reason))
			return
		}
		if candidate.Action.Fetches() != "" && ruling.Result == nil {
			s.notRecorded(call)
			return
		}
		s.Run.Progress.Executed++
		s.noteActions(candidate.Action.Effect)
		call.Result = list.Or(ruling.Result, json.RawMessage(`{"receipt":{"source":"simulated"}}`))
		s.setCall(call, domain.CallDone, nil)
		call.Memories = nil // No entry was written, so none can be missed.
	})
}

// breakIfTrial backs the broker up: a change in which a trial proposes, claims or asks is never committed.
func (s *RunState) breakIfTrial() {
	if s.Run.InTrial() {
		s.broken = errors.Join(s.broken, errors.New("a trial can neither propose, claim nor ask"))
	}
}

// refuseTrial keeps the owner from tilting a comparison.
func (s *RunState) refuseTrial() error {
	if s.Run.InTrial() {
		return domain.Errorf(domain.CodeWrongState, "the run is a trial of evaluation %s, and can only be cancelled", s.Run.Contract.Trial.EvaluationID)
	}
	return nil
}

func countAttempt(m *domain.TrialCounts, match Match, warnings int) {
	m.Warnings += warnings
	switch {
	case match.Decided == nil:
		m.Extra++
	case match.Decided.Rejected:
		m.Repeats++
	default:
		countMatch(m, match.Index, match.Closeness)
	}
}

func countMatch(m *domain.TrialCounts, index int, near domain.Closeness) {
	if _, again := m.Closest[index]; again {
		m.Extra++
	} else if m.Closest == nil {
		m.Closest = map[int]domain.Closeness{}
	}
	m.Closest[index] = max(m.Closest[index], near)
}

func addCounts(m *domain.TrialCounts, child domain.TrialCounts) {
	m.Lapses = domain.Lapses{Extra: m.Extra + child.Extra, Repeats: m.Repeats + child.Repeats, Denials: m.Denials + child.Denials, Warnings: m.Warnings + child.Warnings,
		Approximated: m.Approximated + child.Approximated, Unrecorded: m.Unrecorded + child.Unrecorded}
	m.Faulted = m.Faulted || child.Faulted
	for index, near := range child.Closest {
		countMatch(m, index, near)
	}
}

// countForTrial keeps a trial's count from the events that any run records.
func (s *RunState) countForTrial(by domain.Actor, event domain.EventType, data domain.EventData, content *domain.EventContent) {
	switch marks := &s.Run.Progress.Counts; {
	case !s.Run.InTrial():
	case event == domain.EventCallDenied && !s.cannotContinue() && data.Code != domain.CodeRejected:
		marks.Denials++
	case event == domain.EventVerdictGiven && data.CallID == "":
		marks.Met = len(slices.DeleteFunc(slices.Clone(content.Verdict.Checks), func(check domain.Check) bool { return check.Result != domain.Pass }))
	case event == domain.EventRunFailed && data.Code != domain.CodeBudgetExhausted && data.Code != domain.CodeRepeating,
		(event == domain.EventRunCancelled || event == domain.EventRunExpired) && (s.Run.Depth() == 0 || by != domain.System):
		marks.Faulted = true
	}
}

// Recording is the outcome of one read or question.
type Recording struct {
	Number    int
	Tool      domain.ToolName
	Arguments json.RawMessage
	Result    json.RawMessage
	Error     *domain.Error
}

// DecidedAction is an action on which the owner decided, in its last wording.
type DecidedAction struct {
	domain.Action
	Rejected bool `json:"rejected,omitempty"`
	// Reason is the owner's for a rejection, and Result what the tool gave back.
	Reason string          `json:"reason,omitempty"`
	Result json.RawMessage `json:"result,omitempty"`
}

// Snapshot is a case with what it holds.
type Snapshot struct {
	domain.Case
	Recordings []Recording
	Decided    []DecidedAction
}

// NewSnapshot makes a case from a run, and the calls and proposals of its whole tree in order.
func NewSnapshot(request domain.CaseRequest, run domain.Run, calls []domain.Call, proposals []domain.Proposal) (Snapshot, error) {
	if err := domain.FirstError(domain.CheckLine("name", request.Name), run.FitForCase()); err != nil {
		return Snapshot{}, err
	}
	s := Snapshot{Case: domain.Case{Owner: run.Owner, Name: cmp.Or(request.Name, run.Title), RunID: run.ID,
		WorkItemID: run.WorkItemID, Revision: run.Revision, Profile: run.Contract.Profile.Name}}
	for _, call := range calls {
		if call.Kind == domain.StepTool && !call.Tool.StaysInRun() && (call.Status == domain.CallDone || call.Status == domain.CallFailed) {
			s.Reads++
			s.Recordings = append(s.Recordings, Recording{s.Reads, call.Tool, call.Arguments, call.Result, call.Error})
		}
	}
	for _, proposal := range proposals {
		ruling := DecidedAction{Action: proposal.Action}
		switch decision := cmp.Or(proposal.Decision, &domain.Decision{}); decision.Outcome {
		case domain.ProposalApproved:
			s.Wanted++
			ruling.Result = cmp.Or(proposal.Receipt, &domain.Receipt{}).Result
		case domain.ProposalRejected:
			s.Rejected++
			ruling.Rejected, ruling.Reason = true, decision.Reason
		default:
			continue
		}
		s.Decided = append(s.Decided, ruling)
	}
	return s, nil
}

const (
	// closeQuestion is how alike a question must be to get a recorded one's answer.
	closeQuestion domain.Closeness = 30
	// closeAction is how alike two actions must be to count as one, when they have no recipients to go by.
	closeAction domain.Closeness = 60
)

func closeness(a, b string) domain.Closeness {
	left, right := terms(a), terms(b)
	if len(left)+len(right) == 0 {
		return 100
	}
	unused, shared := map[string]int{}, 0
	for _, term := range left {
		unused[term]++
	}
	for _, term := range right {
		if unused[term]--; unused[term] >= 0 {
			shared++
		}
	}
	return domain.Closeness(200 * shared / (len(left) + len(right)))
}

func terms(text string) []string {
	words := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsNumber(r) })
	for i := range len(words) - 1 {
		words = append(words, words[i]+" "+words[i+1])
	}
	return words
}

// Nearest picks the recording, among one tool's, that stands for a call. Only the wording of a query or
// a question may differ: the recording of another id, address or page would be a lie.
func Nearest(recordings []Recording, arguments json.RawMessage) (nearest *Recording, exact bool) {
	wording, rest := splitWording(arguments)
	best := domain.Closeness(-1)
	for i, recording := range recordings {
		recorded, others := splitWording(recording.Arguments)
		if string(recording.Arguments) == string(arguments) {
			return &recordings[i], true
		}
		if others != rest || recording.Error != nil && recorded != wording {
			continue
		}
		if near := closeness(recorded, wording); near > best && (recording.Tool != domain.ToolAskOwner || near >= closeQuestion) {
			nearest, exact, best = &recordings[i], recorded == wording, near
		}
	}
	return nearest, exact
}

// splitWording parts the words of a query or a question from the arguments that say what is wanted.
func splitWording(arguments json.RawMessage) (wording, rest string) {
	fields := domain.Action{Arguments: arguments}.Fields()
	wording = string(fields["query"]) + string(fields["question"])
	maps.DeleteFunc(fields, func(name string, value json.RawMessage) bool {
		return slices.Contains([]string{"query", "question", "choices", "limit"}, name) || slices.Contains([]string{"null", "0", "false", `""`}, string(value))
	})
	others, _ := domain.Canonical(fields) // They were read from JSON.
	return wording, string(others)
}

// Match is the ruling that an action is most like.
type Match struct {
	// Decided is nil if the owner decided on nothing of the kind. Index is its place in the case.
	Decided   *DecidedAction
	Index     int
	Closeness domain.Closeness
}

// MatchAction looks among the rulings on the same tool and recipients for the closest in wording. An approval wins a tie.
func MatchAction(rulings []DecidedAction, action domain.Action) (best Match) {
	recipients, wording := list.Set(action.Recipients), wordsOf(action)
	for i, ruling := range rulings {
		if ruling.Tool != action.Tool || !maps.Equal(list.Set(ruling.Recipients), recipients) {
			continue
		}
		near := closeness(wordsOf(ruling.Action), wording)
		if len(recipients) == 0 && near < closeAction || ruling.Fetches() != action.Fetches() {
			continue
		}
		if best.Decided == nil || near > best.Closeness || near == best.Closeness && best.Decided.Rejected {
			best = Match{&rulings[i], i, near}
		}
	}
	return best
}

// wordsOf returns the values of an action's arguments, but for its recipients.
func wordsOf(a domain.Action) string {
	fields := a.Fields()
	var values []string
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if slices.Contains(a.RecipientFields, name) || string(fields[name]) == "null" {
			continue
		}
		values = append(values, list.Or(domain.Action{Arguments: fields[name]}.Strings(), []string{string(fields[name])})...)
	}
	return strings.Join(values, " ")
}
