package control

import (
	"context"
	"slices"
	"time"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/passkey"
	"github.com/countersign/countersign/internal/store"
	"github.com/countersign/countersign/workflows"
)

// MaxWait is the longest that one request waits for a call's outcome, with `wait`.
const MaxWait = 5 * time.Minute

// Tools lists the tools that the caller may give a run.
func (c *Control) Tools(ctx context.Context, caller domain.Caller, page domain.PageRequest) (domain.Page[domain.Tool], error) {
	tools := slices.DeleteFunc(c.catalog(caller).Describe(ctx, caller.Owner), func(tool domain.Tool) bool { return !caller.MayUse(tool.Name) })
	return pageOf(tools, page, func(tool domain.Tool) string { return string(tool.Name) })
}

// Submit takes an external driver's call, and waits a little for the workflow to serve it.
func (c *Control) Submit(ctx context.Context, caller domain.Caller, key Key, run domain.RunID, request domain.CallRequest) (*domain.Call, error) {
	if _, err := c.ownedRun(ctx, caller, run); err != nil {
		return nil, err
	}
	if err := c.checkCall(caller, &request); err != nil {
		return nil, err
	}
	var id domain.CallID
	if _, err := c.command(ctx, caller, run, workflows.SignalCall, func(tx *store.RunTx) (err error) {
		id, err = createOnce(ctx, tx.Tx, caller, key, "call in "+string(run), request, func() (domain.CallID, error) { return c.submit(ctx, tx, caller, request) })
		return err
	}); err != nil {
		return nil, err
	}
	return c.awaitCall(ctx, caller, run, id, answerTimeout, served)
}

// checkCall checks a call against its tool, and puts its arguments in their canonical form.
func (c *Control) checkCall(caller domain.Caller, request *domain.CallRequest) error {
	arguments, err := c.catalog(caller).Accept(request.Tool, request.Arguments)
	if err := domain.FirstError(err, request.Check()); err != nil {
		return err
	}
	request.Arguments = arguments
	return nil
}

func served(call *domain.Call) bool { return call.Status != domain.CallRunning }

func decided(call *domain.Call) bool { return call.Status.Finished() || call.Claimable }

func (c *Control) submit(ctx context.Context, tx *store.RunTx, caller domain.Caller, request domain.CallRequest) (_ domain.CallID, err error) {
	var history domain.KeyHistory
	if request.Key != "" && slices.Contains(tx.Run.Tools, request.Tool) {
		if history, err = tx.Tx.LockKey(ctx, tx.Run.Owner, request.KeyHash(tx.Run.ID)); err != nil {
			return "", err
		}
	}
	call, err := history.Repeated(request)
	if call == nil && err == nil {
		call, err = c.addCall(tx, caller, request, history)
	}
	if err != nil {
		return "", recordedIf(domain.CodeBudgetExhausted, err)
	}
	return call.ID, nil
}

func (c *Control) addCall(tx *store.RunTx, caller domain.Caller, request domain.CallRequest, history domain.KeyHistory) (*domain.Call, error) {
	call, err := tx.Submit(caller.Actor(), request, c.catalog(caller).StepKind(request))
	if err == nil {
		call.KeyRound = history.NextRound()
	}
	return call, err
}

// Call returns a call, first waiting up to the given time for it to finish, or to become the caller's to claim.
func (c *Control) Call(ctx context.Context, caller domain.Caller, run domain.RunID, id domain.CallID, wait time.Duration) (*domain.Call, error) {
	return c.awaitCall(ctx, caller, run, id, min(wait, MaxWait), decided)
}

// Picture returns one of a call's pictures, counted from one, with its bytes. Whoever may read the call may see it.
func (c *Control) Picture(ctx context.Context, caller domain.Caller, run domain.RunID, id domain.CallID, number int) (picture domain.Picture, err error) {
	call, err := c.findCall(ctx, caller, run, id)
	if err != nil {
		return picture, err
	}
	if number < 1 || number > len(call.Pictures) {
		return picture, domain.NotFound("picture")
	}
	holder, err := c.Store.Run(ctx, call.RunID)
	if err != nil {
		return picture, err
	}
	picture = call.Pictures[number-1]
	picture.Content, err = c.Store.RunFile(ctx, holder.Owner, picture.SHA256)
	return picture, err
}

