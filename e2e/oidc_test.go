package e2e

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/client"
	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/testing/fakeoidc"
	"github.com/countersign/countersign/internal/testing/storetest"
)

// federated is a site whose people sign in at a fake provider.
type federated struct {
	*site
	provider *fakeoidc.Server
}

// newFederated starts the server while the provider is down, which must not stop it.
func newFederated(t *testing.T, want setup) federated {
	provider := fakeoidc.New(t)
	provider.Down.Store(true)
	want.config += fmt.Sprintf("oidc: {issuer: %q, client_id: %s, client_secret_env: ID_SECRET}\n", provider.URL, fakeoidc.ClientID)
	want.env = append(want.env, "ID_SECRET="+fakeoidc.ClientSecret)
	s := newSite(t, want)
	assert.Equal(t, http.StatusServiceUnavailable, s.visit("GET /login/oidc", nil, nil).status)
	assert.Equal(t, http.StatusOK, s.visit("GET /", nil, s.session(s.token)).status)
	provider.Down.Store(false)
	return federated{s, provider}
}

// leave begins a sign-in, and returns the request with which the browser comes back.
func (f federated) leave(query string, user fakeoidc.User) (route string, cookie fields) {
	f.t.Helper()
	left := f.visit("GET /login/oidc?"+query, nil, nil)
	require.Len(f.t, left.cookies, 1)
	return "GET " + f.provider.Consent(f.t, left.header.Get("Location"), user).RequestURI(), fields{"Cookie": left.cookies[0].Name + "=" + left.cookies[0].Value}
}

func (f federated) arrive(query string, user fakeoidc.User) page {
	route, cookie := f.leave(query, user)
	return f.visit(route, nil, cookie)
}

// sessionOf returns the sign-in that a reply sets, or nil.
func sessionOf(reply page) fields {
	for _, cookie := range reply.cookies {
		if strings.HasPrefix(cookie.Value, "cs_") {
			return fields{"Cookie": cookie.Name + "=" + cookie.Value}
		}
	}
	return nil
}

// who returns the name of the person whom a sign-in is for, or "" if it is for nobody.
func (f federated) who(session fields) string {
	return strings.Join(regexp.MustCompile(`Signed in as <bdi>(\w+)|$`).FindStringSubmatch(f.visit("GET /settings", nil, session).body)[1:], "")
}

func TestSignInThroughTheProviderInTheBrowser(t *testing.T) {
	t.Parallel()
	f, ctx := newFederated(t, setup{}), t.Context()
	b := f.signedIn()
	b.open("/team")
	b.click("Add a person…")
	b.holds(`(document.querySelector("[value=approver]").checked = true)`)
	b.fill("email", "Abe@Example.org")
	b.inspect("team-provider")
	b.fill("name", "abe\n")
	b.sees("They can now sign in")
	must(f.api.SetPolicy(ctx, domain.PolicyRequest{Assurance: domain.Rules{Approvals: []domain.ApprovalRule{{Approvers: domain.Approvers{People: []string{"abe"}}}}}}))(t)
	run := f.external()
	proposal := f.propose(run, note("Federated"))
	b.open("/settings")
	b.holds(`(document.querySelector("[action='/logout']").submit(), true)`)
	b.sees("Continue with")

	b.open("/proposals/" + string(proposal.ID))
	b.inspect("login-provider")
	f.provider.Seat(fakeoidc.Verified("2", "eve@example.org"))
	b.click("Continue with")
	b.holds(`document.title === "Provider"`)
	b.click("Continue")
	b.sees("ask an admin to add eve@example.org")
	b.inspect("login-refused")
	f.provider.Seat(fakeoidc.Verified("1", "abe@example.org"))
	b.click("Continue with")
	b.holds(`document.title === "Provider"`)
	b.click("Continue")
	b.click("Approve and send")
	b.sees("This mail was saved to the local folder")
	b.sees("(through " + strings.TrimPrefix(f.provider.URL, "http://") + ")")
	by := f.verified(run).Actions[0].Decisions[0].By
	assert.Equal(t, "abe "+f.provider.URL, by.Name+" "+string(by.Issuer))

	b.click("Settings")
	b.click("New personal token…")
	b.fill("label", "Laptop\n")
	b.sees("Copy the token now")
	b.inspect("token-personal")
	env := []string{"COUNTERSIGN_SERVER=" + f.url, "COUNTERSIGN_TOKEN=" + b.read(`document.getElementById("secret").textContent`)}
	launch(t, env, "token", "list").expect("Laptop")

	read := f.submit(f.begin(domain.RunRequest{Driver: domain.DriverExternal, WorkItemID: f.workItem(domain.DocumentUpload{Name: "env.txt", Text: new(fakeoidc.ClientSecret)}).ID}),
		use(domain.ToolDocumentRead, fields{"name": "env.txt"}))
	assert.Contains(t, string(read.Result), `"text":"[secret]"`, "the client's secret is withheld like the others")
	assert.NotContains(t, f.server.text(), fakeoidc.ClientSecret)
}

