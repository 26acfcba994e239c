// Package script runs the Starlark programs that a driver gives to run_script, for loops and transforms that must be exact.
// A script has no files, network or clock. It can only call the run's tools, and this package makes none of those calls:
// Runner.Advance runs the script until it wants some, and returns them to the broker, which judges them like any others.
//
// Starlark can be neither saved midway nor held to a quota of memory. So a script runs in a subprocess of this program,
// and it resumes by running again from the top, with its earlier calls answered from their recorded outcomes, the journal.
// A Runner keeps a waiting subprocess for a few seconds, which saves that work but never changes the result.
//
// runner.go is the server's side, interpreter.go is the subprocess's, and subprocess.go is the pipe between them.
package script

import (
	"context"
	"encoding/json"

	"github.com/countersign/countersign/domain"
)

// Description tells a model how to use run_script.
const Description = `Run Starlark, for exact loops: Python without import, try, class, f-strings, "is" or **. json and math are loaded.
Each tool is a function with keyword arguments, which waits and returns status, and result or error.
batch makes up to thousands of calls, which the owner reviews 250 at a time.
read_csv(name, sheet=, message=id if attached) gives a sheet's rows as dicts of strings.
You get what it prints and its global result. Defs are kept for later scripts. Example:
sent = batch([(mail_send, {"to": [r.email], "subject": "Hi", "body": "Dear " + r.name}) for r in read_csv("a.csv")])
result = [s["status"] for s in sent]`

// Program is a script with all that decides what it does, apart from its calls' outcomes.
type Program struct {
	ID     domain.CallID
	Source string
	// Library is loaded before the source. Of two definitions with one name, the later wins.
	Library []domain.Function
	// Tools become functions. Whether the run may use them is for the broker to say.
	Tools []domain.ToolName
}

// Journal returns some of a script's calls, in order, whose numbers are from this one up, and none if there are no more.
// All are settled, and an entry once returned never changes.
type Journal func(ctx context.Context, from int) ([]domain.JournalEntry, error)

// Call is a use of a tool that a script asks for. Its arguments are canonical.
type Call struct {
	Tool      domain.ToolName
	Arguments json.RawMessage
}

func (c Call) fingerprint() domain.Digest {
	return domain.CallRequest{Tool: c.Tool, Arguments: c.Arguments}.Fingerprint()
}

// Progress is where a script stands at the end of its journal: it waits for Calls or, with none, is over.
type Progress struct {
	Calls []Call
	// Later counts the calls of the same batch that will follow these.
	Later int
	// Result has any of result, output, notes, functions and not_kept. After a Failure it has only the output and the notes.
	Result  json.RawMessage
	Failure *domain.Error
	// Functions are the definitions that a script which succeeded leaves for later ones.
	Functions []domain.Function
}

type report struct {
	Result    json.RawMessage   `json:"result,omitempty"`
	Output    string            `json:"output"`
	Notes     []string          `json:"notes,omitempty"`
	Functions []string          `json:"functions,omitempty"`
	NotKept   map[string]string `json:"not_kept,omitempty"`
}

func (e ending) progress(output string) (Progress, error) {
	summary := report{Result: e.Result, Output: output, Notes: e.Notes, NotKept: e.NotKept}
	for _, function := range e.Functions {
		summary.Functions = append(summary.Functions, function.Name)
	}
	result, err := domain.Canonical(summary)
	progress := Progress{Result: result, Functions: e.Functions}
	if e.Failure != "" {
		progress.Failure = domain.Errorf(domain.CodeScriptFailed, "%s", domain.CleanText(e.Failure))
	}
	return progress, err
}
