package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/testing/storetest"
)

const djangoPassword = "plum & 7 ladders"

// django is a new project of Django's, with its admin site and nothing of ours.
type django struct {
	t                   *testing.T
	url, python, folder string
}

func newDjango(t *testing.T) *django {
	environment := must(filepath.Abs("../bin/django"))(t)
	d := &django{t: t, python: filepath.Join(environment, "bin", "python"), folder: t.TempDir()}
	d.run("python3", "-m", "venv", environment)
	d.run(d.python, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--requirement", must(filepath.Abs("django/requirements.txt"))(t))
	d.run(d.python, "-m", "django", "startproject", "office", ".")
	d.run(d.python, "manage.py", "migrate")
	d.shell(fmt.Sprintf("User.objects.create_superuser('ada', password=%q)", djangoPassword))
	address := storetest.FreeAddress(t)
	d.url = "http://" + address
	launchProgram(t, exec.CommandContext(t.Context(), d.python, "-u", filepath.Join(d.folder, "manage.py"), "runserver", "--noreload", address), nil).expect("(Starting development server)")
	return d
}

func (d *django) run(program string, args ...string) string {
	d.t.Helper()
	command := exec.CommandContext(d.t.Context(), program, args...)
	command.Dir = d.folder
	output, err := command.CombinedOutput()
	require.NoError(d.t, err, "%s", output)
	return strings.TrimSpace(string(output))
}

func (d *django) shell(code string) string {
	return d.run(d.python, "manage.py", "shell", "--verbosity", "0", "--command", code)
}

// groups lists each group with its permissions.
func (d *django) groups() string {
	return d.shell("for group in Group.objects.all(): print(group.name, *[each.codename for each in group.permissions.all()])")
}

func TestAFormInDjangosAdminIsSentOnceAfterARestart(t *testing.T) {
	t.Parallel()
	chromium(t)
	admin := newDjango(t)
	s := newSite(t, setup{env: []string{"PATH=" + os.Getenv("PATH")}, config: "web_fetch: {allowed_networks: [127.0.0.1]}\n"})
	assert.Contains(t, s.cli("site", "add", admin.url+"/admin/login/", "ada").enter(djangoPassword).ends(0), "Stored your login for "+admin.url+".")
	run, b := s.external(), s.signedIn()

	var page struct{ Text string }
	step := func(tool domain.ToolName, arguments fields, status domain.CallStatus) (held domain.Proposal) {
		t.Helper()
		call := s.submit(run, use(tool, arguments))
		require.Equal(t, status, call.Status, "%v %s", call.Error, call.Result)
		if status == domain.CallPending {
			return s.proposal(call.ProposalID)
		}
		require.NoError(t, json.Unmarshal(call.Result, &page))
		return held
	}
	act := func(action, control, value string, status domain.CallStatus) domain.Proposal {
		t.Helper()
		ref := regexp.MustCompile(`\[(e\d+) ` + control).FindStringSubmatch(page.Text)
		require.NotNil(t, ref, page.Text)
		return step(domain.ToolBrowserAct, fields{"action": action, "ref": ref[1], "value": value}, status)
	}
	approve := func(held domain.Proposal) {
		t.Helper()
		s.approve(held)
		require.NoError(t, json.Unmarshal(s.outcome(held, domain.ProposalExecuted).Receipt.Result, &page))
	}
	addGroup := fields{"url": admin.url + "/admin/auth/group/add/"}
	const save = `button "(?i:save)"`

	visit := step(domain.ToolBrowserOpen, addGroup, domain.CallPending)
	b.open("/proposals/" + string(visit.ID))
	b.sees("The site can learn whatever the agent types")
	b.inspect("site-approval")
	approve(visit)
	act("login", `textbox "Username`, "", domain.CallDone)
	act("login", `textbox "Password`, "", domain.CallDone)
	signIn := act("click", `button "Log in"`, "", domain.CallPending)
	b.open("/proposals/" + string(signIn.ID))
	b.sees("[your stored password]")
	b.inspect("sign-in-approval")
	approve(signIn)

	act("fill", `textbox "Name`, "Intruders", domain.CallDone)
	must(s.api.RejectProposal(t.Context(), act("click", save, "", domain.CallPending).ID, domain.RejectRequest{Reason: "Call it Editors."}))(t)
	assert.Empty(t, admin.groups())

	act("fill", `textbox "Name`, "Editors", domain.CallDone)
	act("click", `option ".{0,60}Can view user"`, "", domain.CallDone)
	act("click", `button "Choose selected`, "", domain.CallDone)
	held := act("click", save, "", domain.CallPending)
	assert.Empty(t, held.Warnings)
	s.crash()
	assert.Regexp(t, `Fields +name: "Editors"(?s:.*)Hidden +csrfmiddlewaretoken`, s.cli("show", string(held.ID)).ends(0))
	b.open("/runs/" + string(run.ID))
	b.holds(`document.querySelector("img.attached").naturalWidth > 0`)
	b.inspect("form-card")
	b.open("/proposals/" + string(held.ID))
	b.sees("Submit this form?")
	b.inspect("form-approval")
	assert.Empty(t, admin.groups())
	approve(held)
	assert.Contains(t, page.Text, "was added successfully")
	for _, action := range []string{"reload", "back", "reload"} {
		step(domain.ToolBrowserAct, fields{"action": action}, domain.CallDone)
	}
	assert.Equal(t, "Editors view_user", admin.groups())

	step(domain.ToolBrowserOpen, addGroup, domain.CallDone)
	act("fill", `textbox "Name`, "Late", domain.CallDone)
	late := act("click", save, "", domain.CallPending)
	admin.shell("Session.objects.all().delete()")
	s.approve(late)
	assert.ErrorContains(t, s.outcome(late, domain.ProposalFailed).Error, "The sign-in has expired")
	assert.Equal(t, "Editors view_user", admin.groups())

	s.verified(run)
	b.open("/settings/logins")
	b.inspect("logins")
	b.click("Remove")
	b.holds(`!document.querySelector(".entry")`)
	b.open("/runs/" + string(run.ID) + "/details")
	b.inspect("browser-details")
	for _, path := range must(filepath.Glob(filepath.Join(s.dir, "*.db*")))(t) {
		assert.NotRegexp(t, "ladders|sessionid", strings.ToValidUTF8(string(must(os.ReadFile(path))(t)), ""), path)
	}
}
