package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"

	"github.com/countersign/countersign/domain"
)

// This file puts a caller's own function behind its owner's approval. The call is submitted, claimed once it has been
// approved, carried out here, and reported.

// The ways in which a governed call ends without a result. Test for them with errors.Is.
var (
	ErrDenied  = errors.New("the call was denied")
	ErrFailed  = errors.New("the call failed, and nothing happened")
	ErrUnknown = errors.New("the call's outcome is unknown")
	// ErrPending comes only with NoWait. Call again with the same key and arguments, in any process.
	ErrPending = errors.New("the call is pending")
)

// CallError is a call that has no result, or none yet. It matches one of the errors above, and wraps the call's own Error.
type CallError struct {
	// Call has the ID that a webhook names, the ProposalID to approve, and in its Error the reason for a denial.
	Call domain.Call
}

func (e *CallError) Error() string {
	if e.Call.Error == nil {
		return e.kind().Error()
	}
	return e.kind().Error() + ": " + e.Call.Error.Message
}

func (e *CallError) Unwrap() []error {
	if e.Call.Error == nil {
		return []error{e.kind()}
	}
	return []error{e.kind(), e.Call.Error}
}

func (e *CallError) kind() error {
	switch e.Call.Status {
	case domain.CallDenied:
		return ErrDenied
	case domain.CallFailed:
		return ErrFailed
	case domain.CallUnknown:
		return ErrUnknown
	default:
		return ErrPending
	}
}

// ErrNothingHappened is wrapped by a governed function that is sure that it had no effect.
var ErrNothingHappened = errors.New("nothing happened")

const (
	longPoll = time.Minute
	// lastWords is how long a request that changes the call may still take once the context has ended.
	lastWords = 10 * time.Second
)

// Governed is a call of a tool that the config declares with executor: caller.
type Governed[Arguments any] struct {
	Tool domain.ToolName
	// Key names the deed, such as "refund-1042". Whatever repeats it gets the first outcome.
	// After a denial or a proven failure it may carry other arguments, and still acts at most once.
	Key       string
	Arguments Arguments
	// Reason is for the owner to read.
	Reason string
	// Run is an external run to make the call in. Without one, the call gets a run of its own.
	Run domain.RunID
	// Invocation tells asking anew from a repeat. A new one may propose the same arguments again, unless they were rejected or may have acted.
	Invocation string
	// NoWait returns ErrPending in place of waiting, and leaves the proposal open.
	NoWait bool
}

// Govern waits for the owner's approval, and then runs act with the arguments as approved, at most once for a key.
// An error from act leaves the outcome unknown, unless it wraps ErrNothingHappened.
// If the context ends before the claim, the call is withdrawn and act is never run.
func Govern[Arguments, Result any](ctx context.Context, c *Client, governed Governed[Arguments], act func(context.Context, Arguments) (Result, error)) (result Result, err error) {
	arguments, err := json.Marshal(governed.Arguments)
	if err != nil {
		return result, err
	}
	request := domain.CallRequest{Tool: governed.Tool, Key: governed.Key, Arguments: arguments, Reason: governed.Reason, Invocation: governed.Invocation}
	if err := c.checkGoverned(request); err != nil {
		return result, err
	}
	lingering, stop := linger(ctx)
	defer stop()
	g := &governor{Client: c, lingering: lingering, run: governed.Run, noWait: governed.NoWait}
	claimed, err := g.acquire(ctx, request)
	switch {
	case ctx.Err() != nil:
		return result, errors.Join(ctx.Err(), g.abandon(request, claimed))
	case err != nil:
		return result, err
	case claimed == nil:
		return outcomeOf[Result](g.call)
	}
	approved, err := decodeApproved[Arguments](claimed.Arguments)
	if err == nil {
		result, err = act(ctx, approved)
	}
	switch {
	case err == nil:
		said, _ := json.Marshal(result) // The deed is reported even if its result cannot be.
		return result, g.report(claimed.ProposalID, domain.ProposalExecuted, said)
	case errors.Is(err, ErrNothingHappened):
		said, _ := json.Marshal(err.Error()) // Text always encodes.
		// The cause is not wrapped, or an outer governed function would pass it on as its own word.
		return result, errors.Join(fmt.Errorf("%w: %s", ErrFailed, err.Error()), g.report(claimed.ProposalID, domain.ProposalFailed, said))
	default:
		return result, fmt.Errorf("%w: %w", ErrUnknown, err)
	}
}

