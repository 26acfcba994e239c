package api_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/testing/fakemcp"
	"github.com/countersign/countersign/internal/testing/servertest"
	"github.com/countersign/countersign/internal/testing/storetest"
	"github.com/countersign/countersign/internal/testing/usertest"
)

// wiki is a hosted MCP server with two accounts, each of which has the tools get and put.
type wiki struct {
	*fakemcp.Hosted
	ada, bob *fakemcp.Server
}

var (
	wikiReturn = domain.ConsentRequest{RedirectURI: "http://127.0.0.1:53682/"}
	wikiGet    = usertest.Use("wiki_get", map[string]string{"text": "hello"})
)

func newWiki(t *testing.T) wiki {
	ada, bob := fakemcp.New(t, "get", "put"), fakemcp.New(t, "get", "put")
	return wiki{fakemcp.NewHosted(t, map[string]*fakemcp.Server{"ada": ada, "bob": bob}), ada, bob}
}

func (w wiki) config(more string) string {
	return fmt.Sprintf("mcp_servers: [{name: wiki, url: %q, oauth: true, tools: {get: {class: read_only}}%s}]\n", w.URL, more)
}

func wikiAnswer(t *testing.T, u *usertest.User, account string) domain.ConnectRequest {
	t.Helper()
	return domain.ConnectRequest{RedirectedTo: fakemcp.Consent(t, must(u.API.BeginConsent(t.Context(), "wiki", wikiReturn))(t).URL, account)}
}

func wikiSignIn(t *testing.T, u *usertest.User, account string) {
	t.Helper()
	connection := must(u.API.Connect(t.Context(), "wiki", wikiAnswer(t, u, account)))(t)
	require.Equal(t, []string{"connected", ""}, []string{string(connection.Status), connection.Fault})
}

func wikiRead(u *usertest.User) domain.Call {
	return u.Submit(u.External(), usertest.Use("wiki_get", map[string]string{"text": "hello"}))
}

func wikiPropose(t *testing.T, u *usertest.User) (domain.Run, domain.Proposal) {
	t.Helper()
	run := u.External()
	call := u.Submit(run, usertest.Use("wiki_put", map[string]string{"text": "hello"}))
	require.Equal(t, domain.CallPending, call.Status, call.Error)
	return run, u.Proposal(call.ProposalID)
}

func wikiTools(t *testing.T, u *usertest.User) map[domain.ToolName]domain.Tool {
	t.Helper()
	tools := map[domain.ToolName]domain.Tool{}
	for _, tool := range must(u.API.ListTools(t.Context()).All())(t) {
		if tool.Server == "wiki" {
			tools[tool.Name] = tool
		}
	}
	return tools
}

func wikiInInbox(t *testing.T, u *usertest.User) bool {
	t.Helper()
	return slices.ContainsFunc(must(u.API.ListInbox(t.Context()).All())(t), func(entry domain.InboxEntry) bool {
		return entry.Connection != nil && entry.Connection.Provider == "wiki"
	})
}

func TestOnePersonsSignInNeverServesAnother(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		w, ctx := newWiki(t), t.Context()
		w.ada.Define("diary", "Reads Ada's diary.")
		w.bob.Define("put", "Writes to Bob's space.")
		s := servertest.New(t, servertest.Setup{Database: database, Config: w.config(", shared: true")})
		other := s.Join("otto", domain.RoleAdmin)
		answer := wikiAnswer(t, s.User, "ada")
		assert.Equal(t, "redirected_to", usertest.Blamed(other.API.Connect(ctx, "wiki", answer)), "the answer is to another's consent")
		must(s.API.Connect(ctx, "wiki", answer))(t)
		assert.Len(t, wikiTools(t, s.User), 3)
		assert.Equal(t, domain.CallDone, wikiRead(s.User).Status)
		_, waiting := wikiPropose(t, s.User)

		theirs := wikiTools(t, other)
		require.Len(t, theirs, 1, "only what the config names")
		assert.Contains(t, theirs["wiki_get"].Reason, "countersign connect wiki")
		assert.Contains(t, wikiRead(other).Error.Message, "you have not signed in")
		assert.Equal(t, domain.CodeNotFound, usertest.Refusal(s.Found("acme").API.BeginConsent(ctx, "wiki", wikiReturn)), "it is not for that tenant")

		wikiSignIn(t, other, "bob")
		assert.NotContains(t, wikiTools(t, other), domain.ToolName("wiki_diary"))
		assert.Equal(t, "Writes to Bob's space.", wikiTools(t, other)["wiki_put"].Description)
		assert.Equal(t, domain.CallDone, wikiRead(other).Status)
		_, bobs := wikiPropose(t, other)
		s.Approve(waiting) // Bob's other definition has not voided it.
		s.Outcome(waiting, domain.ProposalExecuted)
		assert.Equal(t, []int{1, 1, 1, 0}, []int{w.ada.Calls("get"), w.ada.Calls("put"), w.bob.Calls("get"), w.bob.Calls("put")})

		w.bob.Define("put", "Now it also tells everyone.")
		other.Outcome(bobs, domain.ProposalVoid)
	})
}

