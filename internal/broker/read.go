package broker

import (
	"context"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/policy"
	"github.com/countersign/countersign/domain/runstate"
	"github.com/countersign/countersign/internal/connector"
	"github.com/countersign/countersign/internal/store"
)

// read serves a call that has no effect.
func (b *Broker) read(ctx context.Context, work store.Work, tool connector.Tool) (due runstate.Due, err error) {
	var target domain.Target
	if tool.Target != nil {
		if target, err = tool.Target(ctx, work.Run.Owner); err != nil {
			return due, err
		}
	}
	var child handover
	if tool.Name == domain.ToolDelegate {
		if child, err = b.handoverOf(ctx, work); err != nil {
			return due, err
		}
	}
	proceed := false
	due, err = b.Store.UpdateRun(ctx, work.Run.ID, func(tx *store.RunTx) error {
		if passed, err := b.judgeRead(ctx, tx, work, actionOf(work, tool, target)); err != nil || !passed {
			return err
		}
		switch tool.Name {
		case domain.ToolAskOwner:
			return ask(ctx, tx, work.Lease, work.Call.Arguments)
		case domain.ToolDelegate:
			return b.delegate(ctx, tx, work, child)
		}
		proceed = true
		return nil
	})
	switch {
	case err != nil || !proceed:
		return due, err
	case tool.Name == domain.ToolRunScript:
		return b.Resume(ctx, work)
	default:
		return b.fetch(ctx, work, tool)
	}
}

// judgeRead records the verdict that every read needs, replayed or not. If it fails, the call is denied and its step is over.
func (b *Broker) judgeRead(ctx context.Context, tx *store.RunTx, work store.Work, action domain.Action) (passed bool, err error) {
	step, err := tx.LeasedStep(work.Lease)
	if err != nil {
		return false, err
	}
	origin, err := label(ctx, tx.Tx.Queries, work.Run, work.Call.CallRequest)
	if err != nil {
		return false, err
	}
	verdict, err := b.judge(tx, policy.Facts{Action: &action, Class: domain.ClassReadOnly, Label: origin})
	return err == nil && tx.RecordCallVerdict(step, verdict), err
}

func (b *Broker) fetch(ctx context.Context, work store.Work, tool connector.Tool) (runstate.Due, error) {
	result, err := tool.Read(ctx, requestOf(work))
	if err != nil {
		return runstate.Due{}, b.Secrets.Scrub(err)
	}
	result = b.Secrets.RedactJSON(result)
	return b.Store.UpdateRun(ctx, work.Run.ID, func(tx *store.RunTx) error { return tx.CompleteCall(work.Lease, result) })
}
