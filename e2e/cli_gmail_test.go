package e2e

import (
	"net/http"
	"net/url"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/testing/fakegmail"
)

// browse opens one address, and returns the status and where it redirects to.
func browse(t testing.TB, address string) (status int, location string) {
	response, err := http.DefaultTransport.RoundTrip(must(http.NewRequestWithContext(t.Context(), http.MethodGet, address, nil))(t))
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	return response.StatusCode, response.Header.Get("Location")
}

func TestCLIConnectsGmail(t *testing.T) {
	t.Parallel()
	s := newSite(t, setup{gmail: true, unconnected: true})
	status := func() domain.ConnectionStatus { return must(s.api.GetGmail(t.Context()))(t).Status }

	cli := s.cli("connect", "gmail")
	require.NoError(t, cli.stdin.Close(), "the browser needs no input")
	_, redirect := browse(t, cli.expect(`\n(http\S+)\n`))
	for _, stray := range []string{"/favicon.ico", "/", "/?code=x&state=another"} {
		code, _ := browse(t, "http://"+must(url.Parse(redirect))(t).Host+stray)
		require.Equal(t, http.StatusNotFound, code)
	}
	code, _ := browse(t, redirect)
	require.Equal(t, http.StatusOK, code)
	require.Contains(t, cli.ends(0), "7 days")
	require.Equal(t, domain.ConnectionConnected, status())

	s.cli("disconnect", "gmail").ends(0)
	require.Equal(t, domain.ConnectionEnded, status())

	cli = s.cli("connect", "gmail")
	_, redirect = browse(t, cli.expect(`\n(http\S+)\n`))
	require.Regexp(t, `(?s)not Google's answer.*Gmail is connected as`, cli.enter("half an address", redirect).ends(0))
	require.Equal(t, domain.ConnectionConnected, status())
}

func TestCLIInboxHoldsGmailsTroubles(t *testing.T) {
	t.Parallel()
	s := newSite(t, setup{gmail: true})
	s.gmail.ScriptSends(fakegmail.Drop())
	run := s.external()
	proposal := s.propose(run, note("Lunch"))
	s.cli("approve", string(proposal.ID), "--digest", string(proposal.Digest)).ends(0)
	s.outcome(proposal, domain.ProposalUnknown)
	require.Contains(t, s.cli("inbox").ends(0), "countersign settle "+string(proposal.ID))
	s.cli("settle", string(proposal.ID), "failed").ends(0)
	require.Equal(t, domain.ProposalFailed, s.proposal(proposal.ID).Status)

	waiting := s.propose(run, note("Dinner"))
	s.cli("disconnect", "gmail").ends(0)
	s.approve(waiting)
	s.await(run, domain.RunWaiting, domain.WaitConnection)
	require.Contains(t, s.cli("inbox").ends(0), "countersign connect gmail")
	require.Empty(t, s.sent())
}