// decodeApproved refuses a field that the owner added and the function would ignore.
func decodeApproved[Arguments any](text json.RawMessage) (approved Arguments, err error) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&approved); err != nil {
		return approved, fmt.Errorf("%w: the approved arguments do not fit the function: %w", ErrNothingHappened, err)
	}
	return approved, nil
}

func outcomeOf[Result any](call domain.Call) (result Result, err error) {
	if call.Status != domain.CallDone {
		return result, &CallError{call}
	}
	// A bare receipt stands in for a result that nobody gave.
	var done domain.Done
	if call.Result == nil || json.Unmarshal(call.Result, &done) == nil && done.Receipt != nil && done.Receipt.Source != "" && !done.Receipt.At.IsZero() {
		return result, nil
	}
	if err := json.Unmarshal(call.Result, &result); err != nil {
		return result, fmt.Errorf("the call was carried out, but its result cannot be read: %w", err)
	}
	return result, nil
}

// linger returns a context that ends a little after ctx does.
func linger(ctx context.Context) (context.Context, func()) {
	lingering, end := context.WithCancel(context.WithoutCancel(ctx))
	forget := context.AfterFunc(ctx, func() { time.AfterFunc(lastWords, end) })
	return lingering, func() { forget(); end() }
}

// checkGoverned refuses what would otherwise be waited out as if the server were restarting.
func (c *Client) checkGoverned(request domain.CallRequest) error {
	switch {
	case request.Key == "":
		return errNoKey
	case !strings.HasPrefix(c.server, "http://") && !strings.HasPrefix(c.server, "https://"):
		return domain.Invalidf("server", "must be an address such as http://127.0.0.1:7420")
	case strings.ContainsFunc(c.token, unicode.IsControl):
		return domain.Invalidf("token", "must be one line of text")
	default:
		return nil
	}
}

// governor is Govern's side of the conversation with the server.
type governor struct {
	*Client
	// lingering is for the requests that change the call. Their replies are awaited even after a cancel, so that it can be undone.
	lingering context.Context
	// run is empty if the call has a run of its own.
	run    domain.RunID
	noWait bool
	call   domain.Call
}

// acquire makes the call and waits for the right to act. It returns nil once the call has settled without us, or if it must not wait.
func (g *governor) acquire(ctx context.Context, request domain.CallRequest) (_ *domain.Claimed, err error) {
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	g.call, err = persist(ctx, func() (domain.Call, error) {
		if g.run == "" {
			return g.StartCall(g.lingering, request)
		}
		return g.SubmitCall(g.lingering, g.run, request)
	})
	for err == nil && ctx.Err() == nil && !g.call.Status.Finished() {
		if g.call.Claimable {
			claimed, err := persist(ctx, func() (domain.Claimed, error) { return g.ClaimProposal(g.lingering, g.call.ProposalID) })
			if err == nil {
				return &claimed, nil
			}
			// Somebody else acts, or the owner has just paused, edited or withdrawn it. The call will tell.
			if code := CodeOf(err); code != domain.CodeAlreadyClaimed && code != domain.CodeWrongState && code != domain.CodeWorldChanged {
				return nil, err
			}
			if err := sleep(ctx, time.Second); err != nil {
				return nil, err
			}
		} else if g.noWait {
			break
		}
		g.call, err = persist(ctx, func() (domain.Call, error) { return g.read(ctx) })
	}
	return nil, err
}

