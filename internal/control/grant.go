package control

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/policy"
	"github.com/countersign/countersign/internal/connector"
	"github.com/countersign/countersign/internal/store"
	"github.com/countersign/countersign/workflows"
)

// previewedProposals is how many of a tool's latest proposals a grant's preview looks at.
const previewedProposals = 200

// CreateGrant gives a grant. It covers later calls, and none that already waits.
func (c *Control) CreateGrant(ctx context.Context, caller domain.Caller, key Key, request domain.GrantRequest) (*domain.Grant, error) {
	grant, _, err := c.draftGrant(ctx, caller, request)
	if err != nil {
		return nil, err
	}
	if grant.Passkey, err = c.signGrant(ctx, caller, "Give a grant", grant, request.Life(grant.CreatedAt)); err != nil {
		return nil, err
	}
	if err := c.Store.UpdateAs(ctx, caller, func(tx *store.Tx) (err error) {
		if err := c.requireProof(ctx, tx, caller, grant.Passkey); err != nil {
			return err
		}
		grant.ID, err = createOnce(ctx, tx, caller, key, "grant", request, func() (domain.GrantID, error) { return tx.AddGrant(ctx, grant) })
		return err
	}); err != nil {
		return nil, err
	}
	return c.Grant(ctx, caller, grant.ID)
}

// signGrant returns the owner's signature of a grant, or nil if they need no passkey.
func (c *Control) signGrant(ctx context.Context, caller domain.Caller, title string, grant domain.Grant, expiresIn domain.Duration) (*domain.Proof, error) {
	statement := grant.Statement(expiresIn)
	proofs, err := c.requirePasskey(ctx, caller, Asked{Title: title, Grant: &grant}, statement)
	return proofs[statement], err
}

// PreviewGrant says which past proposals a grant would have covered. It saves nothing.
func (c *Control) PreviewGrant(ctx context.Context, caller domain.Caller, request domain.GrantRequest) (domain.GrantPreview, error) {
	grant, tool, err := c.draftGrant(ctx, caller, request)
	if err != nil {
		return domain.GrantPreview{}, err
	}
	past, runs, err := c.Store.PastProposals(ctx, caller.Owner, grant.Tool, previewedProposals)
	if err != nil {
		return domain.GrantPreview{}, err
	}
	fields := slices.DeleteFunc(slices.Clone(tool.RecipientFields), func(field string) bool { return !c.catalog(caller).Takes(tool.Name, field) })
	return policy.PreviewGrant(grant, fields, past, runs)
}

// WouldCover reports whether a previewed grant would have covered one of the caller's proposals, however old.
// If no grant at all could have, it also says why.
func (c *Control) WouldCover(ctx context.Context, caller domain.Caller, grant domain.Grant, id domain.ProposalID) (covers bool, never string, err error) {
	proposal, err := c.ownedProposal(ctx, caller, "try a grant on", id)
	if err != nil {
		return false, "", err
	}
	if err := c.Store.RefreshWarnings(ctx, proposal); err != nil {
		return false, "", err
	}
	run, err := c.Store.Run(ctx, proposal.RunID)
	if err != nil {
		return false, "", err
	}
	preview, err := policy.PreviewGrant(grant, nil, []domain.Proposal{*proposal}, map[domain.RunID]domain.Run{run.ID: *run})
	return len(preview.Covered) > 0, proposal.Ungrantable(), err
}

// SuggestGrant returns a request for a grant that allows actions similar to a proposal.
func (c *Control) SuggestGrant(ctx context.Context, caller domain.Caller, id domain.ProposalID) (domain.GrantRequest, error) {
	proposal, err := c.ownedProposal(ctx, caller, "make a grant from", id)
	if err != nil {
		return domain.GrantRequest{}, err
	}
	run, err := c.Store.Run(ctx, proposal.RunID)
	if err != nil {
		return domain.GrantRequest{}, err
	}
	return policy.SuggestGrant(proposal, *run)
}

func (c *Control) draftGrant(ctx context.Context, caller domain.Caller, request domain.GrantRequest) (grant domain.Grant, tool connector.Tool, err error) {
	if err := caller.RequireOwner("give a grant"); err != nil {
		return grant, tool, err
	}
	if tool, err = c.catalog(caller).Tool(request.Tool); err != nil {
		return grant, tool, err
	}
	if c.catalog(caller).Awaited(tool.Name) {
		return grant, tool, domain.Errorf(domain.CodeUnavailable, "the server behind %s has not answered, and a grant is for a tool as it is defined", tool.Name)
	}
	if request.Target, err = targetOf(ctx, caller, tool, request.Target); err != nil {
		return grant, tool, err
	}
	if request.Holder, err = c.holderOf(ctx, caller, request.GrantTerms); err != nil {
		return grant, tool, err
	}
	now, err := c.Store.Now(ctx)
	if err != nil {
		return grant, tool, err
	}
	if grant, err = policy.IssueGrant(request, caller.Actor(), tool.Class, tool.Amount, now); err != nil {
		return grant, tool, err
	}
	grant.Owner, grant.Definition = caller.Owner, tool.Definition
	err = c.explainGrant(ctx, &grant)
	return grant, tool, err
}