func TestWhomTheProviderLetsIn(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		f, ctx := newFederated(t, setup{database: database}), t.Context()
		for _, name := range []string{"abe", "bo"} {
			must(f.api.AddPerson(ctx, domain.PersonRequest{Name: name, Email: name + "@example.org", Role: domain.RoleApprover}))(t)
		}
		abe := fakeoidc.Verified("1", "abe@example.org")
		refused := func(reply page, status int, words string) {
			t.Helper()
			assert.Equal(t, status, reply.status, words)
			assert.Contains(t, reply.body, words)
			assert.Nil(t, sessionOf(reply), words)
		}
		but := func(claims fakeoidc.Claims) fakeoidc.User {
			user := fakeoidc.User{Claims: maps.Clone(abe.Claims)}
			maps.Copy(user.Claims, claims)
			return user
		}
		route, cookie := f.leave("", abe)
		_, otherBrowser := f.leave("", abe)
		refused(f.visit(route, nil, nil), http.StatusUnauthorized, "not begun in this browser")
		refused(f.visit(route, nil, otherBrowser), http.StatusUnauthorized, "not begun in this browser")
		refused(f.visit(strings.Replace(route, "state=", "state=x", 1), nil, cookie), http.StatusUnauthorized, "not begun in this browser")
		refused(f.visit(route+"&error=access_denied", nil, cookie), http.StatusUnauthorized, "access_denied")
		refused(f.arrive("", but(fakeoidc.Claims{"nonce": "other"})), http.StatusUnauthorized, "for another sign-in")
		refused(f.arrive("", but(fakeoidc.Claims{"aud": "other"})), http.StatusUnauthorized, "audience")
		refused(f.arrive("", fakeoidc.User{Claims: abe.Claims, Forged: true}), http.StatusUnauthorized, "signature")
		refused(f.arrive("", but(fakeoidc.Claims{"exp": 1})), http.StatusUnauthorized, "it has expired")
		refused(f.arrive("", but(fakeoidc.Claims{"email_verified": false})), http.StatusForbidden, "verified address")
		refused(f.arrive("", but(fakeoidc.Claims{"email_verified": nil})), http.StatusForbidden, "verified address")
		refused(f.arrive("", but(fakeoidc.Claims{"email": "eve@example.org"})), http.StatusForbidden, "ask an admin")
		session := sessionOf(f.visit(route, nil, cookie))
		require.Equal(t, "abe", f.who(session))
		refused(f.visit(route, nil, cookie), http.StatusUnauthorized, "did not accept the code")
		assert.Equal(t, "/", f.arrive("next=//example.net", abe).header.Get("Location"))

		// From now on the subject counts, and the address does not.
		refused(f.arrive("", fakeoidc.Verified("heir", "abe@example.org")), http.StatusForbidden, "ask an admin")
		assert.Equal(t, "abe", f.who(sessionOf(f.arrive("", fakeoidc.Verified("1", "bo@example.org")))))
		assert.Equal(t, "abe", f.who(sessionOf(f.arrive("", but(fakeoidc.Claims{"email": nil})))))

		// A new address frees the identity, but not while that could give it a second say.
		secret := regexp.MustCompile(`cs_personal_\w+`)
		personal := secret.FindString(f.visit("POST /settings/personal-tokens", url.Values{"label": {"laptop"}}, session).body)
		phone := f.session(secret.FindString(f.visit("POST /settings/phone", nil, session).body))
		must(f.api.SetPolicy(ctx, domain.PolicyRequest{Assurance: domain.Rules{Approvals: []domain.ApprovalRule{{Approvers: domain.Approvers{Count: 2}}}}}))(t)
		proposal, moved := f.propose(f.external(), note("Twice")), domain.PersonChange{Email: new("new@example.org")}
		endorsed := must(client.New(f.url, personal).ApproveProposal(ctx, proposal.ID, domain.ApproveRequest{Digest: proposal.Digest}))(t)
		assert.EqualValues(t, f.provider.URL, endorsed.Approvals[0].By.Issuer)
		assert.Equal(t, domain.CodeWrongState, refusal(f.api.ChangePerson(ctx, "abe", moved)))
		assert.Equal(t, "abe", f.who(phone))
		must(f.api.RejectProposal(ctx, proposal.ID, domain.RejectRequest{}))(t)
		must(f.api.ChangePerson(ctx, "abe", moved))(t)
		assert.Empty(t, f.who(session)+f.who(phone))
		assert.Equal(t, http.StatusUnauthorized, f.signIn(personal).status)
		refused(f.arrive("", abe), http.StatusForbidden, "ask an admin")
		renamed := fakeoidc.Verified("3", "new@example.org")
		session = sessionOf(f.arrive("", renamed))
		assert.Equal(t, "abe", f.who(session))

		other := must(f.api.CreateTenant(ctx, domain.TenantRequest{Name: "other", Admin: domain.PersonRequest{Name: "xena"}}))(t)
		must(client.New(f.url, other.Admin.Token).AddPerson(ctx, domain.PersonRequest{Name: "guest", Email: "new@example.org"}))(t)
		refused(f.arrive("", renamed), http.StatusOK, "tenant=other")
		assert.Equal(t, "guest", f.who(sessionOf(f.arrive("tenant=other", renamed))))
		assert.Equal(t, "abe", f.who(sessionOf(f.arrive("tenant=default", renamed))))
		refused(f.arrive("tenant=other", fakeoidc.Verified("4", "bo@example.org")), http.StatusForbidden, "ask an admin")

		must(f.api.RemovePerson(ctx, "abe"))(t)
		assert.Empty(t, f.who(session))
		refused(f.arrive("tenant=default", renamed), http.StatusForbidden, "ask an admin")
	})
}

func TestASignInBegunOnOneServerEndsOnAnother(t *testing.T) {
	t.Parallel()
	f := newFederated(t, setup{database: storetest.Postgres, apart: true, args: []string{"--public-url", "http://127.0.0.1:1"}})
	must(f.api.AddPerson(t.Context(), domain.PersonRequest{Name: "abe", Email: "abe@example.org"}))(t)
	route, cookie := f.leave("next=/runs", fakeoidc.Verified("1", "abe@example.org"))
	other := f.peer()
	other.start()
	arrived := other.visit(route, nil, cookie)
	assert.Equal(t, "/runs", arrived.header.Get("Location"))
	assert.Equal(t, "abe", f.who(sessionOf(arrived)))
}
