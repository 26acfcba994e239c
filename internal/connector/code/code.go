// Package code provides code_run, which runs Python or bash in a sandbox on the run's documents and files.
// Nothing that code does can reach the world, so a call that is cut off is simply run again.
package code

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/config"
	"github.com/countersign/countersign/internal/connector"
	"github.com/countersign/countersign/internal/connector/runfile"
	"github.com/countersign/countersign/internal/sandbox"
	"github.com/countersign/countersign/internal/store"
)

const target domain.Target = "sandbox"

type arguments struct {
	Language string `json:"language"`
	Source   string `json:"source"`
}

type result struct {
	ExitCode int    `json:"exit_code"`
	Stdout   string `json:"stdout"`
	Stderr   string `json:"stderr"`
	// Files names those that the code made or changed, and that are now the run's.
	Files   []string `json:"files"`
	NotKept []string `json:"not_kept,omitempty"`
	Stopped string   `json:"stopped,omitempty"`
}

// The limits of one call.
const (
	// maxMemoryBytes is the memory of all its processes together.
	maxMemoryBytes = 1 << 30
	// maxSpawns is the most processes and threads.
	maxSpawns = 128
	// maxDiskBytes is the size of its files, which are held in memory.
	maxDiskBytes = 512 << 20
	// maxOutputBytes is the size of its standard output, and of its standard error.
	maxOutputBytes = 8 << 20
)

type runner struct {
	records *store.Store
	sandbox sandbox.Sandbox
	limits  sandbox.Limits
	// python finds the interpreter, and shows that it runs in the sandbox.
	python func() (interpreter, error)
	// places has room for as many calls as may run at once.
	places chan struct{}
}

// Tool returns code_run. Where no sandbox can be had, it says why it is not ready, and runs have it only if they name it.
func Tool(records *store.Store, walls sandbox.Sandbox, settings config.Code) connector.Tool {
	r := &runner{records: records, sandbox: walls, places: make(chan struct{}, runtime.NumCPU()),
		limits: sandbox.Limits{Time: settings.TimeLimit(), Memory: maxMemoryBytes, Disk: maxDiskBytes, Output: maxOutputBytes, Spawns: maxSpawns}}
	r.python = sync.OnceValues(func() (interpreter, error) { return r.findPython(settings.Python) })
	python, err := r.python()
	description := fmt.Sprintf("Run Python or bash with no network, for up to %s. Its folder holds the task's documents and the saved files, "+
		"and files that it leaves there are saved.", r.limits.Time)
	if len(python.Packages) > 0 {
		description += " Python has " + strings.Join(python.Packages, ", ") + "."
	}
	return connector.Tool{
		Name:        domain.ToolCodeRun,
		Class:       domain.ClassCodeExecution,
		Description: description,
		OnRequest:   err != nil,
		Schema: `{"type": "object", "additionalProperties": false, "required": ["language", "source"], "properties": {
			"language": {"enum": ["python", "bash"]}, "source": {"type": "string", "minLength": 1, "maxLength": 200000}}}`,
		View: &domain.View{
			Fields: []domain.ViewField{{Argument: "language", Label: "Language", Kind: domain.FieldLine}, {Argument: "source", Label: "Code", Kind: domain.FieldBody}},
			Words:  domain.ViewWords{Noun: "code", Verb: "run", Done: "executed", Undo: "There is nothing to undo, since it changes nothing outside this task."},
		},
		Ready:    func(context.Context, domain.Owner) error { return r.ready() },
		Target:   connector.At(target),
		Harmless: true,
		Actor:    r,
	}
}

func (r *runner) ready() error {
	if _, err := r.python(); err != nil {
		return domain.Errorf(domain.CodeRefused, "code cannot be run: %v", err)
	}
	return nil
}

// interpreter is what Python says of itself.
type interpreter struct {
	Path     string   `json:"path"`
	Folders  []string `json:"folders"`
	Packages []string `json:"packages"`
}

// describePython names the packages that a model would think of using, so that it need not try each.
const describePython = `import importlib.util, json, sys
known = "pandas numpy scipy openpyxl xlsxwriter docx pptx pypdf reportlab matplotlib PIL bs4 yaml".split()
print(json.dumps({"path": sys.executable, "folders": [sys.prefix, sys.base_prefix], "packages": [name for name in known if importlib.util.find_spec(name)]}))`