// targetOf returns the account that a grant is for. It refuses one that the tool does not use now, since the grant would cover nothing.
func targetOf(ctx context.Context, caller domain.Caller, tool connector.Tool, named domain.Target) (domain.Target, error) {
	if tool.Target == nil {
		return named, nil
	}
	used, err := tool.Target(ctx, caller.Owner)
	if named != "" && domain.CodeOf(err) == domain.CodeConnectionNeeded { // The grant waits for consent, as an approval does.
		return named, nil
	}
	if err == nil && named != "" && named != used {
		err = domain.Invalidf("target", "%s now acts on %s", tool.Name, used)
	}
	return used, err
}

// holderOf returns whose calls a grant covers. It checks that the run, Work Item or token in the terms is the caller's.
func (c *Control) holderOf(ctx context.Context, caller domain.Caller, terms domain.GrantTerms) (domain.Holder, error) {
	if err := domain.CheckLine("holder", string(terms.Holder)+string(terms.RunID)+string(terms.WorkItemID)); err != nil {
		return "", err
	}
	if terms.RunID != "" {
		run, err := c.ownedRun(ctx, caller, terms.RunID)
		if err != nil {
			return "", err
		}
		if terms.Holder != "" && terms.Holder != run.Holder() {
			return "", domain.Invalidf("holder", "the run's holder is %s", run.Holder())
		}
		return run.Holder(), nil
	}
	if terms.WorkItemID != "" {
		if err := c.requireWorkItem(ctx, caller, terms.WorkItemID); err != nil {
			return "", err
		}
	}
	if holder := cmp.Or(terms.Holder, domain.HolderOwner); holder == domain.HolderOwner {
		return holder, nil
	}
	token, err := c.Store.Token(ctx, caller.Owner, domain.TokenID(terms.Holder))
	switch {
	case domain.CodeOf(err) == domain.CodeNotFound || err == nil && (token.Role != domain.TokenAgent || !token.RevokedAt.IsZero()):
		return "", domain.Invalidf("holder", "must be owner, or the id of an agent token of yours that has not been revoked")
	case err == nil && !slices.Contains(token.Tools, terms.Tool):
		return "", domain.Invalidf("holder", "that token may not use %s", terms.Tool)
	default:
		return terms.Holder, err
	}
}

// Grant returns a grant.
func (c *Control) Grant(ctx context.Context, caller domain.Caller, id domain.GrantID) (*domain.Grant, error) {
	if err := caller.RequireOwner("see grants"); err != nil {
		return nil, err
	}
	grant, err := c.Store.Grant(ctx, caller.Owner, id)
	if err != nil {
		return nil, err
	}
	return grant, c.explainGrant(ctx, grant)
}

// Grants lists grants, newest first.
func (c *Control) Grants(ctx context.Context, caller domain.Caller, filter domain.GrantFilter, page domain.PageRequest) (domain.Page[domain.Grant], error) {
	if err := caller.RequireOwner("see grants"); err != nil {
		return domain.Page[domain.Grant]{}, err
	}
	found, err := c.Store.Grants(ctx, caller.Owner, filter, page)
	for i := 0; err == nil && i < len(found.Items); i++ {
		err = c.explainGrant(ctx, &found.Items[i])
	}
	return found, err
}

// RevokeGrant ends a grant. Once it has returned, nothing more is claimed under the grant: what it had covered waits for the owner.
func (c *Control) RevokeGrant(ctx context.Context, caller domain.Caller, id domain.GrantID) (*domain.Grant, error) {
	if err := caller.RequireOwner("revoke a grant"); err != nil {
		return nil, err
	}
	var covered []domain.RunID
	if err := c.Store.UpdateAs(ctx, caller, func(tx *store.Tx) (err error) {
		covered, err = tx.EndGrant(ctx, caller.Owner, id, func(grant *domain.Grant, now time.Time) error { return grant.Revoke(caller.Actor(), now) })
		return err
	}); err != nil {
		return nil, err
	}
	if err := c.expireGrantApprovals(ctx, covered); err != nil {
		return nil, err
	}
	return c.Grant(ctx, caller, id)
}

// expireGrantApprovals takes the lock of each run, which is enough to expire the approvals that an ended grant gave.
func (c *Control) expireGrantApprovals(ctx context.Context, covered []domain.RunID) error {
	return c.updateRuns(ctx, covered, workflows.SignalGrant, func(*store.RunTx) error { return nil })
}

// ReinstateGrant lets a suspended grant cover later calls.
func (c *Control) ReinstateGrant(ctx context.Context, caller domain.Caller, id domain.GrantID) (*domain.Grant, error) {
	if err := caller.RequireOwner("reinstate a grant"); err != nil {
		return nil, err
	}
	grant, err := c.Grant(ctx, caller, id)
	if err != nil || grant.Status == domain.GrantActive {
		return grant, err
	}
	if err := new(*grant).Reinstate(caller.Actor()); err != nil {
		return nil, err
	}
	// A signature says how long a grant may last from the time of asking, and this is more than it has left.
	life := domain.Duration(grant.ExpiresAt.Sub(grant.CreatedAt).Round(time.Second))
	proof, err := c.signGrant(ctx, caller, "Reinstate a grant", *grant, life)
	if err != nil {
		return nil, err
	}
	if err := c.Store.UpdateAs(ctx, caller, func(tx *store.Tx) error {
		if err := c.requireProof(ctx, tx, caller, proof); err != nil {
			return err
		}
		return tx.ReinstateGrant(ctx, caller, id, proof)
	}); err != nil {
		return nil, err
	}
	return c.Grant(ctx, caller, id)
}
