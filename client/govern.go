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
)

// ErrNothingHappened is wrapped by a governed function that is sure that it had no effect.
var ErrNothingHappened = errors.New("nothing happened")

const (
	longPoll = time.Minute
	// lastWords is how long a report or a run's end may still take once the context has ended.
	lastWords = 10 * time.Second
)

// Governed is a call of a tool that the config declares with executor: caller.
type Governed[Arguments any] struct {
	Tool domain.ToolName
	// Key names the deed, such as "refund-1042". Whatever repeats it gets the first outcome.
	Key       string
	Arguments Arguments
	// Reason is for the owner to read.
	Reason string
	// Run is an external run to make the call in. Without one, the call gets a run of its own.
	Run domain.RunID
}

// Govern waits for the owner's approval, and then runs act with the arguments as approved, at most once for a key.
// An error from act leaves the outcome unknown, unless it wraps ErrNothingHappened.
// If the context ends before the claim, the proposal stays open for a later call with the same key.
func Govern[Arguments, Result any](ctx context.Context, c *Client, governed Governed[Arguments], act func(context.Context, Arguments) (Result, error)) (result Result, err error) {
	arguments, err := json.Marshal(governed.Arguments)
	if err != nil {
		return result, err
	}
	g := &governor{Client: c, run: governed.Run, ownsRun: governed.Run == ""}
	if err := g.submit(ctx, domain.CallRequest{Tool: governed.Tool, Key: governed.Key, Arguments: arguments, Reason: governed.Reason}); err != nil {
		return result, err
	}
	lingering, stop := linger(ctx)
	defer stop()
	defer g.closeRun(lingering)

	claimed, err := g.claim(ctx)
	switch {
	case err != nil:
		return result, err
	case claimed == nil:
		return outcomeOf[Result](g.call)
	}
	g.silent = true
	approved, err := decodeApproved[Arguments](claimed.Arguments)
	if err == nil {
		result, err = act(ctx, approved)
	}
	switch {
	case err == nil:
		said, _ := json.Marshal(result) // The deed is reported even if its result cannot be.
		return result, g.report(lingering, claimed.ProposalID, domain.ProposalExecuted, said)
	case errors.Is(err, ErrNothingHappened):
		said, _ := json.Marshal(err.Error()) // Text always encodes.
		// The cause is not wrapped, or an outer governed function would pass it on as its own word.
		return result, errors.Join(fmt.Errorf("%w: %s", ErrFailed, err.Error()), g.report(lingering, claimed.ProposalID, domain.ProposalFailed, said))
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
	switch call.Status {
	case domain.CallDenied:
		return result, fmt.Errorf("%w: %w", ErrDenied, call.Error)
	case domain.CallFailed:
		return result, fmt.Errorf("%w: %w", ErrFailed, call.Error)
	case domain.CallUnknown:
		return result, fmt.Errorf("%w: %w", ErrUnknown, call.Error)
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

// governor is Govern's side of the conversation with the server.
type governor struct {
	*Client
	run     domain.RunID
	ownsRun bool
	call    domain.Call
	// silent is set from the claim until the report.
	silent bool
}

func (g *governor) submit(ctx context.Context, request domain.CallRequest) (err error) {
	// These would otherwise be waited out as if the server were restarting.
	switch {
	case request.Key == "":
		return errNoKey
	case !strings.HasPrefix(g.server, "http://") && !strings.HasPrefix(g.server, "https://"):
		return domain.Invalidf("server", "must be an address such as http://127.0.0.1:7420")
	case strings.ContainsFunc(g.token, unicode.IsControl):
		return domain.Invalidf("token", "must be one line of text")
	}
	g.call, err = persist(ctx, func() (call domain.Call, err error) {
		if !g.ownsRun {
			return g.SubmitCall(ctx, g.run, request)
		}
		g.run, call, err = g.SubmitAlone(ctx, request)
		return call, err
	})
	return err
}

// claim waits for the right to act. It returns nil once the call has settled without us.
func (g *governor) claim(ctx context.Context) (*domain.Claimed, error) {
	for !g.call.Status.Finished() {
		if g.call.Claimable {
			claimed, err := persist(ctx, func() (domain.Claimed, error) { return g.ClaimProposal(ctx, g.call.ProposalID) })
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
		}
		call, err := persist(ctx, func() (domain.Call, error) { return g.GetCall(ctx, g.run, g.call.ID, longPoll) })
		if err != nil {
			return nil, err
		}
		g.call = call
	}
	return nil, nil //nolint:nilnil // No claim, and no fault.
}

func (g *governor) report(ctx context.Context, id domain.ProposalID, outcome domain.ProposalStatus, result json.RawMessage) error {
	_, err := persist(ctx, func() (domain.Proposal, error) {
		return g.ReportProposal(ctx, id, domain.ReportRequest{Outcome: outcome, Result: result})
	})
	switch code := CodeOf(err); {
	case result != nil && (code == domain.CodeTooLarge || code == domain.CodeInvalid):
		return g.report(ctx, id, outcome, nil)
	case err != nil:
		return fmt.Errorf("%w to the server, which was not told that proposal %s is %s: %w", ErrUnknown, id, outcome, err)
	}
	g.silent = false
	return nil
}

// closeRun ends the call's own run, unless a retry needs it: the server refuses to finish a run with an open call.
// A claimed call outlives a cancel, so that a late report still counts.
func (g *governor) closeRun(ctx context.Context) {
	switch {
	case g.ownsRun && g.silent:
		_, _ = g.CancelRun(ctx, g.run)
	case g.ownsRun:
		_, _ = g.FinishRun(ctx, g.run, domain.FinishRequest{})
	}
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
			continue // An earlier try was refused and closed that run, so the key is still free.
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