// Calls lists a run's calls in order.
func (c *Control) Calls(ctx context.Context, caller domain.Caller, run domain.RunID, page domain.PageRequest) (domain.Page[domain.Call], error) {
	if _, err := c.Run(ctx, caller, run); err != nil {
		return domain.Page[domain.Call]{}, err
	}
	return c.Store.Calls(ctx, run, page)
}

func (c *Control) awaitCall(ctx context.Context, caller domain.Caller, run domain.RunID, id domain.CallID, limit time.Duration, done func(*domain.Call) bool) (*domain.Call, error) {
	call, err := c.findCall(ctx, caller, run, id)
	if err != nil || done(call) && !call.Claimable {
		return call, err
	}
	return await(ctx, c, call.RunID, limit, func() (*domain.Call, error) { return c.callFor(ctx, caller, call.RunID, id) }, done)
}

// callFor shows a call as claimable only to a caller whose claim could succeed now, so that the others wait.
func (c *Control) callFor(ctx context.Context, caller domain.Caller, in domain.RunID, id domain.CallID) (*domain.Call, error) {
	call, err := c.Store.Call(ctx, in, id)
	if err != nil || !call.Claimable {
		return call, err
	}
	run, err := c.Store.Run(ctx, in)
	call.Claimable = err == nil && run.MayAct() && caller.Owns(run.Owner, run.TokenID)
	return call, err
}

// findCall also finds a call in another run, if this one could have been given it by repeating its key.
func (c *Control) findCall(ctx context.Context, caller domain.Caller, in domain.RunID, id domain.CallID) (*domain.Call, error) {
	run, err := c.Run(ctx, caller, in)
	if err != nil {
		return nil, err
	}
	call, err := c.Store.Call(ctx, in, id)
	if domain.CodeOf(err) == domain.CodeNotFound {
		if first, keyErr := c.Store.KeyedCall(ctx, run.Owner, id); keyErr == nil && slices.Contains(run.Tools, first.Tool) {
			return first, nil
		}
	}
	return call, err
}

// Claim gives the caller the approved arguments of a tool that it carries out itself. It succeeds once.
func (c *Control) Claim(ctx context.Context, caller domain.Caller, id domain.ProposalID) (claimed domain.Claimed, err error) {
	_, err = c.changeAsDriver(ctx, caller, id, workflows.SignalClaim, func(tx *store.RunTx, proposal *domain.Proposal) error {
		tx.VoidOutdated(c.catalog(caller).Outdated)
		if err := tx.Recheck(ctx, proposal); err != nil {
			return err
		}
		unsigned, err := passkey.Unsigned(ctx, tx.RunState, proposal, proposal.Terms, tx.Tx.Keyring, c.Keys.Public())
		if err != nil {
			return err
		}
		if unsigned != nil {
			tx.VoidUnsigned(proposal, unsigned)
			return store.Recorded{Refusal: proposal.WrongState()}
		}
		if claimed, err = tx.ClaimForCaller(caller.Actor(), proposal); err != nil {
			return store.Recorded{Refusal: err}
		}
		return nil
	})
	return claimed, err
}

// Report records what became of an action that the caller claimed.
func (c *Control) Report(ctx context.Context, caller domain.Caller, id domain.ProposalID, request domain.ReportRequest) (*domain.Proposal, error) {
	request.Result = c.Broker.Secrets.RedactJSON(request.Result)
	return c.changeAsDriver(ctx, caller, id, workflows.SignalReport, func(tx *store.RunTx, proposal *domain.Proposal) error {
		return tx.ReportForCaller(caller.Actor(), proposal, request)
	})
}

// changeAsDriver changes a proposal on behalf of the run's own driver, which claims the action and reports on it.
func (c *Control) changeAsDriver(ctx context.Context, caller domain.Caller, id domain.ProposalID, signal workflows.Signal, change func(*store.RunTx, *domain.Proposal) error) (*domain.Proposal, error) {
	proposal, err := c.Store.StoredProposal(ctx, caller, id)
	if err != nil {
		return nil, err
	}
	return c.changeProposal(ctx, caller, proposal, signal, func(tx *store.RunTx, proposal *domain.Proposal) error {
		if err := caller.RequireOwns("run", tx.Run.Owner, tx.Run.TokenID); err != nil {
			return err
		}
		return change(tx, proposal)
	})
}
