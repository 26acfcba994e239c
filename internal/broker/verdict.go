package broker

import (
	"context"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/policy"
	"github.com/countersign/countersign/domain/runstate"
	"github.com/countersign/countersign/internal/store"
)

type compiledPolicy struct {
	version   int
	assurance *policy.Assurance
}

// AssureRun gives the verdict on the run itself, if one has been asked for.
func (b *Broker) AssureRun(ctx context.Context, id domain.RunID) (runstate.Due, error) {
	return b.Store.UpdateRun(ctx, id, func(tx *store.RunTx) error {
		verdict, err := b.judge(tx, policy.Facts{})
		if err == nil {
			tx.GiveVerdict(verdict)
		}
		return err
	})
}

// judge adds the facts of a call, if any, to those of the run.
// It uses the stored policy and not this process's config, so that every process judges alike.
func (b *Broker) judge(tx *store.RunTx, call policy.Facts) (domain.Verdict, error) {
	assurance, err := b.assurance(tx.Run.Owner.TenantID, tx.Policy)
	if err != nil {
		return domain.Verdict{}, err
	}
	facts := tx.Facts()
	facts.Action, facts.Class, facts.Provenance, facts.Label = call.Action, call.Class, call.Provenance, call.Label
	return assurance.Judge(domain.NewID[domain.VerdictID]("vrd", tx.Random), facts), nil
}

func (b *Broker) assurance(tenant domain.TenantID, rules domain.Policy) (*policy.Assurance, error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if known := b.compiled[tenant]; known.version == rules.Version {
		return known.assurance, nil
	}
	assurance, err := policy.NewAssurance(rules)
	if err != nil {
		return nil, err
	}
	if b.compiled == nil {
		b.compiled = map[domain.TenantID]compiledPolicy{}
	}
	b.compiled[tenant] = compiledPolicy{rules.Version, assurance}
	return assurance, nil
}
