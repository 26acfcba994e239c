package agent

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/runstate"
	"github.com/countersign/countersign/internal/connector"
	"github.com/countersign/countersign/internal/model"
	"github.com/countersign/countersign/internal/store"
)

//go:embed prompt.md
var prompt string

// source is what a turn's request is made from. It does not grow with the run: of the messages
// that compaction has left out, it holds only memos.
type source struct {
	run          domain.Run
	catalog      *connector.Catalog
	zone         *time.Location
	system, task string
	functions    []model.Function
	// outside names the functions that are not built in. Unoffered are the tools that the model has to look up.
	outside, unoffered []domain.ToolName
	// lookup is offered in place of those.
	lookup []model.Function
	window
	// lasting and working are the entries of memory to send, as far as there is room.
	lasting, working []domain.Memory
}

func (a *Agent) gather(ctx context.Context, tx *store.RunTx, run domain.Run) (s source, err error) {
	q := tx.Tx.Queries
	item, err := q.Task(ctx, run)
	if err != nil {
		return s, err
	}
	profile, err := q.ProfileOrNone(ctx, run.Owner, run.Contract.Profile.Name, run.Contract.Profile.Version)
	if err != nil {
		return s, err
	}
	zone, err := q.ZoneOf(ctx, run.Owner)
	if err != nil {
		return s, err
	}
	s = source{run: run, zone: zone, system: system(run, profile, zone), task: task(*item)}
	if runstate.MayDelegateReplies(run) {
		if granted, err := q.BeganWithMailGrant(ctx, run); err != nil {
			return s, err
		} else if granted {
			s.system += grantAdvice
		}
	}
	if s.catalog, err = a.Catalog.Of(ctx, q, run.Owner); err != nil {
		return s, err
	}
	var errs [4]error
	s.window, errs[0] = a.window(ctx, q, run)
	s.transcript = append(s.transcript, tx.Messages...) // Taking the lease delivers the owner's messages.
	// result_read is offered from the start, since adding a tool later would change how every request begins.
	s.functions, errs[1] = functionsOf(s.catalog, append(slices.Clone(run.Tools), domain.ToolResultRead)...)
	s.lookup, errs[2] = functionsOf(s.catalog, domain.ToolLookup)
	s.outside = outsideTools(s.catalog, run.Tools)
	errs[3] = s.recall(ctx, q, *item)
	return s, errors.Join(errs[:]...)
}

const grantAdvice = "\n\nThe owner has granted some mail in advance. A grant covers no mail of yours once you have searched the mailbox, or read " +
	"anything else that its recipient was not meant to see. So where a reply needs only its own thread, the task and the shareable documents, " +
	"call delegate with the preset replier and the message's id, once for each message. Write the other replies yourself, and they wait for the owner."

func system(run domain.Run, profile domain.Profile, zone *time.Location) string {
	contract := run.Contract
	text := prompt + "\nThis run began on " + run.Began().In(zone).Format("Monday, 2 January 2006, at 15:04 MST (UTC-07:00)") + ", in the owner's time zone."
	if contract.Profile.Name != "" {
		text += "\n\nThe owner's standing instructions:\n" + profile.Briefing(run.Tools)
	}
	if run.Depth() > 0 {
		text += "\n\nYour task comes from another agent that works for the owner, and your last reply goes to that agent."
	}
	if contract.OutputSchema != nil {
		text += "\n\nYour last reply must be JSON and nothing else, and satisfy this schema:\n" + string(contract.OutputSchema)
	}
	return text
}

func task(item domain.WorkItem) string {
	var text strings.Builder
	if !strings.HasPrefix(item.Instructions, item.Title) {
		text.WriteString(item.Title + "\n\n")
	}
	text.WriteString(item.Instructions)
	for _, rule := range item.Acceptance {
		text.WriteString("\nYour last reply is accepted only if: " + cmp.Or(rule.Message, rule.Require))
	}
	if len(item.Documents) > 0 {
		text.WriteString("\n\nDocuments that come with this task:")
	}
	for _, document := range item.Documents {
		fmt.Fprintf(&text, "\n- %s (%s, %d bytes)", document.Name, document.MediaType, document.Size)
		if document.Shareable {
			text.WriteString(", shareable")
		}
	}
	return text.String()
}
