package policy_test

import (
	"cmp"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/policy"
)

var (
	offer       = domain.Offer{Tools: []domain.ToolName{domain.ToolMailRead, domain.ToolMailSend}, Models: []domain.ModelSpec{{Name: "main"}, {Name: "small"}}}
	ownerCaller = domain.Caller{Token: domain.Token{Role: domain.TokenPersonal}, Person: domain.Person{Role: domain.RoleOwner}}
	agentCaller = domain.Caller{Token: domain.Token{Role: domain.TokenAgent, Tools: offer.Tools[:1], Budget: domain.Budget{Steps: 5, Tokens: 50}}, Person: ownerCaller.Person}
	revisedItem = domain.WorkItem{Revision: 2}
)

func TestAdmissionFillsDefaultsWithinTheCallersRights(t *testing.T) {
	t.Parallel()
	run, err := policy.Admit(domain.RunRequest{Driver: domain.DriverAgent}, ownerCaller, revisedItem, offer, start)
	require.NoError(t, err)
	assert.Equal(t, &domain.Run{Revision: 2, Driver: domain.DriverAgent, Model: "main", Tools: offer.Tools, Budget: domain.DefaultBudget,
		Deadline: start.Add(7 * domain.Day), ApprovalTimeout: domain.DefaultTimeout, Status: domain.RunRunning, CreatedAt: start,
		Contract: domain.Contract{Version: 1, Actor: ownerCaller.Actor(), Tools: offer.Tools, Budget: domain.DefaultBudget, Deadline: start.Add(7 * domain.Day),
			Conditions: domain.Conditions{TaskType: "general", Risk: domain.RiskNormal, Classification: domain.Internal, Memory: domain.MemoryCarry,
				ApprovalPolicy: domain.ApprovalStandard, Escalation: domain.EscalateToOwner, Models: domain.ModelConstraints{Prefer: domain.PreferListed}}}}, run)

	run, err = policy.Admit(domain.RunRequest{Driver: domain.DriverExternal}, agentCaller, revisedItem, offer, start)
	require.NoError(t, err)
	assert.Equal(t, agentCaller.Tools, run.Tools)
	assert.Equal(t, agentCaller.Budget, run.Budget)

	tools, err := offer.Narrow(ownerCaller, []domain.ToolName{})
	require.NoError(t, err)
	assert.Empty(t, tools, "an empty list asks for none")
}

func TestRunThatCouldNeverWorkIsRefused(t *testing.T) {
	t.Parallel()
	large := domain.Conditions{Models: domain.ModelConstraints{Allow: []string{"large"}}}
	for want, request := range map[string]domain.RunRequest{
		"no revision 3":              {Revision: 3},
		"superseded by revision 2":   {Revision: 1},
		`no model "large"`:           {Conditions: large},
		"only the owner can":         {Driver: domain.DriverAgent},
		"tools[0]: there is no tool": {Tools: []domain.ToolName{"mail_sned"}},
		"may not use mail_send":      {Tools: offer.Tools},
		"at most 5 steps":            {Budget: domain.Budget{Steps: 6}},
		"at most 5 steps and 50":     {Budget: domain.Budget{Tokens: 51}},
		"set a retention":            {Conditions: domain.Conditions{Retention: 1}},
		"or an output schema":        {Conditions: domain.Conditions{OutputSchema: []byte("{}")}},
		"is in the past":             {Deadline: start},
		"within 366 days":            {Deadline: start.AddDate(500, 0, 0)},
		"or a deadline, not both":    {Deadline: start.Add(time.Hour), Timeout: domain.DefaultTimeout},
	} {
		request.Driver = cmp.Or(request.Driver, domain.DriverExternal)
		_, err := policy.Admit(request, agentCaller, revisedItem, offer, start)
		assert.ErrorContains(t, err, want)
	}
	request := domain.RunRequest{Driver: domain.DriverAgent, Conditions: large}
	_, err := policy.Admit(request, ownerCaller, revisedItem, offer, start)
	assert.ErrorContains(t, err, `no model "large"`)
	_, err = policy.Admit(request, ownerCaller, revisedItem, domain.Offer{}, start)
	assert.Equal(t, domain.CodeNoModel, domain.CodeOf(err))
}

func TestOnlyAPersonIsToldTheModelsNames(t *testing.T) {
	t.Parallel()
	request := domain.RunRequest{Driver: domain.DriverExternal, Conditions: domain.Conditions{Models: domain.ModelConstraints{Allow: []string{"large"}}}}
	_, err := policy.Admit(request, ownerCaller, revisedItem, offer, start)
	assert.ErrorContains(t, err, `it has ["main" "small"]`)
	_, err = policy.Admit(request, agentCaller, revisedItem, offer, start)
	assert.EqualError(t, err, `models.allow: the server has no model "large"`)
}

func TestContractIsCheckedAtAdmission(t *testing.T) {
	t.Parallel()
	admit := func(request domain.RunRequest) (*domain.Run, error) {
		request.Driver = domain.DriverAgent
		return policy.Admit(request, ownerCaller, revisedItem, domain.Offer{Models: fleet}, start)
	}
	for want, conditions := range map[string]domain.Conditions{
		"must be strict":              {Risk: domain.RiskHigh, ApprovalPolicy: domain.ApprovalStandard},
		"risk: must be one of":        {Risk: "wild"},
		"large: it may not be sent":   {Classification: domain.Restricted, Models: domain.ModelConstraints{Regions: []string{"US"}}},
		"output_schema: is not a":     {OutputSchema: []byte(`{"type": "thing"}`)},
		`"file:///schema.json"`:       {OutputSchema: []byte(`{"$ref": "file:///schema.json"}`)},
		"task_type: must not contain": {TaskType: "a\nb"},
	} {
		_, err := admit(domain.RunRequest{Conditions: conditions})
		assert.ErrorContains(t, err, want)
	}
	_, err := admit(domain.RunRequest{ContractVersion: 2})
	assert.ErrorContains(t, err, "contract_version")

	run, err := admit(domain.RunRequest{Conditions: domain.Conditions{Risk: domain.RiskHigh}})
	require.NoError(t, err)
	assert.Equal(t, domain.ApprovalStrict, run.Contract.ApprovalPolicy)
	assert.Equal(t, domain.Duration(domain.Day), run.ApprovalTimeout)
}

func TestBudgetInMoneyOnlyNarrowsForAnAgentToken(t *testing.T) {
	t.Parallel()
	ceiling := domain.Budget{Steps: 5, Tokens: 5, CostUSD: 1}
	assert.False(t, ceiling.Exceeds(ceiling))
	assert.True(t, domain.Budget{Steps: 5, Tokens: 5, CostUSD: 1.01}.Exceeds(ceiling))
	assert.True(t, domain.Budget{Steps: 5, Tokens: 5}.Exceeds(ceiling), "no bound is more than any")
}
