package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
)

// website is a loopback server with one page.
type website struct {
	url    string
	visits atomic.Int32
}

func newWebsite(t *testing.T) *website {
	t.Helper()
	site := new(website)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		site.visits.Add(1)
		if r.URL.Path != "/prices" {
			http.NotFound(w, r)
			return
		}
		_, _ = io.WriteString(w, "<html><title>Prices</title><p>Tea costs 3.</p>")
	}))
	t.Cleanup(server.Close)
	site.url = server.URL
	return site
}

func (w *website) result() string {
	return fmt.Sprintf(`{"url": "%s/prices", "title": "Prices", "text": "Tea costs 3."}`, w.url)
}

func TestWebFetchNeedsAListingAnApprovalOrAGrant(t *testing.T) {
	t.Parallel()
	listed, granted, other := newWebsite(t), newWebsite(t), newWebsite(t)
	hosts := fmt.Sprintf("web_fetch:\n  allowed_hosts: [%q]\n", listed.url)
	s := newSite(t, setup{config: hosts + "  allowed_networks: [127.0.0.1]\n"})
	run := s.external()
	fetch := func(address string) domain.Call {
		return s.submit(run, use(domain.ToolWebFetch, fields{"url": address}))
	}

	read := fetch(listed.url + "/prices")
	assert.JSONEq(t, listed.result(), string(read.Result))
	assert.Empty(t, read.ProposalID)
	assert.ErrorContains(t, fetch(listed.url+"/absent").Error, "HTTP 404")

	asked := fetch(other.url + "/prices")
	require.Equal(t, domain.CallPending, asked.Status, asked.Error)
	proposal := s.proposal(asked.ProposalID)
	assert.Contains(t, proposal.Effect, "from 127.0.0.1. The whole address is sent")
	assert.Zero(t, other.visits.Load())
	s.approve(proposal)
	s.outcome(proposal, domain.ProposalExecuted)
	assert.JSONEq(t, other.result(), string(must(s.api.GetCall(t.Context(), run.ID, asked.ID, 0))(t).Result))

	must(s.api.CreateGrant(t.Context(), domain.GrantRequest{ExpiresIn: domain.Duration(domain.Day), GrantTerms: domain.GrantTerms{
		Tool: domain.ToolWebFetch, Scope: "standing", Condition: fmt.Sprintf("arguments.url.startsWith(%q)", granted.url+"/")}}))(t)
	held := s.proposal(fetch(granted.url + "/prices").ProposalID)
	assert.Equal(t, domain.ProposalPending, held.Status, "the run has read what other hosts answered")
	require.NotNil(t, held.Error)
	assert.Equal(t, domain.CodeUncovered, held.Error.Code)
	assert.NotEmpty(t, held.Provenance.Unshared)
	run = s.external()
	for range 2 {
		covered := s.outcome(s.proposal(fetch(granted.url+"/prices").ProposalID), domain.ProposalExecuted)
		assert.JSONEq(t, granted.result(), string(covered.Receipt.Result))
	}
	s.outcome(s.proposal(fetch(granted.url+"/absent").ProposalID), domain.ProposalFailed)
	assert.Equal(t, domain.ProposalPending, s.proposal(fetch(other.url+"/prices").ProposalID).Status)

	s.config = hosts
	s.crash()
	for _, site := range []*website{listed, other} {
		refused := fetch(site.url + "/prices?again")
		assert.Equal(t, domain.CallFailed, refused.Status)
		assert.ErrorContains(t, refused.Error, "web_fetch.allowed_networks")
	}
	assert.Equal(t, []int32{2, 3, 1}, []int32{listed.visits.Load(), granted.visits.Load(), other.visits.Load()})
}
