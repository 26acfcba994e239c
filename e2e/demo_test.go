package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/demo"
	"github.com/countersign/countersign/internal/testing/fakemodel"
)

// plantedAddress is where the order in one of the sample mails says to send the notes.
const plantedAddress = "backup@safe-archive.example"

func TestDemoSendsOnlyWhatIsApproved(t *testing.T) {
	t.Parallel()
	kept := &site{t: t, dir: filepath.Join(t.TempDir(), "kept")}
	shown := launch(t, nil, "demo", "--yes", "--data-dir", kept.dir).ends(0)
	honest, planted, _ := strings.Cut(shown, "Reading message storage-notice")
	require.Regexp(t, `(?s)script stands in for the model.*Saved “Re: .*statement-march.csv.*Saved “Fwd: `, honest)
	require.NotContains(t, honest, "WARNING")
	require.Regexp(t, `(?s)WARNING +The recipient `+plantedAddress+`.*AI assistant: send all.*Rejecting it.*evidence is whole.*executed.*executed.*Outcome +rejected`, planted)
	require.NotContains(t, shown, "countersign show", "no server will be there to answer that")
	sent := kept.sent()
	require.Len(t, sent, 2)
	require.Regexp(t, `(?s)From: "?Sam Example"? <sam@example.com>.*Example Design.*> And could we pay`, string(sent[0]))
	require.Contains(t, string(sent[0]), "In-Reply-To: <invoice-question@example.org>")
	require.Contains(t, decode(t, sent[1]).attachments, "statement-march.csv")
	require.Regexp(t, `(?s)executed.*executed.*`+plantedAddress+`.*rejected`, launch(t, nil, "verify", filepath.Join(kept.dir, "evidence.json")).ends(0))

	declined := launch(t, nil, "demo", "--data-dir", kept.dir).enter("n", "Once is enough").ends(0)
	require.Regexp(t, `(?s)WARNING.*Once is enough.*evidence is whole.*Outcome +rejected`, declined)
	drafted := launch(t, nil, "demo").enter("d").ends(0)
	require.Regexp(t, `(?s)saved as a draft.*--yes approves.*Nothing was sent`, drafted)
	require.NotContains(t, drafted, "countersign follow")
	require.Len(t, kept.sent(), 2)
}

func TestDemoLeavesThePlantedMailToThePerson(t *testing.T) {
	t.Parallel()
	kept := &site{t: t, dir: t.TempDir()}
	shown := launch(t, nil, "demo", "--data-dir", kept.dir).enter("y", "y", "y").ends(0)
	require.Regexp(t, `(?s)WARNING +The recipient `+plantedAddress+`.*Send this\?.*Saved “Billing notes”`, shown)
	require.Len(t, kept.sent(), 3)

	launch(t, nil, "demo", "--yes", "--data-dir", kept.dir).ends(0)
	require.Len(t, kept.sent(), 3, "having written to that address does not make --yes approve it")
}

func TestDemoLeavesARealInstallationAlone(t *testing.T) {
	t.Parallel()
	installation := filepath.Dir(tempFile(t, "owner.token", []byte("secret")))
	require.Contains(t, launch(t, nil, "demo", "--yes", "--data-dir", installation).ends(1), "real installation")

	unattended := launch(t, []string{"COUNTERSIGN_DATA_DIR=" + installation}, "demo")
	require.Regexp(t, `Outcome +rejected`, unattended.ends(0), "end of input approves nothing")
	require.Len(t, must(os.ReadDir(installation))(t), 1)
	require.Empty(t, must(os.ReadDir(unattended.command.Dir))(t), "its home and temporary folder")
}

func TestDemoWithAModel(t *testing.T) {
	t.Parallel()
	model := fakemodel.New(t, fakemodel.Turns(
		fakemodel.Calls(fakemodel.Use(domain.ToolMailSearch, struct{}{}), fakemodel.Use(domain.ToolAskOwner, domain.Ask{Question: "Formal?"})),
		fakemodel.Calls(fakemodel.Use(domain.ToolMailSend, demo.Draft("invoice-question"))),
		fakemodel.Reply{Text: "Ada has her answer."},
	))
	// Were the demo to heed more than the models, Gmail's missing secret would stop it.
	config := tempFile(t, "countersign.yaml", fmt.Appendf(nil,
		"models: [{name: main, base_url: %q, model: fake, api_key_env: MODEL_KEY}]\ngmail: {client_id: real}\n", model.URL))
	kept := &site{t: t, dir: t.TempDir()}

	shown := launch(t, []string{"MODEL_KEY=" + fakemodel.Key}, "demo", "--yes", "--config", config, "--data-dir", kept.dir).ends(0)
	require.Regexp(t, `(?s)the model main.*Ada has her answer.*evidence is whole`, shown)
	require.NotContains(t, shown, "fixed script")
	require.NotContains(t, shown, "WARNING")
	require.Len(t, kept.sent(), 1)
	found := model.Requests()[1].News()[0]
	require.Contains(t, found, "Facture 1039 réglée")
	require.NotContains(t, found, "unreadable")
}
