package e2e

import (
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/testing/fakemodel"
	"github.com/countersign/countersign/internal/testing/storetest"
)

// Words that show in a reply if it leaks: in the owner's runs, in their grant, and in what even an admin does not read.
const (
	inWork    = "Numbat"
	inGrant   = "Quoll"
	inPrivate = "Wombat"
)

// office is a site with one caller of each kind. Its own token is the admin's.
type office struct {
	*site
	owner, maker, stranger, colleague, approver, viewer, foreigner *site
	// dead are credentials that must get nowhere.
	dead []string
}

func newOffice(t *testing.T, database storetest.Database) *office {
	s := newSite(t, setup{database: database, script: fakemodel.Turns(says("Done.")), env: []string{"HOOK_SECRET=whsec_" + signingKey},
		config: fmt.Sprintf("webhooks: [{name: phone, url: %q, secret_env: HOOK_SECRET, events: [expired]}]\n", newReceiver(t, 200).url)})
	o := &office{site: s, owner: s.join("olga", domain.RoleOwner), colleague: s.join("carl", domain.RoleOwner),
		approver: s.join("april", domain.RoleApprover), viewer: s.join("victor", domain.RoleViewer), foreigner: s.found("acme")}
	require.Equal(t, http.StatusOK, s.raw(s.token, "PUT /v1/policy", twoPeople).status)
	o.maker, o.stranger = o.owner.withToken(domain.TokenAgent), o.owner.withToken(domain.TokenAgent)

	revoked, removed := o.owner.withToken(domain.TokenPersonal), s.join("rita", domain.RoleAdmin)
	o.dead = []string{"", "cs_personal_guess", revoked.token, removed.token, removed.withToken(domain.TokenAgent).token}
	must(revoked.api.RevokeToken(t.Context(), revoked.self().ID))(t)
	must(s.api.RemovePerson(t.Context(), "rita"))(t)
	return o
}

// sight is how much of the owner's a caller may read.
type sight int

const (
	seesNothing sight = iota
	seesPeople
	seesWork
	seesAll
)

type attempt struct {
	name, token string
	sight       sight
	status      int
}

func (o *office) callers(want access) []attempt {
	return []attempt{{"owner", o.owner.token, seesAll, want.owner}, {"maker", o.maker.token, seesWork, want.maker},
		{"stranger", o.stranger.token, seesPeople, want.stranger}, {"colleague", o.colleague.token, seesPeople, want.colleague},
		{"admin", o.token, seesWork, want.admin}, {"approver", o.approver.token, seesWork, want.approver},
		{"viewer", o.viewer.token, seesWork, want.viewer}, {"foreigner", o.foreigner.token, seesNothing, want.foreigner}}
}

// records are made as a request comes to need them.
type records struct {
	*office
	made map[string]string
}

func (o *office) fresh() *records { return &records{o, map[string]string{}} }

func (r *records) get(name string) string {
	if _, made := r.made[name]; !made {
		require.Contains(r.t, makers, name)
		r.made[name] = makers[name].make(r)
	}
	return r.made[name]
}

func (r *records) run() domain.Run { return domain.Run{ID: domain.RunID(r.get("run"))} }

func (r *records) start(as *site, driver domain.Driver) domain.Run {
	return as.begin(domain.RunRequest{WorkItemID: domain.WorkItemID(r.get("item")), Driver: driver})
}

func (r *records) proposed() domain.Proposal {
	return r.owner.proposal(domain.ProposalID(r.get("proposal")))
}

// maker makes one kind of record, and returns its id. Only a caller with this sight may come across that.
type maker struct {
	sight sight
	make  func(*records) string
}

var makers map[string]maker

