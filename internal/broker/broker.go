// Package broker is the one path from a driver's call to a connector: validate, assure, authorize.
// It runs what is read-only, and turns anything else into a proposal. It never causes an effect.
package broker

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/connector"
	"github.com/countersign/countersign/internal/keys"
	"github.com/countersign/countersign/internal/script"
	"github.com/countersign/countersign/internal/store"
)

// Broker serves the calls of every driver.
type Broker struct {
	Store   *store.Store
	Catalog *connector.Catalog
	Secrets keys.Secrets
	// Models are those that a child can use.
	Models  []domain.ModelSpec
	Scripts *script.Runner

	mutex    sync.Mutex
	compiled map[domain.TenantID]compiledPolicy
	sources  *simplelru.LRU[domain.RunID, *sources]
}

// Offer returns what this owner's runs can be given.
func (b *Broker) Offer(ctx context.Context, owner domain.Owner) (domain.Offer, error) {
	catalog, err := b.Catalog.Of(ctx, b.Store, owner)
	return catalog.Offer(b.Models), err
}

// Serve does a call's step. An error is a fault of this attempt; a denial, or a failure that
// another try would not mend, becomes the call's outcome instead.
func (b *Broker) Serve(ctx context.Context, work store.Work) (domain.Due, error) {
	due, err := b.serve(ctx, work)
	cause := domain.AsError(err)
	if cause == nil || cause.Passing() {
		return due, err
	}
	status := domain.CallFailed
	if cause.Code == domain.CodeToolNotAllowed || cause.Code == domain.CodeExceedsParent {
		status = domain.CallDenied
	}
	return b.Store.UpdateRun(ctx, work.Run.ID, func(tx *store.RunTx) error { return tx.Refuse(work.Lease, status, cause) })
}

func (b *Broker) serve(ctx context.Context, work store.Work) (domain.Due, error) {
	call := work.Call
	catalog, err := b.Catalog.Of(ctx, b.Store, work.Run.Owner)
	if err != nil {
		return domain.Due{}, err
	}
	if tool, err := catalog.Tool(call.Tool); err == nil && !mayUse(work.Run, tool) {
		return domain.Due{}, domain.Errorf(domain.CodeToolNotAllowed, "this run may not use %s; its tools are %v", call.Tool, work.Run.Tools)
	}
	tool, err := catalog.Validate(call.Tool, call.Arguments)
	if err != nil {
		return domain.Due{}, err
	}
	if class := tool.ClassOf(call.Arguments); work.Run.InTrial() && (class.HasEffect() || !call.Tool.StaysInRun()) {
		return b.rehearse(ctx, work, domain.Action{Tool: tool.Name, Class: tool.Class, Arguments: call.Arguments, RecipientFields: tool.RecipientFields}, class)
	}
	request := connector.Request{Run: work.Run, Arguments: call.Arguments, CallID: call.ID}
	if tool.ClassOf(call.Arguments).HasEffect() {
		return b.propose(ctx, work.Lease, tool, request)
	}
	return b.read(ctx, work, tool, request)
}

// mayUse lets the built-in agent read its own results again, which gives it nothing new.
// A reader's tools are checked again, since the config may have given one another class.
func mayUse(run domain.Run, tool connector.Tool) bool {
	held := slices.Contains(run.Tools, tool.Name) || tool.Name == domain.ToolResultRead && run.Driver == domain.DriverAgent
	return held && (!run.Quarantined() || domain.FitForReader(tool.Name, tool.Class))
}

func (b *Broker) read(ctx context.Context, work store.Work, tool connector.Tool, request connector.Request) (domain.Due, error) {
	lease := work.Lease
	label, err := b.label(ctx, request.Run, domain.CallRequest{Tool: tool.Name, Arguments: request.Arguments})
	if err != nil {
		return domain.Due{}, err
	}
	facts := domain.Facts{Action: &domain.Action{Tool: tool.Name, Class: tool.Class, Arguments: request.Arguments}, Class: domain.ClassReadOnly, Label: label}
	if tool.Target != nil {
		if facts.Action.Target, err = tool.Target(ctx, request.Run.Owner); err != nil {
			return domain.Due{}, err
		}
	}
	proceed := false
	due, err := b.Store.UpdateRun(ctx, lease.RunID, func(tx *store.RunTx) error {
		step, err := tx.Held(lease)
		if err != nil {
			return err
		}
		verdict, err := b.judge(tx, facts)
		if err != nil || !tx.Judge(step, verdict) {
			return err
		}
		switch tool.Name {
		case domain.ToolAskOwner:
			return ask(ctx, tx, lease, request.Arguments)
		case domain.ToolDelegate:
			return b.delegate(ctx, tx, work)
		}
		proceed = true
		return nil
	})
	if err != nil || !proceed {
		return due, err
	}
	if tool.Name == domain.ToolRunScript {
		return b.Resume(ctx, work)
	}
	result, err := tool.Read(ctx, request)
	if err := cmp.Or(b.Secrets.Scrub(err), b.Secrets.Refuse(result)); err != nil {
		return domain.Due{}, err
	}
	return b.Store.UpdateRun(ctx, lease.RunID, func(tx *store.RunTx) error { return tx.Return(lease, result) })
}
