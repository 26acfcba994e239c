package e2e

import (
	"bytes"
	"fmt"
	"net/mail"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/xuri/excelize/v2"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/format/email"
	"github.com/countersign/countersign/internal/sandbox"
	"github.com/countersign/countersign/internal/testing/fakemodel"
	"github.com/countersign/countersign/internal/testing/storetest"
)

// withSandbox is the environment of a process that can find bubblewrap.
func withSandbox(t *testing.T) []string {
	if err := sandbox.Check(); err != nil {
		storetest.Missing(t, err.Error())
	}
	return []string{"PATH=" + os.Getenv("PATH")}
}

const sumOrders = `import time, openpyxl
rows = list(openpyxl.load_workbook("orders.xlsx").active.values)[1:]
time.sleep(3)
book = openpyxl.Workbook()
book.active.append(["Total", sum(amount for _, amount in rows)])
book.save("total.xlsx")
print(len(rows), "orders")`

func TestCodeMakesAWorkbookFromAMailThroughAKill(t *testing.T) {
	t.Parallel()
	if exec.CommandContext(t.Context(), "/usr/bin/python3", "-c", "import openpyxl").Run() != nil {
		storetest.Missing(t, "the system's Python has no openpyxl")
	}
	s := newSite(t, setup{env: withSandbox(t), script: fakemodel.Turns(
		fakemodel.Calls(fakemodel.Use(domain.ToolMailRead, map[string]any{"id": "orders", "attachment": "orders.xlsx", "save": true})),
		fakemodel.Calls(fakemodel.Use(domain.ToolCodeRun, fields{"language": "python", "source": sumOrders, "reason": "To add up the orders."})),
		fakemodel.Calls(fakemodel.Use(domain.ToolCodeRun, fields{"language": "bash", "source": "cp total.xlsx 'March total.xlsx'"})),
		fakemodel.Calls(fakemodel.Use(domain.ToolMailSend, domain.Mail{ReplyToID: "orders", Body: "Here is the total.", Attachments: []string{"March total.xlsx"}})),
		says("The reply waits for you."), says("Sent."))})
	orders := excelize.NewFile()
	for i, row := range [][]any{{"Item", "Amount"}, {"Tea", 30}, {"Cups", 12}} {
		require.NoError(t, orders.SetSheetRow("Sheet1", fmt.Sprint("A", i+1), &row))
	}
	s.receive("orders", must(email.Compose(email.Draft{From: "ada@example.org", To: []mail.Address{{Address: domain.LocalAddress}}, Subject: "March orders", Body: "What is the total?", Marker: "orders",
		Attachments: []email.Attachment{{Name: "orders.xlsx", MediaType: "application/octet-stream", Content: must(orders.WriteToBuffer())(t).Bytes()}}}))(t))

	run := s.await(s.agent(), domain.RunWaiting, domain.WaitApproval)
	code, b := s.pending(run)[0], s.signedIn()
	b.open("/proposals/" + string(code.ID))
	b.inspect("code-approval")
	b.open("/runs/" + string(run.ID))
	b.sees(`book.save("total.xlsx")`)
	b.inspect("code-card")
	b.click("allow code for the rest of this run")
	s.outcome(code, domain.ProposalExecuting)
	s.crash()
	assert.Contains(t, string(s.outcome(code, domain.ProposalExecuted).Receipt.Result), "2 orders")
	s.event(run, domain.EventProposalReleased)

	s.until(run.ID, func() bool { return len(s.pending(run)) > 0 })
	reply := s.pending(run)[0]
	require.Equal(t, domain.ToolMailSend, reply.Tool, "the second code was covered")
	s.crash()
	b.open("/proposals/" + string(reply.ID))
	b.sees("Total")
	b.sees("42")
	b.inspect("code-file-attached")
	s.approve(reply)
	s.await(run, domain.RunCompleted, "")
	require.Len(t, s.sent(), 1)
	total := must(excelize.OpenReader(bytes.NewReader(decode(t, s.sent()[0]).attachments["March total.xlsx"])))(t)
	assert.Equal(t, [][]string{{"Total", "42"}}, must(total.GetRows("Sheet"))(t))
	assert.Contains(t, s.cli("follow", string(run.ID)).ends(0), "Executed code “")
	s.verified(run)
}

func TestOutsideAgentHasOnlyItsToken(t *testing.T) {
	t.Parallel()
	env, project := withSandbox(t), t.TempDir()
	s := newSite(t, setup{})
	token := must(s.api.CreateToken(t.Context(), domain.TokenRequest{Name: "coder"}))(t).Secret
	confined := func(token, script string) *process {
		return launchProgram(t, exec.CommandContext(t.Context(), "sh", "-c", `cd "$0" && exec "$@"`, project, binary, "sandbox", "--data-dir", s.dir, "--env", "GIVEN", "--", "sh", "-c", script),
			append([]string{"COUNTERSIGN_TOKEN=" + token, "GIVEN=yes", "WITHHELD=yes"}, env...))
	}
	said := confined(token, fmt.Sprintf(`cat %q 2>/dev/null; echo "given=$GIVEN withheld=$WITHHELD servers=$(grep -lsx countersign /proc/[0-9]*/comm | wc -l)"
		%[2]q tool list | grep -c ^mail_send; %[2]q grant list; echo made >result; exit 7`, filepath.Join(s.dir, "owner.token"), binary)).ends(7)
	assert.True(t, strings.HasPrefix(said, "given=yes withheld= servers=0\n1\n"), said)
	assert.Contains(t, said, "see grants")
	assert.FileExists(t, filepath.Join(project, "result"))

	assert.Contains(t, confined(s.token, "echo ran").ends(1), "it needs an agent token")
	assert.Contains(t, confined("", "echo ran").ends(1), "give an agent token")
	assert.Contains(t, launch(t, []string{"COUNTERSIGN_TOKEN=" + token}, "sandbox", "/bin/echo", "ran").ends(1), "nothing was run, since there is no sandbox")
}

func TestDoctorSaysWhyThereIsNoSandboxOrBrowser(t *testing.T) {
	t.Parallel()
	chromium(t)
	s := newSite(t, setup{})
	assert.Regexp(t, `warn +sandbox +code_run is unavailable, since bubblewrap is not installed(?s:.*)warn +browser +Chromium is not on PATH`, s.cli("doctor").ends(0))
	assert.NotContains(t, s.external().Tools, domain.ToolCodeRun)
	assert.Regexp(t, `ok +sandbox .*\nok +browser`, launch(t, withSandbox(t), "doctor", "--data-dir", s.dir).ends(0))
}
