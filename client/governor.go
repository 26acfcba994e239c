package client

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"
	"unicode"

	"github.com/countersign/countersign/domain"
)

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
