package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/display"
)

// eraseOptions are the flags of erase.
type eraseOptions struct {
	domain.EraseRequest
	yes bool
}

func eraseCommand() *cobra.Command {
	e := &eraseOptions{}
	command := clientCommand("erase ID", "Erase for good the content of a run, or of a Work Item and all its runs", e.erase)
	flags := command.Flags()
	flags.BoolVar(&e.Lasting, "lasting", false, "also delete the lasting memories that came from it, and revoke the active grants that quote it")
	flags.BoolVar(&e.Preview, "preview", false, "only show what would be erased, and what would be left")
	flags.BoolVarP(&e.yes, "yes", "y", false, "erase without asking")
	command.MarkFlagsMutuallyExclusive("yes", "preview")
	return command
}

func (e *eraseOptions) erase(ctx context.Context, c *console, args []string) error {
	if c.json && !e.yes && !e.Preview {
		return errors.New("--json asks nothing, so give --yes or --preview")
	}
	name, erase, err := c.findErasable(ctx, args[0])
	if err != nil {
		return err
	}
	if !e.yes {
		preview, err := erase(domain.EraseRequest{Lasting: e.Lasting, Preview: true})
		if err != nil {
			return err
		}
		if err := report(c, preview, func() { c.showErasure(name, preview) }); err != nil || e.Preview || display.Erased(preview) == "" {
			return err
		}
		if !c.confirm(ctx, "Erase this? It cannot be undone.") {
			return errors.New("nothing was erased")
		}
	}
	done, err := erase(e.EraseRequest)
	if err != nil {
		return err
	}
	return report(c, done, func() { c.showErasure(args[0], done) })
}

func (c *console) findErasable(ctx context.Context, id string) (name string, erase func(domain.EraseRequest) (domain.Erasure, error), err error) {
	switch {
	case runKind.matches(id):
		run, err := c.findRun(ctx, id)
		return fmt.Sprintf("%s “%s”", run.ID, run.Title), func(request domain.EraseRequest) (domain.Erasure, error) { return c.api.EraseRun(ctx, run.ID, request) }, err
	case workItemKind.matches(id):
		item, err := c.findWorkItem(ctx, id)
		return fmt.Sprintf("%s “%s”", item.ID, item.Title), func(request domain.EraseRequest) (domain.Erasure, error) {
			return c.api.EraseWorkItem(ctx, item.ID, request)
		}, err
	default:
		return "", nil, fmt.Errorf("%q is not the id of a run or a Work Item, which looks like %s… or %s…", id, runKind.prefix, workItemKind.prefix)
	}
}

func (c *console) showErasure(name string, erasure domain.Erasure) {
	switch taken := display.Erased(erasure); {
	case taken == "":
		c.say("There is nothing more to erase of %s.", name)
	case erasure.Preview:
		c.say("Erasing %s takes the content of %s.", name, taken)
	default:
		c.say("Erased the content of %s. The ledger still says who decided what.", taken)
	}
	c.field("Runs", display.Listed(erasure.Runs))
	for _, remnant := range erasure.Left {
		c.field("Left", display.Remnant(remnant))
	}
	if erasure.LeftLasting() {
		c.say("With --lasting, those memories and grants go too.")
	}
	if erasure.Unwiped {
		c.say("The database's file could not be wiped yet. The server keeps trying, and its log says why.")
	}
	c.say("%s", display.OutOfReach)
}

// erasureText tells when content was erased, and at whose request.
func erasureText(at time.Time, by *domain.Actor) string {
	if by == nil || by.Kind == domain.ActorSystem {
		return timeText(at) + ", when retention ended"
	}
	return fmt.Sprintf("%s, at the request of %s (%s)", timeText(at), actorText(*by), by.TokenID)
}