func init() {
	makers = map[string]maker{
		"name":   {seesNothing, func(*records) string { return rand.Text() }},
		"person": {seesPeople, func(r *records) string { return string(r.join(rand.Text(), domain.RoleViewer).self().Person.ID) }},
		"item": {seesWork, func(r *records) string {
			return string(must(r.maker.api.CreateWorkItem(r.t.Context(), domain.WorkItemRequest{Title: inWork, Instructions: inWork,
				Documents: []domain.DocumentUpload{{Name: "a", Text: new(inWork)}}}))(r.t).ID)
		}},
		"run": {seesWork, func(r *records) string { return string(r.start(r.maker, domain.DriverExternal).ID) }},
		"paused": {seesWork, func(r *records) string {
			return string(must(r.owner.api.PauseRun(r.t.Context(), r.start(r.maker, domain.DriverExternal).ID))(r.t).ID)
		}},
		"ended": {seesWork, func(r *records) string {
			return string(must(r.owner.api.CancelRun(r.t.Context(), r.start(r.maker, domain.DriverExternal).ID))(r.t).ID)
		}},
		"answered": {seesWork, func(r *records) string {
			return string(r.await(r.start(r.owner, domain.DriverAgent), domain.RunCompleted, "").ID)
		}},
		"proposal": {seesWork, func(r *records) string {
			return string(must(r.owner.api.EditProposal(r.t.Context(), r.maker.propose(r.run(), note("Draft")).ID, edit(note(inWork))))(r.t).ID)
		}},
		"digest": {seesWork, func(r *records) string { return string(r.proposed().Digest) }},
		"call":   {seesWork, func(r *records) string { return string(r.proposed().CallID) }},
		"question": {seesWork, func(r *records) string {
			return string(r.maker.submit(r.run(), use(domain.ToolAskOwner, domain.Ask{Question: inWork})).QuestionID)
		}},
		"handle": {seesWork, func(r *records) string {
			reply := r.ask(r.maker.token, "POST /mcp", "", `{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "ask_owner", "arguments": {"question": "`+inWork+`"}}}`)
			handle := regexp.MustCompile(`call_\w+`).FindString(reply.body)
			require.NotEmpty(r.t, handle, reply.body)
			return handle
		}},
		"admission": {seesWork, func(r *records) string {
			proposal := domain.ProfileProposal{ProfileChange: domain.ProfileChange{Name: "proposed", Instructions: new(inWork + rand.Text())}}
			return string(must(r.owner.api.ProposeProfile(r.t.Context(), proposal))(r.t).ProposalID)
		}},
		"token": {seesAll, func(r *records) string {
			return string(must(r.owner.api.CreateToken(r.t.Context(), domain.TokenRequest{Name: "spare"}))(r.t).ID)
		}},
		"grant": {seesAll, func(r *records) string {
			return string(must(r.owner.api.CreateGrant(r.t.Context(), grantFor(domain.ToolMailSend, "arguments.subject == '"+inGrant+"'")))(r.t).ID)
		}},
		"memory": {seesAll, func(r *records) string { return string(r.owner.remember(inPrivate).ID) }},
		"profile": {seesNothing, func(r *records) string {
			for _, version := range []string{"One", "Two"} {
				must(r.owner.api.SaveProfile(r.t.Context(), domain.ProfileRequest{Name: "mine", Instructions: inPrivate + version}))(r.t)
			}
			return "mine"
		}},
		"case": {seesAll, func(r *records) string {
			return string(must(r.owner.api.SaveCase(r.t.Context(), domain.CaseRequest{RunID: domain.RunID(r.get("ended")), Name: inPrivate}))(r.t).ID)
		}},
		"evaluation": {seesAll, func(r *records) string {
			// An owner has one at a time.
			for _, earlier := range must(r.owner.api.ListEvaluations(r.t.Context()).All())(r.t) {
				r.owner.concluded(earlier)
			}
			request := trying("Be brief.")
			request.Cases = []domain.CaseID{domain.CaseID(r.get("case"))}
			return string(r.owner.evaluate(request).ID)
		}},
	}
}

// hiddenFrom returns what no reply to a caller may hold. Those who oversee the tenant see its grants and tokens in the audit alone.
func (r *records) hiddenFrom(caller attempt, route string) []string {
	hidden := slices.Concat([][]string{{"olga"}, {inWork}, {inGrant, inPrivate}}[caller.sight:]...)
	for _, other := range r.callers(access{}) {
		hidden = append(hidden, other.token)
	}
	for name, id := range r.made {
		if makers[name].sight > caller.sight {
			hidden = append(hidden, id)
		}
	}
	if route == "GET /v1/audit" && caller.status == http.StatusOK && caller.sight == seesWork {
		return slices.DeleteFunc(hidden, func(text string) bool { return text == inGrant || text == r.made["grant"] || text == r.made["token"] })
	}
	return hidden
}

// exchange is a reply, with the path and the body that asked for it.
type exchange struct {
	asked, body string
	status      int
}

func (r *records) ask(token, route, id, body string) exchange {
	method, path, _ := strings.Cut(route, " ")
	path = strings.NewReplacer("{id}", id, "{name}", id, "{call}", "$call", "{revision}/document", "1/document?name=a").Replace(path)
	path, body = os.Expand(path, r.get), os.Expand(body, r.get)
	request := must(http.NewRequestWithContext(r.t.Context(), method, r.url+path, strings.NewReader(body)))(r.t)
	request.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}}
	if path == "/mcp" {
		request.URL.RawQuery = "wait=0s"
		request.Header.Set("Accept", "application/json, text/event-stream")
	}
	response := must(http.DefaultClient.Do(request))(r.t) //nolint:bodyclose // It is closed below.
	defer func() { _ = response.Body.Close() }()
	return exchange{path + body, string(must(io.ReadAll(response.Body))(r.t)), response.StatusCode}
}

// state is all that the owner and the admin can list, and the ledger of the open run.
func (r *records) state() map[string]string {
	state := map[string]string{}
	lists := strings.Fields("work-items runs proposals questions grants memories profiles cases evaluations tokens people policy runs/$run/events")
	for _, list := range lists {
		state["owner's "+list] = r.ask(r.owner.token, "GET /v1/"+list, "", "").body
		state["admin's "+list] = r.ask(r.token, "GET /v1/"+list, "", "").body
	}
	return state
}