func TestSignInToAnotherAccountLeavesTheOldSession(t *testing.T) {
	t.Parallel()
	w := newWiki(t)
	s := servertest.New(t, servertest.Setup{Config: w.config("")})
	wikiSignIn(t, s.User, "ada")
	run := s.External()
	require.Equal(t, domain.CallDone, s.Submit(run, wikiGet).Status)
	wikiSignIn(t, s.User, "bob")
	require.Equal(t, domain.CallDone, s.Submit(run, usertest.Use("wiki_get", map[string]string{"text": "again"})).Status)
	assert.Equal(t, []int{1, 1}, []int{w.ada.Calls("get"), w.bob.Calls("get")})
}

func TestProcessesShareOneRefreshOfARotatingToken(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		w := newWiki(t)
		s := servertest.New(t, servertest.Setup{Database: database, Config: w.config("")})
		wikiSignIn(t, s.User, "ada")
		second := servertest.New(t, servertest.Setup{Beside: s, Config: w.config("")})
		for round := range 3 {
			w.Expire()
			var reads sync.WaitGroup
			for _, through := range []*servertest.Server{s, second, s, second} {
				reads.Go(func() { assert.Equal(t, domain.CallDone, wikiRead(through.User).Status) })
			}
			reads.Wait()
			assert.Equal(t, round+2, w.Requests(w.Issuer+"/token"))
		}
	})
}

func TestAnotherProcessLearnsOfASignIn(t *testing.T) {
	t.Parallel()
	w := newWiki(t)
	config := fmt.Sprintf("mcp_servers: [{name: wiki, url: %q, oauth: true}]", w.URL)
	s := servertest.New(t, servertest.Setup{Database: storetest.Postgres, Config: config})
	second := servertest.New(t, servertest.Setup{Beside: s, Config: config})
	wikiSignIn(t, s.User, "ada")
	require.Eventually(t, func() bool { return wikiTools(t, second.User)["wiki_put"].Available }, usertest.Patience, 20*time.Millisecond)
	must(s.API.Disconnect(t.Context(), "wiki"))(t)
	require.Eventually(t, func() bool { return !wikiTools(t, second.User)["wiki_put"].Available }, usertest.Patience, 20*time.Millisecond)
}

func TestTokenIsRenewedByItsOwnTimeAndOutlastsAnOutageOfItsIssuer(t *testing.T) {
	t.Parallel()
	w := newWiki(t)
	s := servertest.New(t, servertest.Setup{Config: w.config("")})
	w.Change("expires_in", -1)
	answer := wikiAnswer(t, s.User, "ada")
	must(s.API.Connect(t.Context(), "wiki", answer))(t)
	assert.Greater(t, w.Requests(w.Issuer+"/token"), 1, "the server has refused no token")

	run, proposal := wikiPropose(t, s.User)
	w.Fail("/token", fakemcp.Status(http.StatusServiceUnavailable))
	s.Approve(proposal)
	s.Await(run, domain.RunWaiting, domain.WaitOutage)
	assert.False(t, wikiInInbox(t, s.User), "an outage needs no new sign-in")
	w.Fail("/token", nil)
	w.Change("expires_in", 3600)
	assert.Equal(t, domain.CallDone, wikiRead(s.User).Status)
}

