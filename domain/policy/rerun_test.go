package policy_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/policy"
)

func versionOf(number int, defaults domain.Defaults) domain.Profile {
	return domain.Profile{Version: number, ProfileRequest: domain.ProfileRequest{Name: "p", Defaults: defaults}}
}

func admitUnder(t *testing.T, profile domain.Profile, chosen domain.Defaults) domain.Run {
	request := policy.ApplyProfile(profile, chosen.Request())
	request.Driver = domain.DriverExternal
	caller := domain.Caller{Token: domain.Token{Role: domain.TokenPersonal}, Person: domain.Person{Role: domain.RoleOwner}}
	run, err := policy.Admit(request, caller, domain.WorkItem{}, domain.Offer{Tools: []domain.ToolName{domain.ToolMailRead, domain.ToolMailSend}}, time.Now())
	require.NoError(t, err)
	return *run
}

func TestRerunKeepsTheOwnersChoicesAndTakesTheRestFromTheCurrentVersion(t *testing.T) {
	t.Parallel()
	withdrawn := versionOf(2, domain.Defaults{Budget: domain.Budget{Tokens: 9_000_000}, Conditions: domain.Conditions{TaskType: "bold", Classification: domain.Confidential}})
	current := versionOf(1, domain.Defaults{Tools: []domain.ToolName{domain.ToolMailRead}, Budget: domain.Budget{Steps: 50}, Conditions: domain.Conditions{ApprovalPolicy: domain.ApprovalStrict}})
	last := admitUnder(t, withdrawn, domain.Defaults{Budget: domain.Budget{Steps: 7}})

	assert.Equal(t, last.Settings(), policy.Rerun(last, withdrawn, withdrawn).Settings())
	again := policy.Rerun(last, withdrawn, current)
	assert.Equal(t, 1, again.ProfileVersion)
	assert.Equal(t, domain.Defaults{Tools: []domain.ToolName{domain.ToolMailRead}, Budget: domain.Budget{Steps: 7},
		Conditions: domain.Conditions{ApprovalPolicy: domain.ApprovalStrict, Classification: domain.Confidential}}, again.Settings())
}

func TestAChosenProfileWinsOverTheLastRunButNotOverAChange(t *testing.T) {
	t.Parallel()
	again := policy.Rerun(admitUnder(t, domain.Profile{}, domain.Defaults{Budget: domain.Budget{Steps: 7}}), domain.Profile{}, domain.Profile{})
	strict := versionOf(3, domain.Defaults{Conditions: domain.Conditions{TaskType: "care", ApprovalPolicy: domain.ApprovalStrict, Classification: domain.Confidential}})
	next := policy.RequestFor(domain.RunChoices{Settings: domain.Defaults{Conditions: domain.Conditions{TaskType: "mine"}}}, strict, again)
	assert.Equal(t, []any{"p", 3, "mine", domain.ApprovalStrict, domain.Confidential, 7},
		[]any{next.Profile, next.ProfileVersion, next.TaskType, next.ApprovalPolicy, next.Classification, next.Budget.Steps})
}

func TestAWholeFormComesToWhatItsChangesDo(t *testing.T) {
	t.Parallel()
	again := policy.Rerun(admitUnder(t, domain.Profile{}, domain.Defaults{Budget: domain.Budget{Steps: 7}}), domain.Profile{}, domain.Profile{})
	strict := versionOf(3, domain.Defaults{Tools: []domain.ToolName{domain.ToolMailRead}, Conditions: domain.Conditions{TaskType: "care", ApprovalPolicy: domain.ApprovalStrict}})
	changes := domain.Defaults{Conditions: domain.Conditions{TaskType: "mine"}}
	for _, profile := range []domain.Profile{{}, strict} {
		assert.Equal(t, policy.RequestFor(domain.RunChoices{Settings: changes}, profile, again),
			policy.RequestFor(domain.RunChoices{Settings: changes.Or(again.Settings()), WholeForm: true}, profile, again), profile.Name)
	}
}

func TestWhatIsClearedOnAWholeFormStaysCleared(t *testing.T) {
	t.Parallel()
	under := versionOf(1, domain.Defaults{})
	again := policy.Rerun(admitUnder(t, under, domain.Defaults{Conditions: domain.Conditions{Retention: domain.DefaultTimeout}}), under, under)
	form := again.Settings()
	form.Retention = 0
	for _, profile := range []domain.Profile{{}, under, versionOf(2, domain.Defaults{})} {
		next := policy.RequestFor(domain.RunChoices{Settings: form, WholeForm: true}, profile, again)
		assert.Equal(t, form, next.Settings())
		assert.Equal(t, []any{profile.Name, profile.Version}, []any{next.Profile, next.ProfileVersion})
	}
}

func TestTrialKeepsWhatItsRunAskedForAndNotWhatItsProfileGave(t *testing.T) {
	t.Parallel()
	tools := domain.Offer{Tools: []domain.ToolName{domain.ToolMailRead, domain.ToolMailSend}}
	var under, tried domain.Profile
	under.Defaults = domain.Defaults{Tools: tools.Tools[:1], Conditions: domain.Conditions{ApprovalPolicy: domain.ApprovalStrict, Classification: domain.Restricted, Retention: 1}}
	under.Defaults.Models.Regions = []string{"eu"}
	tried.Defaults = domain.Defaults{Tools: tools.Tools, Budget: domain.Budget{Steps: 5, Tokens: 6}, Conditions: domain.Conditions{Classification: domain.Public, Retention: 1}}
	tried.Defaults.Models.Regions = []string{"us"}
	asked := policy.ApplyProfile(under, domain.RunRequest{Driver: domain.DriverExternal, Budget: domain.Budget{Steps: 9}, Conditions: domain.Conditions{TaskType: "refund"}})
	source, err := policy.Admit(asked, ownerCaller, domain.WorkItem{}, tools, time.Now())
	require.NoError(t, err)

	request := policy.TrialRequest(*source, under, tried, tools)
	assert.Equal(t, tools.Tools, request.Tools)
	assert.Equal(t, domain.Budget{Steps: 9, Tokens: 6}, request.Budget)
	assert.Equal(t, domain.Conditions{TaskType: "refund", Classification: domain.Restricted, Models: domain.ModelConstraints{Regions: []string{"eu"}}}, request.Conditions)
}

func TestTrialTriesTheCandidatesToolsThoughTheServersHaveChanged(t *testing.T) {
	t.Parallel()
	then := domain.Offer{Tools: []domain.ToolName{domain.ToolMailRead, domain.ToolMailSend}}
	now := domain.Offer{Tools: append([]domain.ToolName{"files_read"}, then.Tools...)}
	var tried domain.Profile
	tried.Defaults.Tools = then.Tools[:1]
	for _, tc := range []struct{ named, want []domain.ToolName }{{nil, tried.Defaults.Tools}, {then.Tools, tried.Defaults.Tools}, {then.Tools[1:], then.Tools[1:]}} {
		source, err := policy.Admit(domain.RunRequest{Driver: domain.DriverExternal, Tools: tc.named}, ownerCaller, domain.WorkItem{}, then, start)
		require.NoError(t, err)
		assert.Equal(t, tc.want, policy.TrialRequest(*source, domain.Profile{}, tried, now).Tools)
	}
}
