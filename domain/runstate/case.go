package runstate

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/internal/list"
)

// Snapshot is a case with what it holds.
type Snapshot struct {
	domain.Case
	Recordings []Recording
	Decided    []DecidedAction
}

// Recording is the outcome of one read or question.
type Recording struct {
	Number    int
	Tool      domain.ToolName
	Arguments json.RawMessage
	Result    json.RawMessage
	Pictures  []domain.Picture
	Error     *domain.Error
}

// DecidedAction is an action on which the owner decided, in its last wording.
type DecidedAction struct {
	domain.Action
	Rejected bool `json:"rejected,omitempty"`
	// Reason is the owner's for a rejection. Result and Pictures are what the tool gave back.
	Reason   string           `json:"reason,omitempty"`
	Result   json.RawMessage  `json:"result,omitempty"`
	Pictures []domain.Picture `json:"pictures,omitempty"`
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
			s.Recordings = append(s.Recordings, Recording{s.Reads, call.Tool, call.Arguments, call.Result, call.Pictures, call.Error})
		}
	}
	for _, proposal := range proposals {
		past := DecidedAction{Action: proposal.Action}
		switch decision := cmp.Or(proposal.Decision, &domain.Decision{}); decision.Outcome {
		case domain.ProposalApproved:
			s.Wanted++
			receipt := cmp.Or(proposal.Receipt, &domain.Receipt{})
			past.Result, past.Pictures = receipt.Result, receipt.Pictures
		case domain.ProposalRejected:
			s.Rejected++
			past.Rejected, past.Reason = true, decision.Reason
		default:
			continue
		}
		s.Decided = append(s.Decided, past)
	}
	return s, nil
}

const (
	// closeQuestion is how alike a question must be to get a recorded one's answer.
	closeQuestion domain.Closeness = 30
	// closeAction is how alike, in percent, two actions must be to count as one, when they have no recipients to go by.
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

// Match is the decided action that a trial's action is most like.
type Match struct {
	// Decided is nil if the owner decided on nothing of the kind. Index is its place in the case.
	Decided   *DecidedAction
	Index     int
	Closeness domain.Closeness
}

// MatchAction looks among the decided actions with the same tool and recipients for the closest in wording. An approval wins a tie.
func MatchAction(decided []DecidedAction, action domain.Action) (best Match) {
	recipients, wording := list.Set(action.Recipients), wordsOf(action)
	for i, past := range decided {
		if past.Tool != action.Tool || !maps.Equal(list.Set(past.Recipients), recipients) {
			continue
		}
		near := closeness(wordsOf(past.Action), wording)
		if len(recipients) == 0 && near < closeAction || past.Fetches() != action.Fetches() {
			continue
		}
		if best.Decided == nil || near > best.Closeness || near == best.Closeness && best.Decided.Rejected {
			best = Match{&decided[i], i, near}
		}
	}
	return best
}

// wordsOf returns the values of an action's arguments, but for its recipients.
func wordsOf(action domain.Action) string {
	fields := action.Fields()
	var values []string
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if slices.Contains(action.RecipientFields, name) || string(fields[name]) == "null" {
			continue
		}
		values = append(values, list.Or(domain.Action{Arguments: fields[name]}.Strings(), []string{string(fields[name])})...)
	}
	return strings.Join(values, " ")
}
