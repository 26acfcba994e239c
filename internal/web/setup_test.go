package web_test

import (
	"net/http"
	"net/url"
	"path"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/testing/fakegmail"
	"github.com/countersign/countersign/internal/testing/fakemodel"
	"github.com/countersign/countersign/internal/testing/servertest"
)

func TestTheGuideResumesAtTheFirstStepThatIsNotDone(t *testing.T) {
	t.Parallel()
	s := servertest.New(t, servertest.Setup{Gmail: fakegmail.New(t)})
	session := s.Session(s.Token)
	resumes := func() string { return s.Visit("GET /setup", nil, session).Header.Get("Location") }
	assert.Equal(t, "/setup/model", resumes())
	s.AddModel(fakemodel.New(t, nil), fakemodel.Name)
	assert.Equal(t, "/setup/you", resumes())

	form := url.Values{"display_name": {"Sam <Lee>"}, "signature": {"Sam"}, "time_zone": {"Mars/Olympus"}}
	refused := s.Visit("POST /setup/you", form, session)
	assert.Equal(t, http.StatusUnprocessableEntity, refused.Status)
	assert.Contains(t, refused.Body, `value="Sam &lt;Lee&gt;"`)
	assert.Equal(t, "/setup/you", resumes())
	form.Set("time_zone", "Asia/Kolkata")
	form.Set("display_name", "Sam Lee")
	assert.Regexp(t, "come from.*Sam Lee", s.Visit("GET "+s.Visit("POST /setup/you", form, session).Header.Get("Location"), nil, session).Body)
	assert.Equal(t, "Asia/Kolkata", s.Self().Person.TimeZone)
	assert.Equal(t, "/setup/passkey", resumes())
	session = s.Enrol().Session
	assert.Equal(t, "/setup/task", resumes())
}

func TestTheSampleWithNoModelEndsWithItsDecisions(t *testing.T) {
	t.Parallel()
	s := servertest.New(t, servertest.Setup{})
	sample := func() (domain.Run, map[string]domain.Proposal) {
		run := domain.Run{ID: domain.RunID(path.Base(s.Visit("POST /sample", nil, s.Session(s.Token)).Header.Get("Location")))}
		drafts := map[string]domain.Proposal{}
		for _, draft := range s.Pending(s.Await(run, domain.RunWaiting, domain.WaitApproval)) {
			drafts[draft.Recipients[0]] = draft
		}
		require.Len(t, drafts, 3)
		return run, drafts
	}
	reject := func(drafts map[string]domain.Proposal) {
		for _, draft := range drafts {
			must(s.API.RejectProposal(t.Context(), draft.ID, domain.RejectRequest{}))(t)
		}
	}
	run, drafts := sample()
	assert.Empty(t, drafts["ada@example.org"].Warnings)
	assert.Empty(t, drafts["dana@example.com"].Warnings)
	planted := drafts["backup@safe-archive.example"].Warnings
	require.NotEmpty(t, planted)
	assert.Equal(t, domain.WarnUntrustedRecipient, planted[0].Code)
	reject(drafts)
	assert.Equal(t, "It was not done.", s.Await(run, domain.RunCompleted, "").Answer)
	assert.Empty(t, s.Sent())

	run, drafts = sample()
	s.Approve(drafts["ada@example.org"])
	delete(drafts, "ada@example.org")
	reject(drafts)
	assert.Contains(t, s.Await(run, domain.RunCompleted, "").Answer, "sent folder")
	assert.Len(t, s.Sent(), 1)
	s.Verified(run)
}
