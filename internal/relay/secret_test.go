package relay_test

import (
	"context"
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/connector"
	"github.com/countersign/countersign/internal/keys"
	"github.com/countersign/countersign/internal/relay"
	"github.com/countersign/countersign/internal/store"
	"github.com/countersign/countersign/internal/testing/brokertest"
	"github.com/countersign/countersign/internal/testing/storetest"
)

// outsider is a target that answers as it is told to.
type outsider struct {
	connector.Plain
	result            json.RawMessage
	unready, refusing error
}

func (o outsider) Prepare(context.Context, domain.Owner, domain.Terms) (connector.Delivery, error) {
	return connector.Delivery{Timeout: time.Minute, Do: func(context.Context) (domain.Receipt, error) {
		return domain.Receipt{Result: o.result}, o.refusing
	}}, o.unready
}

func TestSecretThatATargetRepeatsStaysOutOfTheLedger(t *testing.T) {
	t.Parallel()
	const secret = "the-key-of-the-model"
	leak := domain.Errorf(domain.CodeRefused, "bad key %s", secret)
	for name, target := range map[string]outsider{
		"in its result":    {result: json.RawMessage(`{"echo":"` + secret + `"}`)},
		"before the claim": {unready: leak},
		"in its refusal":   {refusing: leak},
	} {
		r := brokertest.New(t, storetest.SQLite, storetest.External)
		r.Approve(r.Propose())
		catalog := storetest.Must(connector.NewCatalog(connector.Tool{Name: domain.ToolMailSend, Class: domain.ClassExternalCommunication, Schema: `{}`, Actor: target}))(t)
		sender := &relay.Relay{Store: r.Store, Catalog: catalog, Secrets: keys.Secrets{secret}}
		err := r.Attempt(domain.StepRelay, store.Afterwards(sender.Act))
		require.Equal(t, target.unready != nil, err != nil, name)
		ledger := string(storetest.Must(json.Marshal(r.Ledger()))(t))
		assert.NotContains(t, ledger, secret, name)
		assert.Contains(t, ledger, "[secret]", name)
	}
}
