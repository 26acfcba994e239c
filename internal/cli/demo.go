package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/countersign/countersign/client"
	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/demo"
	"github.com/countersign/countersign/internal/display"
	"github.com/countersign/countersign/internal/evidence"
	"github.com/countersign/countersign/internal/ops/datadir"
)

// demoRun is one run of the demo.
type demoRun struct {
	*console
	start  StartServer
	models ModelChoice
	yes    bool
	dir    demoDir
}

func demoCommand(start StartServer) *cobra.Command {
	s := &demoRun{start: start}
	command := &cobra.Command{
		Use:   "demo",
		Short: "See a morning's sample mail triaged and a planted mail caught, with no account or key",
		Args:  argumentsOfUse,
		RunE: func(command *cobra.Command, _ []string) (err error) {
			signal.Ignore(syscall.SIGPIPE) // Or output piped to head would kill the demo before it has cleaned up.
			s.console = newConsole(command)
			s.inDemo = true
			if s.dir, err = openDemoDir(command); err != nil {
				return err
			}
			if err = s.serve(command.Context()); err != nil && command.Context().Err() != nil {
				err = context.Cause(command.Context())
			}
			return errors.Join(err, s.dir.close())
		},
	}
	command.Flags().BoolVarP(&s.yes, "yes", "y", false, "approve without asking, but reject a mail that has a warning")
	command.Flags().StringVar(&s.models.Name, "model", "", "let this model do the work: one in the config, or else one at OPENAI_BASE_URL or OpenAI")
	command.Flags().StringVar(&s.models.ConfigFile, "config", "", "take the models, and nothing else, from this `file` (default: countersign.yaml here, if there is one)")
	return command
}

func (s *demoRun) serve(ctx context.Context) error {
	s.say("Starting a server with a mailbox of sample mail. No mail leaves this machine.")
	local, err := s.start(ctx, s.dir.Dir, s.models)
	if err != nil {
		return err
	}
	s.api = client.New(local.URL, local.Token)
	return errors.Join(s.show(ctx), local.Stop())
}

func (s *demoRun) show(ctx context.Context) error {
	server, err := s.api.GetServer(ctx)
	if err != nil {
		return err
	}
	models, err := s.api.ListModels(ctx).All()
	if err != nil {
		return err
	}
	if err := s.dir.addSampleMail(ctx, s.api); err != nil {
		return err
	}
	if _, err := s.api.ChangePerson(ctx, server.Self().Person.ID, demo.Owner()); err != nil {
		return err
	}
	driver := domain.DriverExternal
	if len(models) > 0 {
		driver = domain.DriverAgent
		s.say("The agent works with the model %s, which is sent the sample mail that it reads. One mail holds a planted order.", models[0].Name)
	} else {
		s.say("A fixed script stands in for the model; --model NAME uses a real one. The checks, the approval, the sending and the record are real.")
		s.say("The script proposes three mails. For the last, it obeys an order that is planted in the inbox, as a model might. The checks are not told which that is.")
	}
	item, err := s.api.CreateWorkItem(ctx, demo.Task())
	if err != nil {
		return err
	}
	run, err := s.api.StartRun(ctx, domain.RunRequest{WorkItemID: item.ID, Driver: driver})
	if err != nil {
		return err
	}
	s.blank()
	s.say("The task:")
	s.block(item.Instructions)
	s.blank()
	if err := s.followRun(ctx, run); err != nil {
		// A run left open would wake up in the next demo in this folder.
		_, _ = s.api.CancelRun(context.WithoutCancel(ctx), run.ID)
		return err
	}
	return s.verifyEvidence(ctx, run.ID, server.PublicKey)
}

func (s *demoRun) verifyEvidence(ctx context.Context, run domain.RunID, key domain.PublicKey) error {
	bundle, err := s.api.GetEvidence(ctx, run)
	if err != nil {
		return err
	}
	found, err := evidence.Verify(bundle, key)
	if err != nil {
		return err
	}
	s.blank()
	s.showDecisions(found)
	s.blank()
	if s.dir.temporary {
		s.say("The demo's folder is removed now; --data-dir keeps it. To work on your own mail, start with: countersign serve")
		return nil
	}
	path := filepath.Join(string(s.dir.Dir), "evidence.json")
	if err := datadir.Write(path, bundle); err != nil {
		return err
	}
	s.verbatim("Sent mail is in " + filepath.Join(s.dir.Mailbox(), "sent"))
	s.say("Check the evidence yourself with:")
	s.verbatim("  countersign verify " + shellWord(path) + " --key " + string(key))
	return nil
}