func (g *governor) read(ctx context.Context) (domain.Call, error) {
	wait := longPoll
	if g.noWait {
		wait = 0
	}
	if g.run == "" {
		return g.GetKeyedCall(ctx, g.call.ID, wait)
	}
	return g.GetCall(ctx, g.run, g.call.ID, wait)
}

// abandon sees to it that nothing comes of a call whose context has ended.
func (g *governor) abandon(request domain.CallRequest, claimed *domain.Claimed) error {
	if claimed != nil {
		return g.report(claimed.ProposalID, domain.ProposalFailed, json.RawMessage(`"it was cancelled before it began"`))
	}
	if g.call.ID != "" && g.call.Status.Finished() { // Without an answer, the call may be open all the same.
		return nil
	}
	_, err := persist(g.lingering, func() (domain.Call, error) {
		return g.WithdrawCall(g.lingering, domain.WithdrawRequest{Tool: request.Tool, Key: request.Key, Arguments: request.Arguments})
	})
	// The call was never made, or is another token's.
	if code := CodeOf(err); err == nil || code == domain.CodeNotFound || code == domain.CodeKeyReused {
		return nil
	}
	return fmt.Errorf("the call could not be withdrawn: %w", err)
}

func (g *governor) report(id domain.ProposalID, outcome domain.ProposalStatus, result json.RawMessage) error {
	_, err := persist(g.lingering, func() (domain.Proposal, error) {
		return g.ReportProposal(g.lingering, id, domain.ReportRequest{Outcome: outcome, Result: result})
	})
	switch code := CodeOf(err); {
	case result != nil && (code == domain.CodeTooLarge || code == domain.CodeInvalid):
		return g.report(id, outcome, nil)
	case err != nil:
		return fmt.Errorf("%w to the server, which was not told that proposal %s is %s: %w", ErrUnknown, id, outcome, err)
	}
	return nil
}

// SubmitAlone makes a call, which must have a key, in a run of its own. It is safe to repeat: one token always gets the same run for a key.
// Read the call through that run, and finish the run once the call has settled.
func (c *Client) SubmitAlone(ctx context.Context, request domain.CallRequest) (run domain.RunID, call domain.Call, err error) {
	if request.Key == "" {
		return "", call, errNoKey
	}
	for {
		started, err := c.ownRun(ctx, request, run)
		if err != nil {
			return "", call, err
		}
		run = started.ID
		call, err = c.SubmitCall(ctx, run, request)
		switch {
		case CodeOf(err) == domain.CodeWrongState && started.Status.Ended():
			continue // That run held a try that was refused or denied, and the key is free.
		case err != nil && !Retryable(err):
			_, _ = c.FinishRun(ctx, run, domain.FinishRequest{}) // Refused if the run has an open call, which is as it should be.
		case err == nil && call.RunID != run:
			_, _ = c.FinishRun(ctx, run, domain.FinishRequest{})
			// If an earlier try started the call's run, that is the one left to finish.
			if first, err := c.GetRun(ctx, call.RunID); err == nil && first.Contract.RequestID == started.Contract.RequestID {
				run = first.ID
			}
		}
		return run, call, err
	}
}

var errNoKey = domain.Invalidf("key", "is required, so that a repeat can be told from a new call")

func (c *Client) ownRun(ctx context.Context, request domain.CallRequest, after domain.RunID) (domain.Run, error) {
	deed := string(request.KeyHash(""))
	name := deed + string(after)
	// The instructions can count as the owner's words, so they repeat none of the arguments.
	item, err := c.Once("item-"+name).CreateWorkItem(ctx, domain.WorkItemRequest{Title: "Call " + string(request.Tool), Instructions: "Make one call."})
	if err != nil {
		return domain.Run{}, err
	}
	return c.Once("run-"+name).StartRun(ctx, domain.RunRequest{WorkItemID: item.ID, Driver: domain.DriverExternal,
		RequestID: deed, SingleCall: true, Tools: []domain.ToolName{request.Tool}})
}
