package runstate

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/countersign/countersign/domain"
)

// OwesResult reports whether the run is a child whose work is over, as is that of its own, and whose parent has yet to hear.
func (s *RunState) OwesResult() bool {
	return s.Run.Depth() > 0 && s.Run.WorkOver() && s.Run.Progress.Children == 0 && !s.Run.Progress.Returned
}

// ReceiveResult takes a child's result and the files that it made, and takes back the budget that it did not use.
func (s *RunState) ReceiveResult(child *RunState, files ...domain.RunFile) {
	result, cause := child.result()
	s.receiveFiles(files, &result)
	child.Run.Progress.Returned, child.Run.Progress.ExecutedTold = true, result.Executed
	run := s.Run
	run.Lent, run.Usage = run.Lent.Minus(domain.Usage(child.Run.Budget)), run.Usage.Plus(result.Usage)
	if run.Progress.Children--; run.Progress.Children == 0 {
		run.Lent = domain.Usage{} // Dollars do not cancel exactly.
	}
	run.Progress.Executed += result.Executed
	run.Progress.Unknown += result.Unknown
	addCounts(&run.Progress.Counts, child.Run.Progress.Counts)
	s.noteActions(result.Actions...)
	id := child.Run.Contract.Delegation.CallID
	s.record(domain.System, domain.EventChildEnded, domain.EventData{CallID: id, OtherRunID: result.RunID, Tokens: result.Usage.Tokens, CostUSD: result.Usage.CostUSD}, nil)
	call := s.Call(id)
	if call == nil {
		return
	}
	var err error
	call.Result, err = domain.Canonical(result)
	s.broken = errors.Join(s.broken, err)
	s.noteActed(call, result.Executed+result.Unknown+result.Scheduled)
	switch {
	case call.Status.Finished(): // The run has ended. A follow-up learns from the result what was done.
	case cause != nil:
		s.setCall(call, domain.CallFailed, cause)
	default:
		s.setCall(call, domain.CallDone, nil)
	}
}

const maxNotedActions = 50

func (s *RunState) noteActions(effects ...string) {
	progress := &s.Run.Progress
	for _, effect := range effects {
		if s.Run.Depth() > 0 && len(progress.Actions) < maxNotedActions {
			progress.Actions = append(progress.Actions, domain.Excerpt(effect, 200))
		}
	}
}

// result returns what a child hands to its parent, and why it did not succeed if it did not. Of a reader's own words, only its checked output gets out.
func (s *RunState) result() (domain.ChildResult, *domain.Error) {
	run, progress := s.Run, s.Run.Progress
	result := domain.ChildResult{RunID: run.ID, Outcome: domain.ChildSucceeded, Executed: progress.Executed, Scheduled: s.keptMail(), Actions: progress.Actions, Tainted: []string{}, Usage: run.Usage,
		Unknown: progress.Unknown + count(s.Proposals, func(p *domain.Proposal) bool {
			return p.Status == domain.ProposalExecuting || p.Status == domain.ProposalUnknown
		})}
	var cause *domain.Error
	switch {
	case s.finalStatus() == domain.RunCompleted && run.Contract.OutputSchema != nil:
		result.Output, result.Tainted = s.output()
	case s.finalStatus() == domain.RunCompleted:
		result.Answer = run.Answer
	default:
		if result.Outcome, cause = s.whyIncomplete(result); !run.IsReader() {
			result.Answer = progress.LastText
		}
	}
	if result.Answer != "" {
		result.Tainted = append(result.Tainted, "/answer")
	}
	if len(result.Actions) > 0 {
		result.Tainted = append(result.Tainted, "/actions")
	}
	return result, cause
}

func (s *RunState) whyIncomplete(result domain.ChildResult) (domain.ChildOutcome, *domain.Error) {
	run := s.Run
	switch {
	case run.Status == domain.RunCancelled:
		return domain.ChildCancelled, domain.Errorf(domain.CodeChildCancelled, "the child was cancelled")
	case s.finalStatus() == domain.RunExpired:
		return domain.ChildPartial, domain.Errorf(domain.CodeChildPartial, "the child ran out of time before it had finished")
	case run.Error.Code == domain.CodeBudgetExhausted:
		return domain.ChildPartial, domain.Errorf(domain.CodeChildPartial, "%s", run.Error.Message)
	}
	why := fmt.Sprintf("%s: %s", run.Error.Code, run.Error.Message)
	if run.IsReader() {
		why = string(run.Error.Code)
	}
	if result.Executed+result.Unknown+result.Scheduled > 0 {
		return domain.ChildPartial, domain.Errorf(domain.CodeChildPartial, "the child failed after it had acted (%s)", why)
	}
	return domain.ChildFailed, domain.Errorf(domain.CodeChildFailed, "the child failed (%s)", why)
}

const (
	// maxKnownIDs is how many of the messages that a child found or read can be named by the format known_id.
	maxKnownIDs = 2000
	maxPointers = 100
)

// noteIDs keeps the ids that the mail tools give a child. No sender chooses those.
func (s *RunState) noteIDs(call *domain.Call) {
	if s.Run.Depth() == 0 || s.Run.Contract.OutputSchema == nil || !call.Tool.ReadsMail() {
		return
	}
	type message struct {
		ID string `json:"id"`
	}
	var result struct {
		message
		Messages []message `json:"messages"`
	}
	_ = json.Unmarshal(call.Result, &result) // Another shape has no ids.
	known := &s.Run.Progress.KnownIDs
	for _, found := range append(result.Messages, result.message) {
		if found.ID != "" && len(*known) < maxKnownIDs && !slices.Contains(*known, found.ID) {
			*known = append(*known, found.ID)
		}
	}
}

// output returns a child's answer, and JSON pointers to the free text in it. A string is clean
// if it is a known id, or if the parent itself wrote it in the schema, as a choice or as a name.
func (s *RunState) output() (json.RawMessage, []string) {
	var schema, answer any
	_ = json.Unmarshal(s.Run.Contract.OutputSchema, &schema) // Both have been checked.
	_ = json.Unmarshal([]byte(s.Run.Answer), &answer)
	clean := s.Run.KnownIDs()
	eachText(schema, "", func(_, text string) bool { clean[text] = true; return true })
	tainted := []string{}
	eachText(answer, "/output", func(pointer, text string) bool {
		if !clean[text] {
			tainted = append(tainted, pointer)
		}
		return clean[text]
	})
	if tainted = slices.Compact(tainted); len(tainted) > maxPointers {
		tainted = []string{"/output"}
	}
	// Written anew, since a repeated key could hide text from the checks.
	output, err := domain.Canonical(answer)
	s.broken = errors.Join(s.broken, err)
	return output, tainted
}

var pointerEscapes = strings.NewReplacer("~", "~0", "/", "~1")

// eachText visits strings, and keys under the pointer of their object. It does not go below a key that visit refuses.
func eachText(value any, pointer string, visit func(pointer, text string) bool) {
	switch value := value.(type) {
	case string:
		visit(pointer, value)
	case []any:
		for i, item := range value {
			eachText(item, pointer+"/"+strconv.Itoa(i), visit)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if visit(pointer, key) {
				eachText(value[key], pointer+"/"+pointerEscapes.Replace(key), visit)
			}
		}
	}
}