// findPython uses the system's own unless the config names one. Whichever PATH leads to is often in the home folder, which code must not see.
func (r *runner) findPython(named string) (python interpreter, err error) {
	const patience = 30 * time.Second
	ctx, stop := context.WithTimeout(context.Background(), patience)
	defer stop()
	if python.Path = "python3"; named != "" {
		said, err := exec.CommandContext(ctx, named, "-I", "-c", describePython).Output()
		if err == nil {
			err = json.Unmarshal(said, &python)
		}
		if err != nil {
			return python, fmt.Errorf("code.python, which is %s, does not run: %w", named, err)
		}
	}
	limits := r.limits
	limits.Time = patience
	outcome, err := r.sandbox.Run(ctx, sandbox.Code{Interpreter: python.Path, Folders: python.Folders, Source: describePython, Limits: limits})
	var inside interpreter
	if err == nil && json.Unmarshal([]byte(outcome.Stdout), &inside) != nil {
		err = fmt.Errorf("%s does not run in the sandbox: %s", python.Path, strings.TrimSpace(outcome.Stderr))
	}
	python.Packages = inside.Packages
	return python, err
}

// Describe gives no essence, since running the same code twice is no cause for a warning.
func (r *runner) Describe(_ context.Context, request connector.Request) (domain.Action, domain.Digest, error) {
	return domain.Action{Target: target, Arguments: request.Arguments,
		Effect: "Runs code in a sandbox, on this task’s files. It has no network, and cannot see or change anything else."}, "", r.ready()
}

func (r *runner) Prepare(_ context.Context, _ domain.Owner, terms domain.Terms) (connector.Delivery, error) {
	wanted, err := connector.Decode[arguments](terms.Arguments)
	const saving = time.Minute
	return connector.Delivery{Timeout: r.limits.Time + saving, Open: r.takePlace,
		Do: func(ctx context.Context) (domain.Receipt, error) { return r.run(ctx, terms.RunID, wanted) }}, domain.FirstError(err, r.ready())
}

func (r *runner) takePlace(ctx context.Context) (connector.Opened, error) {
	select {
	case r.places <- struct{}{}:
		return connector.Opened{Release: func() { <-r.places }}, nil
	case <-ctx.Done():
		return connector.Opened{}, domain.Errorf(domain.CodeRateLimited, "it waits for other code to end")
	}
}

func (r *runner) run(ctx context.Context, id domain.RunID, wanted arguments) (receipt domain.Receipt, err error) {
	run, err := r.records.Run(ctx, id)
	if err != nil {
		return receipt, err
	}
	python, _ := r.python() // Prepare has checked it.
	code := sandbox.Code{Interpreter: python.Path, Folders: python.Folders, Source: wanted.Source, Limits: r.limits}
	if wanted.Language == "bash" {
		code.Interpreter = "bash"
	}
	if code.Files, err = r.inputs(ctx, *run); err != nil {
		return receipt, err
	}
	outcome, err := r.sandbox.Run(ctx, code)
	if ctx.Err() != nil {
		return receipt, domain.Interrupted()
	}
	if err != nil {
		return receipt, domain.Errorf(domain.CodeRefused, "the code could not be run: %s", domain.CleanText(domain.Excerpt(err.Error(), 1000)))
	}
	told := result{ExitCode: outcome.ExitCode, Stdout: domain.CleanText(outcome.Stdout), Stderr: domain.CleanText(outcome.Stderr), Stopped: outcome.Stopped}
	var made runfile.Batch
	for _, name := range outcome.Others {
		made.Refuse(name, "only plain files in the working folder itself are kept")
	}
	for _, file := range outcome.Files {
		if !slices.ContainsFunc(code.Files, func(given sandbox.File) bool {
			return given.Name == file.Name && bytes.Equal(given.Content, file.Content)
		}) {
			made.AddMade(file.Name, file.Content)
		}
	}
	if err := made.Fit(ctx, r.records, *run); err != nil {
		return receipt, err
	}
	receipt.Files, told.Files, told.NotKept = made.Files, made.Names(), made.Refused
	receipt.Result, err = domain.Canonical(told)
	return receipt, err
}

// inputs returns the documents and files that the run has now.
func (r *runner) inputs(ctx context.Context, run domain.Run) (files []sandbox.File, err error) {
	item, err := r.records.TaskAt(ctx, run, "")
	if err != nil {
		return nil, err
	}
	for _, document := range item.Documents {
		if document.Name == "." || document.Name == ".." { // No file can have these names.
			continue
		}
		content, err := r.records.Content(ctx, run.Owner, document)
		if err != nil {
			return nil, err
		}
		files = append(files, sandbox.File{Name: document.Name, Content: content})
	}
	return files, nil
}