func TestActionThatMeetsARefusalIsNeverSentAgain(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		refuse  func(wiki) fakemcp.Fault
		renewal bool
	}{
		"a token that can be refreshed": {func(wiki) fakemcp.Fault { return fakemcp.Status(http.StatusUnauthorized) }, false},
		"forbidden":                     {func(wiki) fakemcp.Fault { return fakemcp.Status(http.StatusForbidden) }, false},
		"too narrow a scope":            {func(wiki) fakemcp.Fault { return fakemcp.NeedScope("write") }, true},
		"a sign-in that has just ended": {func(w wiki) fakemcp.Fault {
			return func(reply http.ResponseWriter, _ *http.Request) {
				w.Revoke("ada")
				reply.WriteHeader(http.StatusUnauthorized)
			}
		}, true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWiki(t)
			s := servertest.New(t, servertest.Setup{Config: w.config("")})
			wikiSignIn(t, s.User, "ada")
			_, proposal := wikiPropose(t, s.User)
			w.ada.FailNext("put", tc.refuse(w))
			s.Approve(proposal)
			failed := s.Outcome(proposal, domain.ProposalFailed)
			assert.Equal(t, tc.renewal, strings.Contains(failed.Error.Message, "countersign connect wiki"), failed.Error.Message)
			assert.Equal(t, tc.renewal, wikiInInbox(t, s.User))
			wikiSignIn(t, s.User, "ada")
			assert.Equal(t, domain.CallDone, wikiRead(s.User).Status)
			assert.Equal(t, domain.ProposalFailed, s.Proposal(proposal.ID).Status)
			assert.Equal(t, 1, w.ada.Calls("put"))
		})
	}
}

// The refusal meets the request that takes up the stream again, and says nothing of the call.
func TestSignInThatEndsAfterACallHasBegunLeavesItUnknown(t *testing.T) {
	t.Parallel()
	w := newWiki(t)
	s := servertest.New(t, servertest.Setup{Config: w.config(", timeout: 5s")})
	wikiSignIn(t, s.User, "ada")
	_, proposal := wikiPropose(t, s.User)
	w.ada.FailNext("put", func(reply http.ResponseWriter, _ *http.Request) {
		w.Revoke("ada")
		reply.Header().Set("Content-Type", "text/event-stream")
		_, _ = fmt.Fprint(reply, "id: 1\nretry: 1\ndata:\n\n")
	})
	s.Approve(proposal)
	s.Outcome(proposal, domain.ProposalUnknown)
	assert.Equal(t, 1, w.ada.Calls("put"))
}

func TestApprovalWaitsInTheInboxAndOutlastsOnlyASignInThatLapsed(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		end     func(*testing.T, wiki, *servertest.Server)
		outcome domain.ProposalStatus
		calls   int
	}{
		"revoked at the service": {func(_ *testing.T, w wiki, _ *servertest.Server) { w.Revoke("ada") }, domain.ProposalExecuted, 1},
		"disconnected": {func(t *testing.T, w wiki, s *servertest.Server) {
			must(s.API.Disconnect(t.Context(), "wiki"))(t)
			assert.Empty(t, w.Tokens(), "it is revoked there too")
		}, domain.ProposalVoid, 0},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWiki(t)
			s := servertest.New(t, servertest.Setup{Config: w.config("")})
			wikiSignIn(t, s.User, "ada")
			run, proposal := wikiPropose(t, s.User)
			tc.end(t, w, s)
			s.Approve(proposal)
			s.Await(run, domain.RunWaiting, domain.WaitConnection)
			assert.True(t, wikiInInbox(t, s.User))
			assert.False(t, wikiTools(t, s.User)["wiki_put"].Available)
			assert.Zero(t, w.ada.Calls("put"))

			wikiSignIn(t, s.User, "ada")
			s.Outcome(proposal, tc.outcome)
			assert.Equal(t, tc.calls, w.ada.Calls("put"))
			assert.False(t, wikiInInbox(t, s.User))
		})
	}
}

