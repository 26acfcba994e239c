package broker

import (
	"context"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/store"
)

type compiledPolicy struct {
	version   int
	assurance *domain.Assurance
}

// AssureRun gives the verdict on the run itself, if one has been asked for.
func (b *Broker) AssureRun(ctx context.Context, id domain.RunID) (domain.Due, error) {
	return b.Store.UpdateRun(ctx, id, func(tx *store.RunTx) error {
		verdict, err := b.judge(tx, domain.Facts{})
		if err == nil {
			tx.GiveVerdict(verdict)
		}
		return err
	})
}

// judge adds the facts of a call, if any, to those of the run.
// It uses the stored policy and not this process's config, so that every process judges alike.
func (b *Broker) judge(tx *store.RunTx, call domain.Facts) (domain.Verdict, error) {
	assurance, err := b.assurance(tx.Run.Owner.TenantID, tx.Policy)
	if err != nil {
		return domain.Verdict{}, err
	}
	facts := tx.Facts()
	facts.Action, facts.Class, facts.Provenance, facts.Label = call.Action, call.Class, call.Provenance, call.Label
	return assurance.Judge(domain.NewID[domain.VerdictID]("vrd", tx.Random), facts), nil
}

func (b *Broker) assurance(tenant domain.TenantID, policy domain.Policy) (*domain.Assurance, error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if known := b.compiled[tenant]; known.version == policy.Version {
		return known.assurance, nil
	}
	assurance, err := domain.NewAssurance(policy)
	if err != nil {
		return nil, err
	}
	if b.compiled == nil {
		b.compiled = map[domain.TenantID]compiledPolicy{}
	}
	b.compiled[tenant] = compiledPolicy{policy.Version, assurance}
	return assurance, nil
}
