package mail

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/connector"
	"github.com/countersign/countersign/internal/format/email"
)

const labelTimeout = 30 * time.Second

// setAside marks messages that labelling could move in ways that no undo puts right.
var setAside = email.Labels{"TRASH", "SPAM", "DRAFT"}

// labeller is the effect of mail_label.
type labeller struct{ *Accounts }

// labelPlan is a call of mail_label, set against the labels that its message has now.
type labelPlan struct {
	id     string
	change email.Relabelling
	undo   json.RawMessage
	do     func(context.Context) error
}

func planLabels(ctx context.Context, used account, arguments json.RawMessage) (labelPlan, error) {
	id, wanted, err := parseLabelling(arguments)
	if err != nil {
		return labelPlan{}, err
	}
	present, err := used.Labels(ctx, id)
	if domain.CodeOf(err) == domain.CodeNotFound {
		return labelPlan{}, domain.Invalidf("arguments.id", "there is no message %q; use an id from mail_search", id)
	}
	if err != nil {
		return labelPlan{}, err
	}
	plan := labelPlan{id: id, change: wanted.On(present)}
	switch {
	case slices.ContainsFunc(present, setAside.Has):
		return plan, domain.Errorf(domain.CodeRefused, "the message is a draft, or is in the trash or spam")
	case plan.change.Empty():
		return plan, domain.Errorf(domain.CodeRefused, "the message's labels are already as asked, so there is nothing to do")
	}
	if plan.undo, err = domain.Canonical(labelArguments{ID: id, Relabelling: plan.change.Inverse()}); err != nil {
		return plan, err
	}
	plan.do, err = used.PrepareRelabel(ctx, id, plan.change)
	return plan, err
}

// Describe gives no essence: a repeat has nothing to do, and is refused.
func (l labeller) Describe(ctx context.Context, request connector.Request) (domain.Action, domain.Digest, error) {
	used, err := l.accountFor(ctx, request)
	if err != nil {
		return domain.Action{}, "", err
	}
	plan, err := planLabels(ctx, used, request.Arguments)
	if err != nil {
		return domain.Action{}, "", l.noted(ctx, used, err)
	}
	message, err := nameMessage(ctx, used, plan.id, request.Run)
	return domain.Action{Target: used.target, Arguments: request.Arguments, Effect: labelEffect(message, plan.change),
		Undo: &domain.Undo{Tool: domain.ToolMailLabel, Arguments: plan.undo}}, "", l.noted(ctx, used, err)
}

// Prepare goes on only if the undo that the owner was shown is still the exact one.
func (l labeller) Prepare(ctx context.Context, owner domain.Owner, terms domain.Terms) (connector.Delivery, error) {
	used, err := l.named(ctx, owner, terms.Target)
	if err != nil {
		return connector.Delivery{}, err
	}
	plan, err := planLabels(ctx, used, terms.Arguments)
	if cause := domain.AsError(err); cause != nil && !cause.Retryable() {
		return connector.Delivery{}, domain.Errorf(domain.CodeWorldChanged, "the mailbox changed after this was proposed: %s", cause.Message)
	}
	if err != nil {
		return connector.Delivery{}, l.noted(ctx, used, err)
	}
	if shown, err := domain.CanonicalArguments(terms.Undo.Arguments); err != nil || !bytes.Equal(shown, plan.undo) {
		return connector.Delivery{}, domain.Errorf(domain.CodeWorldChanged, "the message's labels changed after this was proposed")
	}
	return connector.Delivery{Timeout: labelTimeout, Do: func(ctx context.Context) (domain.Receipt, error) {
		return domain.Receipt{MessageID: plan.id}, l.noted(ctx, used, plan.do(ctx))
	}}, nil
}

// Find takes the labels being as asked for proof, since they were not just before the claim.
func (l labeller) Find(ctx context.Context, owner domain.Owner, proposal domain.Proposal) (*domain.Receipt, error) {
	if !proposal.Searchable() {
		return nil, nil
	}
	used, err := l.named(ctx, owner, proposal.Target)
	if err != nil {
		return nil, err
	}
	id, wanted, err := parseLabelling(proposal.Arguments)
	if err != nil {
		return nil, err
	}
	present, err := used.Labels(ctx, id)
	if err != nil || !wanted.On(present).Empty() {
		return nil, l.noted(ctx, used, err)
	}
	return &domain.Receipt{MessageID: id}, nil
}
