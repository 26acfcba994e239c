package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/evidence"
	"github.com/countersign/countersign/internal/testing/storetest"
)

// page is a reply to a visitor who follows no redirects and runs no script.
type page struct {
	status  int
	header  http.Header
	cookies []*http.Cookie
	body    string
}

// visit makes a request with these headers, of which Host is one.
func (s *site) visit(route string, form url.Values, header fields) page {
	s.t.Helper()
	method, path, _ := strings.Cut(route, " ")
	request := must(http.NewRequestWithContext(s.t.Context(), method, s.url+path, strings.NewReader(form.Encode())))(s.t)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for name, value := range header {
		request.Header.Set(name, value)
	}
	request.Host = header["Host"]
	response, err := http.DefaultTransport.RoundTrip(request)
	require.NoError(s.t, err)
	defer func() { _ = response.Body.Close() }()
	return page{response.StatusCode, response.Header, response.Cookies(), string(must(io.ReadAll(response.Body))(s.t))}
}

func (s *site) signIn(secret string) page {
	return s.visit("POST /login", url.Values{"token": {secret}}, nil)
}

// session returns the header that a signed-in browser sends.
func (s *site) session(secret string) fields {
	s.t.Helper()
	cookies := s.signIn(secret).cookies
	require.Len(s.t, cookies, 1)
	return fields{"Cookie": cookies[0].Name + "=" + cookies[0].Value}
}

func TestSignIn(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		s, ctx := newSite(t, setup{database: database}), t.Context()
		assert.Equal(t, "/login?next=%2Fruns%3Fstatus%3Dpaused", s.visit("GET /runs?status=paused", nil, nil).header.Get("Location"))
		for next, want := range map[string]string{"/runs?status=paused": "/runs?status=paused", "//example.net": "/", `/\example.net`: "/", "/\t/example.net": "/", "https://example.net": "/"} {
			assert.Equal(t, want, s.visit("POST /login", url.Values{"token": {s.token}, "next": {next}}, nil).header.Get("Location"))
		}
		cookie := s.signIn(s.token).cookies[0]
		assert.Equal(t, "true 2 2592000 false", fmt.Sprint(cookie.HttpOnly, cookie.SameSite, cookie.MaxAge, cookie.Secure))
		agent := must(s.api.CreateToken(ctx, domain.TokenRequest{Name: "bot"}))(t)
		assert.Equal(t, http.StatusForbidden, s.signIn(agent.Secret).status)
		assert.Equal(t, http.StatusUnauthorized, s.signIn("guess").status)

		// Each kind of secret opens only its own door.
		link := s.cli("login").expect(`token=(\S+)\n`)
		assert.Equal(t, http.StatusUnauthorized, s.signIn(cookie.Value).status)
		for _, secret := range []string{cookie.Value, link} {
			assert.Equal(t, http.StatusUnauthorized, s.raw(secret, "GET /v1/runs", "").status)
		}
		for _, secret := range []string{s.token, link} {
			assert.Equal(t, http.StatusSeeOther, s.visit("GET /", nil, fields{"Cookie": cookie.Name + "=" + secret}).status)
		}

		for _, method := range []string{"HEAD", "GET"} {
			preview := s.visit(method+" /login?token="+link, nil, nil)
			assert.Equal(t, http.StatusOK, preview.status)
			assert.Empty(t, preview.cookies)
		}
		laptop := s.session(link)
		assert.Equal(t, http.StatusUnauthorized, s.signIn(link).status)
		assert.Equal(t, "/", s.visit("GET /login?token="+link, nil, laptop).header.Get("Location"), "a used link, in the browser that used it")
		assert.Contains(t, s.visit("GET /settings", nil, laptop).body, filepath.Join(s.dir, "mailbox", "inbox"))
		for _, nearMiss := range []string{"POST /", "POST /mcp/"} {
			assert.Contains(t, s.visit(nearMiss, nil, fields{"Content-Type": "application/json"}).body, "MCP is at /mcp")
		}
		phone := s.session(regexp.MustCompile(`token=(\w+)`).FindStringSubmatch(s.visit("POST /settings/phone", nil, laptop).body)[1])
		s.crash()
		s.visit("POST /logout", nil, laptop)
		assert.Equal(t, http.StatusSeeOther, s.visit("GET /", nil, laptop).status)
		assert.Equal(t, http.StatusOK, s.visit("GET /", nil, phone).status)
		s.withToken(domain.TokenPersonal)
		must(s.api.RevokeToken(ctx, must(s.api.GetServer(ctx))(t).Token.ID))(t)
		assert.Equal(t, http.StatusSeeOther, s.visit("GET /", nil, phone).status)
	})
}

