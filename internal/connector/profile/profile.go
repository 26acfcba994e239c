// Package profile provides the tool profile_propose, with which a driver proposes the next version of a profile.
// If the owner approves, that version is admitted, which makes it the current one for later runs.
package profile

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"time"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/policy"
	"github.com/countersign/countersign/internal/connector"
	"github.com/countersign/countersign/internal/script"
	"github.com/countersign/countersign/internal/store"
)

const target domain.Target = "countersign:profiles"

//go:embed schema.json
var schema string

// offerer says what an owner's runs can be given.
type offerer = func(context.Context, domain.Owner) (domain.Offer, error)

// Tool returns profile_propose.
func Tool(records *store.Store, offer offerer) connector.Tool {
	return connector.Tool{
		Name:  domain.ToolProfilePropose,
		Class: domain.ClassAdministrative,
		Description: "Propose the next version of a profile: the standing instructions, script functions and defaults of later runs. " +
			"A field that you give replaces the whole of it, and one that you leave out is kept. Only the owner can admit it, and this run does not change.",
		OnRequest: true,
		Schema:    schema,
		Target:    connector.At(target),
		Actor:     admitter{records, offer},
	}
}

// Check refuses a profile that could start no run, or whose functions do not compile.
func Check(content domain.ProfileRequest, offer domain.Offer) error {
	if err := policy.CheckProfile(content, offer); err != nil {
		return err
	}
	if _, err := script.CheckLibrary(content.Functions); err != nil {
		return domain.Invalidf("functions", "%s", domain.AsError(err).Message)
	}
	return nil
}

// Complete fills a change in from the current version, and refuses one that is bad, out of date or no change at all.
func Complete(ctx context.Context, records store.Queries, owner domain.Owner, change domain.ProfileChange, offer domain.Offer) (domain.ProfileChange, error) {
	if err := policy.CheckProfileName("name", change.Name); err != nil {
		return change, err
	}
	current, err := records.ProfileOrNone(ctx, owner, change.Name, 0)
	if err != nil {
		return change, err
	}
	change = change.On(current)
	if err := domain.FirstError(outdated(domain.CodeWorldChanged, change, current.Version), Check(change.Content(), offer)); err != nil {
		return change, err
	}
	digest, err := domain.DigestOfJSON(change.Content())
	if err == nil && digest == current.Digest {
		err = domain.Errorf(domain.CodeWrongState, "version %d of %s is already exactly this", current.Version, change.Name)
	}
	return change, err
}

func outdated(code domain.Code, change domain.ProfileChange, current int) error {
	if *change.Replaces != current {
		return domain.Errorf(code, "it was written to replace version %d of %s, and the current version is %d", *change.Replaces, change.Name, current)
	}
	return nil
}

type admitter struct {
	store *store.Store
	offer offerer
}

// Describe spells the whole version out in the arguments, so that the digest covers all that would be admitted.
func (a admitter) Describe(ctx context.Context, request connector.Request) (action domain.Action, essence domain.Digest, err error) {
	change, err := connector.Decode[domain.ProfileChange](request.Arguments)
	if err != nil {
		return action, "", err
	}
	change.Name = cmp.Or(change.Name, request.Run.Contract.Profile.Name)
	offer, err := a.offer(ctx, request.Run.Owner)
	if err != nil {
		return action, "", err
	}
	if change, err = Complete(ctx, a.store.Queries, request.Run.Owner, change, offer); err != nil {
		return action, "", err
	}
	action.Target, action.Effect = target, fmt.Sprintf("Replaces version %d of the profile %s for later runs. Open runs keep theirs.", *change.Replaces, change.Name)
	if *change.Replaces == 0 {
		action.Effect = fmt.Sprintf("Adds the profile %s.", change.Name)
	}
	action.Arguments, err = domain.Canonical(change)
	return action, domain.DigestOf(action.Arguments), err
}

func (a admitter) Prepare(ctx context.Context, owner domain.Owner, terms domain.Terms) (connector.Delivery, error) {
	change, err := connector.Decode[domain.ProfileChange](terms.Arguments)
	if err != nil {
		return connector.Delivery{}, err
	}
	current, err := a.store.ProfileOrNone(ctx, owner, change.Name, 0)
	if err != nil {
		return connector.Delivery{}, err
	}
	return connector.Delivery{Timeout: time.Minute, Do: func(ctx context.Context) (domain.Receipt, error) { return a.admit(ctx, owner, terms, change) }},
		outdated(domain.CodeWorldChanged, change, current.Version)
}

// admit looks at the current version again under the lock, since two proposals can be prepared at once.
func (a admitter) admit(ctx context.Context, owner domain.Owner, terms domain.Terms, change domain.ProfileChange) (domain.Receipt, error) {
	var admitted domain.ProfileVersion
	if err := a.store.Update(ctx, func(tx *store.Tx) error {
		earlier, err := tx.LockAdmissions(ctx, owner, change.Name)
		if err != nil {
			return err
		}
		if err := outdated(domain.CodeRefused, change, earlier.Current()); err != nil {
			return err
		}
		proposal, err := tx.ProposalOf(ctx, terms.RunID, terms.ID)
		if err != nil {
			return err
		}
		admitted, err = tx.AdmitContent(ctx, owner, change.Content(), domain.Admission{Kind: domain.AdmissionApproved, ProposalID: terms.ID, By: proposal.Decision.By})
		return err
	}); err != nil {
		return domain.Receipt{}, err
	}
	result, err := domain.Canonical(admitted)
	return domain.Receipt{Result: result}, err
}

func (a admitter) Find(ctx context.Context, _ domain.Owner, proposal domain.Proposal) (*domain.Receipt, error) {
	admission, err := a.store.AdmissionBy(ctx, proposal.ID)
	if domain.CodeOf(err) == domain.CodeNotFound {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	result, err := domain.Canonical(admission.ProfileVersion)
	return &domain.Receipt{Result: result}, err
}