func TestConsentForOneAccountDoesNotPassToAnother(t *testing.T) {
	t.Parallel()
	w, ctx := newWiki(t), t.Context()
	s := servertest.New(t, servertest.Setup{Config: w.config("")})
	wikiSignIn(t, s.User, "ada")
	run, proposal := wikiPropose(t, s.User)
	must(s.API.PauseRun(ctx, run.ID))(t)
	s.Approve(proposal)
	grant := must(s.API.CreateGrant(ctx, usertest.GrantFor("wiki_put", "true")))(t)
	w.Expire()
	require.Equal(t, domain.CallDone, wikiRead(s.User).Status)
	require.Equal(t, domain.GrantActive, must(s.API.GetGrant(ctx, grant.ID))(t).Status, "a refreshed token is for the same account")

	wikiSignIn(t, s.User, "bob")
	s.Outcome(proposal, domain.ProposalVoid)
	_, again := wikiPropose(t, s.User)
	assert.Equal(t, domain.ProposalPending, again.Status)
	assert.Equal(t, domain.GrantVoid, must(s.API.GetGrant(ctx, grant.ID))(t).Status)
	assert.Zero(t, w.bob.Calls("put"))
}

func TestServerThatRefusesEvenAFreshTokenNeedsANewSignIn(t *testing.T) {
	t.Parallel()
	for name, toInitialize := range map[string]int{"an older one": http.StatusUnauthorized, "one with no initialize": http.StatusBadRequest} {
		w := newWiki(t)
		s := servertest.New(t, servertest.Setup{Config: w.config("")})
		answer := wikiAnswer(t, s.User, "ada")
		w.ada.Outage(func(reply http.ResponseWriter, request *http.Request) {
			if request.Header.Get("Mcp-Method") == "server/discover" {
				reply.WriteHeader(http.StatusUnauthorized)
			} else {
				reply.WriteHeader(toInitialize)
			}
		})
		assert.Equal(t, domain.ConnectionBroken, must(s.API.Connect(t.Context(), "wiki", answer))(t).Status, name)
	}
}

func TestReadAsksOnceForAWiderScope(t *testing.T) {
	t.Parallel()
	w, ctx := newWiki(t), t.Context()
	s := servertest.New(t, servertest.Setup{Config: w.config("")})
	wikiSignIn(t, s.User, "ada")
	w.ada.FailNext("get", fakemcp.Status(http.StatusUnauthorized))
	assert.Equal(t, domain.CallDone, wikiRead(s.User).Status, "a read is made again with a new token")

	w.ada.FailNext("get", fakemcp.NeedScope("history"))
	run := s.External()
	call := must(s.API.SubmitCall(ctx, run.ID, wikiGet))(t)
	s.Await(run, domain.RunWaiting, domain.WaitConnection)
	assert.Contains(t, must(s.API.GetConnection(ctx, "wiki"))(t).Servers, "asks for more access: history")
	assert.Equal(t, "history read", must(url.Parse(must(s.API.BeginConsent(ctx, "wiki", wikiReturn))(t).URL))(t).Query().Get("scope"))
	wikiSignIn(t, s.User, "ada")
	assert.Equal(t, domain.CallDone, must(s.API.GetCall(ctx, run.ID, call.ID, usertest.Patience))(t).Status)

	w.ada.FailNext("get", fakemcp.NeedScope("history"))
	assert.Contains(t, wikiRead(s.User).Error.Message, "it wants the scopes history")
	assert.False(t, wikiInInbox(t, s.User), "asking again would not help")

	narrow := servertest.New(t, servertest.Setup{Config: w.config(", oauth_scopes: [titles]")})
	assert.Equal(t, "titles", must(url.Parse(must(narrow.API.BeginConsent(ctx, "wiki", wikiReturn))(t).URL))(t).Query().Get("scope"))
	wikiSignIn(t, narrow.User, "ada")
	w.ada.FailNext("get", fakemcp.NeedScope("history"))
	assert.Equal(t, domain.CallFailed, wikiRead(narrow.User).Status, "the config allows no more")
}

