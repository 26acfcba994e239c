package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/testing/fakemodel"
)

func TestRunAgainTakesTheChosenProfileAndNoWithdrawnVersion(t *testing.T) {
	t.Parallel()
	s, ctx := newSite(t, setup{script: fakemodel.Turns(says("Done."), says("Done."))}), t.Context()
	careful := domain.ProfileRequest{Name: "careful", Defaults: domain.Defaults{Conditions: domain.Conditions{ApprovalPolicy: domain.ApprovalStrict, Classification: domain.Public}}}
	must(s.api.SaveProfile(ctx, careful))(t)
	first := s.await(s.agent(), domain.RunCompleted, "")
	newest := func() domain.Run {
		return s.await(must(s.api.ListRuns(ctx, domain.RunFilter{}).All())(t)[0], domain.RunCompleted, "")
	}

	b := s.signedIn()
	b.open("/start?work_item=" + string(first.WorkItemID))
	b.read(`document.querySelector("[name=profile]").value = "careful@1"`)
	b.click("Start")
	b.id("run_")
	chosen := newest().Contract
	assert.Equal(t, []any{"careful", domain.ApprovalStrict, domain.Public}, []any{chosen.Profile.Name, chosen.ApprovalPolicy, chosen.Classification})

	must(s.api.SaveProfile(ctx, domain.ProfileRequest{Name: "careful"}))(t)
	assert.Equal(t, domain.ApprovalStrict, must(s.api.GetRerun(ctx, first.WorkItemID))(t).ApprovalPolicy, "a newer version loosens no rerun")
	s.cli("run", "Count the mail", "--profile", "careful").ends(0)
	withdrawn := newest()
	assert.Equal(t, domain.ApprovalStandard, withdrawn.Contract.ApprovalPolicy)
	s.cli("profile", "rollback", "careful").ends(0)
	again := must(s.api.GetRerun(ctx, withdrawn.WorkItemID))(t)
	assert.Equal(t, []any{1, domain.ApprovalStrict}, []any{again.ProfileVersion, again.ApprovalPolicy})
	followed := must(s.api.FollowUpRun(ctx, withdrawn.ID, domain.FollowUpRequest{Message: "Go on."}))(t).Contract
	assert.Equal(t, []any{1, domain.ApprovalStrict}, []any{followed.Profile.Version, followed.ApprovalPolicy})
}
