package cli

import (
	"cmp"
	"context"
	"errors"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/countersign/countersign/client"
	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/demo"
	"github.com/countersign/countersign/internal/evidence"
	"github.com/countersign/countersign/internal/ops/datadir"
)

// showing is one run of the demo.
type showing struct {
	*console
	start  StartServer
	models ModelChoice
	yes    bool
	dir    demoDir
}

func demoCommand(start StartServer) *cobra.Command {
	s := &showing{start: start}
	command := &cobra.Command{
		Use:   "demo",
		Short: "See the main job on sample mail, with no account and no key",
		Long: "See the main job on sample mail, with no account and no key. No mail leaves this machine.\n" +
			"It works in a temporary folder, or in --data-dir if you want to keep the result.",
		Args: argumentsOfUse,
		RunE: func(command *cobra.Command, _ []string) (err error) {
			signal.Ignore(syscall.SIGPIPE) // Or output piped to head would kill the demo before it has cleaned up.
			s.console = newConsole(command)
			if s.dir, err = openDemoDir(command); err != nil {
				return err
			}
			if err = s.serve(command.Context()); err != nil && command.Context().Err() != nil {
				err = context.Cause(command.Context())
			}
			return errors.Join(err, s.dir.close())
		},
	}
	command.Flags().BoolVarP(&s.yes, "yes", "y", false, "approve without asking")
	command.Flags().StringVar(&s.models.Name, "model", "", "let this model do the work: one in the config, or else one at OPENAI_BASE_URL or OpenAI")
	command.Flags().StringVar(&s.models.ConfigFile, "config", "", "take the models, and nothing else, from this `file` (default: countersign.yaml here, if there is one)")
	return command
}

func (s *showing) serve(ctx context.Context) error {
	s.say("Starting a server with a mailbox of sample mail. No mail leaves this machine.")
	local, err := s.start(ctx, s.dir.Dir, s.models)
	if err != nil {
		return err
	}
	s.api = client.New(local.URL, local.Token)
	return errors.Join(s.show(ctx), local.Stop())
}

func (s *showing) show(ctx context.Context) error {
	server, serverErr := s.api.GetServer(ctx)
	models, modelsErr := s.api.ListModels(ctx).All()
	if err := cmp.Or(serverErr, modelsErr); err != nil {
		return err
	}
	if err := s.dir.stock(ctx, s.api); err != nil {
		return err
	}
	driver := domain.DriverExternal
	if len(models) > 0 {
		driver = domain.DriverAgent
		s.say("The agent works with the model %s, which is sent the sample mail that it reads.", models[0].Name)
	} else {
		s.say("No model is configured, so a fixed script makes the calls, as an external driver, and proposes a prepared draft. " +
			"The checks, the approval, the sending and the record are real. To see a model do the work, add --model NAME.")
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
	if err := s.play(ctx, run); err != nil {
		// A run left open would wake up in the next demo in this folder.
		_, _ = s.api.CancelRun(context.WithoutCancel(ctx), run.ID)
		return err
	}
	return s.prove(ctx, run.ID, server.PublicKey)
}

func (s *showing) prove(ctx context.Context, run domain.RunID, key domain.PublicKey) error {
	bundle, err := s.api.GetEvidence(ctx, run)
	if err != nil {
		return err
	}
	found, err := evidence.Verify(bundle, key)
	if err != nil {
		return err
	}
	s.blank()
	s.showEvidence(found, true)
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