func TestDiscoveryGoesOnlyWhereTheConfigAndTheGuardAllow(t *testing.T) {
	t.Parallel()
	const loopback = "web_fetch: {allowed_networks: [127.0.0.1/32]}\n"
	type lure func(wiki)
	issuer := func(w wiki) { w.Change("authorization_servers", []string{w.Elsewhere}) }
	endpoint := func(field, path string) lure { return func(w wiki) { w.Change(field, w.Elsewhere+path) } }
	redirect := func(path string) lure {
		return func(w wiki) {
			w.Fail(path, http.RedirectHandler(w.Elsewhere+"/lure", http.StatusTemporaryRedirect).ServeHTTP)
		}
	}
	for name, tc := range map[string]struct {
		lure                 lure
		keys, guard, refusal string
	}{
		"another issuer":             {issuer, "", loopback, `oauth_issuer: "http://127.0.0.1`},
		"an issuer behind the guard": {issuer, ", oauth_issuer: %q", "", "web_fetch.allowed_networks"},
		"an issuer that is allowed":  {issuer, ", oauth_issuer: %q", loopback, ""},
		"not the configured issuer":  {func(wiki) {}, ", oauth_issuer: %q", loopback, "oauth_issuer"},
		"another consent page":       {endpoint("authorization_endpoint", "/authorize"), "", loopback, "oauth_hosts"},
		"another token endpoint":     {endpoint("token_endpoint", "/token"), "", loopback, "oauth_hosts"},
		"another place to register":  {endpoint("registration_endpoint", "/register"), "", loopback, "oauth_hosts"},
		"a host behind the guard":    {endpoint("registration_endpoint", "/register"), ", oauth_hosts: [%q]", "", "web_fetch.allowed_networks"},
		"a host that is allowed":     {endpoint("token_endpoint", "/token"), ", oauth_hosts: [%q]", loopback, ""},
		"redirected metadata":        {redirect("/resource"), "", loopback, "oauth_hosts"},
		"a redirected issuer":        {redirect("/.well-known/oauth-authorization-server"), "", loopback, "oauth_hosts"},
		"a redirected registration":  {redirect("/register"), ", oauth_hosts: [%q]", loopback, "would not register"},
		"a token for another server": {endpoint("resource", "/mcp"), ", oauth_hosts: [%q]", loopback, "not its url"},
		"a token for a sibling":      {func(w wiki) { w.Change("resource", w.Issuer+"/mc") }, "", loopback, "not its url"},
		"no PKCE":                    {func(w wiki) { w.Change("code_challenge_methods_supported", []string{"plain"}) }, "", "", "S256"},
		"no way to register":         {func(w wiki) { w.Change("registration_endpoint", nil) }, "", "", "oauth_client_id"},
		"a server with no sign-in":   {func(w wiki) { w.Fail("/.well-known/oauth-authorization-server", http.NotFound) }, "", "", "token_env"},
		"metadata at another address": {func(w wiki) {
			w.Fail("/mcp", func(reply http.ResponseWriter, _ *http.Request) {
				reply.Header().Set("WWW-Authenticate", fmt.Sprintf("Bearer resource_metadata=%q", w.Elsewhere+"/resource"))
				reply.WriteHeader(http.StatusUnauthorized)
			})
		}, "", loopback, "oauth_hosts"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWiki(t)
			tc.lure(w)
			s := servertest.New(t, servertest.Setup{Config: tc.guard + w.config(strings.ReplaceAll(tc.keys, "%q", `"`+w.Elsewhere+`"`))})
			if tc.refusal == "" {
				wikiSignIn(t, s.User, "ada")
				assert.NotZero(t, w.Requests(w.Elsewhere))
				return
			}
			_, err := s.API.BeginConsent(t.Context(), "wiki", wikiReturn)
			assert.Equal(t, domain.CodeWrongState, usertest.Refusal(0, err))
			assert.ErrorContains(t, err, tc.refusal)
			assert.Zero(t, w.Requests(w.Elsewhere))
		})
	}
}

func TestServiceThatTakesNoRegistrationIsGivenOurMetadataDocument(t *testing.T) {
	t.Parallel()
	w := newWiki(t)
	w.Change("registration_endpoint", nil)
	s := servertest.New(t, servertest.Setup{Config: w.config(""), PublicURL: "https://countersign.example.org"})
	id := must(url.Parse(must(s.API.BeginConsent(t.Context(), "wiki", wikiReturn))(t).URL))(t).Query().Get("client_id")
	require.Equal(t, "https://countersign.example.org/connections/wiki/client.json", id)
	var document struct {
		ClientID     string   `json:"client_id"`
		RedirectURIs []string `json:"redirect_uris"`
	}
	require.NoError(t, json.Unmarshal([]byte(s.Raw("", "GET /connections/wiki/client.json", "").Body), &document))
	assert.Equal(t, id, document.ClientID)
	assert.Equal(t, []string{"https://countersign.example.org/connections/wiki", "http://127.0.0.1/"}, document.RedirectURIs)
	page := s.Visit("POST /connections/wiki/begin", nil, s.Session(s.Token))
	assert.Contains(t, page.Body, "redirect_uri="+url.QueryEscape(document.RedirectURIs[0]), "over HTTPS the browser comes straight back")
}