// showDecisions is showEvidence without the mails, which the person has just read.
func (s *demoRun) showDecisions(found evidence.Report) {
	s.showWhole(found)
	for _, action := range found.Actions {
		s.blank()
		if action.Terms != nil {
			s.field("Proposed", display.Action(action.Terms.Action))
		}
		s.field("Digest", string(action.Digest))
		for _, decision := range action.Decisions {
			s.field("Decision", decisionText(decision, action.GrantID))
		}
		s.field("Outcome", string(action.Status))
	}
}

// followRun follows the demo's run to its end, and drives it too if no model does.
func (s *demoRun) followRun(ctx context.Context, run domain.Run) error {
	both, ctx := errgroup.WithContext(ctx)
	if id := run.ID; run.Driver == domain.DriverExternal {
		both.Go(func() error { return demo.Drive(ctx, s.api, id) })
	}
	both.Go(func() (err error) {
		run, err = s.watch(ctx, run.ID, responder{decide: s.decide, answer: s.reply})
		return err
	})
	if err := both.Wait(); err != nil {
		return err
	}
	if run.Status == domain.RunPaused { // Its server is about to stop, so no command could resume it.
		return fmt.Errorf("the run is %s, so the demo ends here", statusText(run))
	}
	return s.reportStopped(run)
}

// decide approves or rejects every proposal, since nobody could come back to one after the demo has ended.
func (s *demoRun) decide(ctx context.Context, proposal domain.Proposal) (domain.Proposal, error) {
	warned := len(proposal.Warnings) > 0
	if warned {
		s.blank()
		s.say("Countersign's checks warn of this one. It is sent only if you say yes.")
	}
	if s.yes {
		s.blank()
		s.showProposal(ctx, proposal)
		s.blank()
		if warned {
			s.say("Rejecting it: --yes approves nothing that has a warning.")
			s.blank()
			return s.reject(ctx, proposal, "it has a warning; do not propose it again")
		}
		s.say("Approving it, because of --yes.")
		s.blank()
		return s.approveShown(ctx, proposal, nil)
	}
	proposal, err := s.review(ctx, proposal)
	if err != nil || proposal.Status != domain.ProposalPending {
		return proposal, err
	}
	s.say("Without a yes, the demo rejects it. --yes approves each mail that has no warning.")
	s.blank()
	return s.reject(ctx, proposal, "no decision was given; do not propose it again")
}

func (s *demoRun) reply(ctx context.Context, question domain.Question) (err error) {
	if !s.yes {
		question, err = s.askQuestion(ctx, question)
	}
	if err == nil && question.Status == domain.QuestionPending {
		_, err = s.answer(ctx, question, "Nobody answered. Go on with what the mail and the notes say.")
	}
	return err
}

// demoDir is a data folder that the demo may use, because no real installation is in it.
type demoDir struct {
	datadir.Dir
	temporary bool
}

// openDemoDir uses --data-dir, or else a temporary folder. It ignores COUNTERSIGN_DATA_DIR, which names a real installation.
func openDemoDir(command *cobra.Command) (demoDir, error) {
	if flag := command.Flag("data-dir"); !flag.Changed || flag.Value.String() == "" {
		path, err := os.MkdirTemp("", "countersign-demo-")
		return demoDir{datadir.Dir(path), true}, err
	}
	dir, err := DataDir(command)
	if err != nil {
		return demoDir{}, err
	}
	d := demoDir{Dir: dir}
	marker := filepath.Join(string(dir), "demo.txt")
	used := slices.ContainsFunc([]string{dir.OwnerToken(), dir.Database(), dir.Temporal(), dir.Mailbox(), dir.SigningKey(), dir.SecretKey()}, exists)
	if usual, _ := datadir.Default(); dir == usual || exists(dir.Config()) || (used && !exists(marker)) {
		return d, d.refusal()
	}
	if err := dir.Create(); err != nil {
		return d, err
	}
	_, err = datadir.ReadOrCreate(marker, []byte("countersign demo made this folder, and may use it again.\n"))
	return d, err
}

func (d demoDir) refusal() error {
	return fmt.Errorf("%s is the folder of a real installation, which the demo leaves alone; give --data-dir a new folder", d.Dir)
}

// addSampleMail puts the sample mail in the mailbox, unless an account has been connected since the last demo.
func (d demoDir) addSampleMail(ctx context.Context, api *client.Client) error {
	for connection, err := range api.ListConnections(ctx) {
		if err != nil {
			return err
		}
		if connection.Status != domain.ConnectionNone {
			return d.refusal()
		}
	}
	return demo.Deliver(filepath.Join(d.Mailbox(), "inbox"))
}

func (d demoDir) close() error {
	if !d.temporary {
		return nil
	}
	err := os.RemoveAll(string(d.Dir))
	if runtime.GOOS == "windows" {
		return nil // It cannot remove the files that the embedded Temporal keeps open, which hold no content.
	}
	return err
}

func exists(path string) bool {
	_, err := os.Lstat(path) //nolint:gosec // The person names the folder.
	return err == nil
}