func TestOnlyOurOwnFormsDecide(t *testing.T) {
	t.Parallel()
	const public = "countersign.example.org"
	s := newSite(t, setup{args: []string{"--public-url", "https://" + public}})
	assert.Contains(t, s.cli("login").ends(0), "https://"+public+"/login")
	assert.True(t, s.signIn(s.token).cookies[0].Secure)
	run, cookie := s.external(), s.session(s.token)["Cookie"]
	proposal := s.propose(run, note("Guarded"))
	path, digest := "/proposals/"+string(proposal.ID), url.Values{"digest": {string(proposal.Digest)}}

	shown := s.visit("GET "+path, nil, fields{"Cookie": cookie, "Host": public})
	assert.Equal(t, http.StatusOK, shown.status)
	assert.Regexp(t, `^default-src 'none'; script-src 'self'; .*frame-ancestors 'none'`, shown.header.Get("Content-Security-Policy"))
	for _, header := range []fields{
		{"Origin": "https://example.net"}, {"Origin": "null"}, {"Origin": "http://127.0.0.1:1"},
		{"Sec-Fetch-Site": "cross-site"}, {"Sec-Fetch-Site": "same-site"}, {"Host": "example.net", "Origin": "http://example.net"},
	} {
		header["Cookie"] = cookie
		assert.Equal(t, http.StatusForbidden, s.visit("POST "+path+"/approve", digest, header).status, header)
	}
	assert.Equal(t, http.StatusForbidden, s.visit("GET /login", nil, fields{"Host": "example.net"}).status)
	assert.Equal(t, http.StatusSeeOther, s.visit("POST "+path+"/approve", digest, nil).status)
	for _, route := range []string{"GET " + path + "/approve", "HEAD " + path + "/approve", "GET " + path + "/reject", "GET /runs/" + string(run.ID) + "/cancel"} {
		assert.Equal(t, http.StatusNotFound, s.visit(route+"?"+digest.Encode(), nil, fields{"Cookie": cookie}).status, route)
	}
	assert.Equal(t, http.StatusUnauthorized, s.visit("POST /v1"+path+"/approve", digest, fields{"Cookie": cookie}).status)
	assert.Equal(t, domain.ProposalPending, s.proposal(proposal.ID).Status)

	s.visit("POST "+path+"/approve", digest, fields{"Cookie": cookie, "Origin": "https://" + public})
	s.outcome(proposal, domain.ProposalExecuted)
	runPage := "GET /runs/" + string(run.ID)
	assert.Contains(t, s.visit(runPage, nil, fields{"Cookie": cookie}).body, "Open in Temporal")
	assert.Contains(t, s.visit(runPage, nil, fields{"Cookie": cookie, "Host": public}).body, `href="/temporal/`)
	must(evidence.Verify([]byte(s.visit(runPage+"/evidence", nil, fields{"Cookie": cookie}).body), ""))(t)
}

func TestFormsWorkWithoutScript(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		s := newSite(t, setup{database: database, script: invoiceScript})
		session := s.session(s.token)
		form := url.Values{"key": {"one"}, "instructions": {"Über 100% of\r\nthe mail"}, "steps": {"lots"}, "tokens": {"1 000"}}
		refused := s.visit("POST /start", form, session)
		assert.Equal(t, http.StatusUnprocessableEntity, refused.status)
		assert.Contains(t, refused.body, "Über 100% of\nthe mail</textarea>")

		form.Set("steps", "1")
		started := s.visit("POST /start", form, session).header.Get("Location")
		assert.Equal(t, started, s.visit("POST /start", form, session).header.Get("Location"))
		runs := must(s.api.ListRuns(t.Context(), domain.RunFilter{}).All())(t)
		require.Len(t, runs, 1)
		assert.Equal(t, domain.Budget{Steps: 1, Tokens: 1000}, runs[0].Budget)
		assert.Empty(t, runs[0].Tools)
		s.await(runs[0], domain.RunPaused, domain.PauseBudget)
		assert.Contains(t, s.visit("GET "+started, nil, session).body, "Resume with this budget")

		s.external()
		for query, want := range map[string]int{"": 2, "search=%C3%BCBER+Mail": 1, "search=100%25": 1, "search=%25": 1, "search=1_0": 0, "status=paused": 1,
			"driver=external": 1, "driver=external&status=paused": 0, "search=%27+OR+1=1": 0} {
			assert.Equal(t, want, strings.Count(s.visit("GET /runs?"+query, nil, session).body, "data-row"), query)
		}
		for _, path := range []string{"/runs?search=%00", "/runs?cursor=x", "/runs/%00", "/proposals/absent", "/start?work_item=absent"} {
			assert.Contains(t, []int{http.StatusNotFound, http.StatusUnprocessableEntity}, s.visit("GET "+path, nil, session).status, path)
		}
	})
}

// longRun makes a run of this many steps, each with a result of 4 KB.
func (s *site) longRun(steps int) domain.Run {
	item := s.workItem(domain.DocumentUpload{Name: "a.txt", Text: new(strings.Repeat("word ", 800))})
	run := s.begin(domain.RunRequest{WorkItemID: item.ID, Driver: domain.DriverExternal})
	for range steps {
		must(s.api.SubmitCall(s.t.Context(), run.ID, use(domain.ToolDocumentRead, fields{"name": "a.txt"})))(s.t)
	}
	return run
}

func TestRunPageShowsOnePageOfSteps(t *testing.T) {
	t.Parallel()
	s := newSite(t, setup{})
	route, session := "GET /runs/"+string(s.longRun(60).ID), s.session(s.token)
	newest, earlier := s.visit(route, nil, session).body, s.visit(route+"?until=10", nil, session).body
	assert.Contains(t, newest, "Steps 11 to 60 of 60")
	assert.Equal(t, 50, strings.Count(newest, `id="step-`))
	assert.Equal(t, 10, strings.Count(earlier, `id="step-`))
	assert.Less(t, len(newest), 100_000)
}

func BenchmarkRunPage(b *testing.B) {
	s := newSite(b, setup{})
	route, session := "GET /runs/"+string(s.longRun(1000).ID), s.session(s.token)
	var size int
	for b.Loop() {
		size = len(s.visit(route, nil, session).body)
	}
	b.ReportMetric(float64(size), "bytes")
}