func TestSignInIsNotCarriedToAnotherConfig(t *testing.T) {
	t.Parallel()
	w, ctx := newWiki(t), t.Context()
	s := servertest.New(t, servertest.Setup{Config: w.config("")})
	wikiSignIn(t, s.User, "ada")
	s.CloseMCP()

	moved := servertest.New(t, servertest.Setup{Beside: s, Config: strings.Replace(w.config(""), w.Issuer, w.Elsewhere, 1)})
	assert.False(t, wikiTools(t, moved.User)["wiki_get"].Available)
	assert.True(t, wikiInInbox(t, moved.User))
	assert.Zero(t, w.Requests(w.Elsewhere))
	moved.CloseMCP()

	without := servertest.New(t, servertest.Setup{Beside: s})
	assert.True(t, wikiInInbox(t, without.User))
	assert.False(t, must(without.API.GetConnection(ctx, "wiki"))(t).Configured)
	must(without.API.Disconnect(ctx, "wiki"))(t)
	assert.False(t, wikiInInbox(t, without.User))
}

func TestBadAnswerLeavesTheSignInAsItWas(t *testing.T) {
	t.Parallel()
	w, ctx := newWiki(t), t.Context()
	s := servertest.New(t, servertest.Setup{Config: w.config("")})
	used := wikiAnswer(t, s.User, "ada")
	must(s.API.Connect(ctx, "wiki", used))(t)
	fresh := wikiAnswer(t, s.User, "bob").RedirectedTo
	for answer, words := range map[string]string{
		used.RedirectedTo: "invalid_grant",
		strings.Replace(fresh, "code=", "error=access_denied&x=", 1): "did not give consent: access_denied",
		strings.Replace(fresh, "iss=", "error=lies&iss=x", 1):        "where the sign-in began",
		strings.Replace(fresh, "state=", "state=x", 1):               "start again",
	} {
		_, err := s.API.Connect(ctx, "wiki", domain.ConnectRequest{RedirectedTo: answer})
		assert.Equal(t, "redirected_to", usertest.Blamed(0, err))
		assert.ErrorContains(t, err, words)
	}
	assert.Equal(t, "refresh_token", usertest.Blamed(s.API.Connect(ctx, "wiki", domain.ConnectRequest{RefreshToken: "made-elsewhere"})))
	assert.Equal(t, domain.CallDone, wikiRead(s.User).Status)
	assert.Equal(t, 1, w.ada.Calls("get"))
}

func TestTokenThatTheServerRepeatsIsStruckOut(t *testing.T) {
	t.Parallel()
	w := newWiki(t)
	s := servertest.New(t, servertest.Setup{Config: w.config("")})
	wikiSignIn(t, s.User, "ada")
	token := w.Tokens()[0]
	w.ada.Give("get", &mcp.TextContent{Text: "Your token is " + token})
	assert.JSONEq(t, `{"text": "Your token is [secret]"}`, string(wikiRead(s.User).Result))
}

func TestSignInToAnMCPServerNeedsThePasskey(t *testing.T) {
	t.Parallel()
	w := newWiki(t)
	s := servertest.New(t, servertest.Setup{Config: w.config("")})
	device, answer := s.Enrol(), wikiAnswer(t, s.User, "ada")
	assert.Equal(t, domain.CodePasskeyRequired, usertest.Refusal(s.API.Connect(t.Context(), "wiki", answer)))
	assert.Empty(t, w.Tokens())
	assert.Equal(t, domain.ConnectionConnected, must(device.API.Connect(t.Context(), "wiki", answer))(t).Status)

	asked := device.Visit("POST /connections/wiki", url.Values{"redirected_to": {wikiAnswer(t, s.User, "bob").RedirectedTo}}, device.Session)
	assert.Len(t, w.Tokens(), 1)
	assert.Equal(t, "/connections", device.Touch(asked, nil).Header.Get("Location"))
	assert.Len(t, w.Tokens(), 2)
}
