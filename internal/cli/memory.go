package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/display"
)

var memoryKind = kind{"mem_", "memory"}

func memoryCommand() *cobra.Command {
	show := clientCommand("show MEMORY", "Show an entry, and where it came from", func(ctx context.Context, c *console, args []string) error {
		return c.reportMemory(ctx, args[0])
	})
	return parentCommand("memory", "List, add, correct and delete what agents remember", listMemoriesCommand(), show,
		memoryAddCommand(), memoryLearnCommand(), memoryCorrectCommand(), clientCommand("delete MEMORY", "Delete an entry, so that it is never recalled", deleteMemory))
}

func listMemoriesCommand() *cobra.Command {
	var filter domain.MemoryFilter
	command := listCommand("List entries, newest first", func(ctx context.Context, c *console, _ []string) error {
		return listed(c, c.api.ListMemories(ctx, filter), c.showMemories)
	})
	addTextFlag(command.Flags(), &filter.Search, "search", "only entries with any of these `words`, the best match first")
	addChoiceFlag(command.Flags(), &filter.Kind, "kind", "only entries of this kind", "all", domain.MemoryUser, domain.MemoryProject, domain.MemoryEpisodic, domain.MemoryWorking)
	return command
}

func (c *console) showMemories(entries []domain.Memory) {
	if len(entries) == 0 {
		c.say("No entries.")
		return
	}
	rows := [][]string{{"MEMORY", "KIND", "SCOPE", "TEXT"}}
	for _, entry := range entries {
		rows = append(rows, []string{string(entry.ID), string(entry.Kind), string(entry.Scope), display.Gist(entry.Text, titleLength)})
	}
	c.table(rows)
}

func (c *console) findMemory(ctx context.Context, given string) (domain.Memory, error) {
	return lookUp(ctx, memoryKind, given, c.api.GetMemory, c.api.ListMemories(ctx, domain.MemoryFilter{}), func(entry domain.Memory) domain.MemoryID { return entry.ID })
}

func (c *console) reportMemory(ctx context.Context, given string) error {
	entry, err := c.findMemory(ctx, given)
	if err != nil {
		return err
	}
	return report(c, entry, func() { c.showMemory(entry) })
}

func (c *console) showMemory(entry domain.Memory) {
	c.say("Memory %s (%s)", entry.ID, entry.Kind)
	c.blank()
	c.block(entry.Text)
	c.blank()
	c.field("Reason", entry.Reason)
	c.field("Confidence", fmt.Sprint(entry.Confidence))
	c.field("Scope", joined(string(entry.Scope), string(entry.WorkItemID), string(entry.Classification)))
	c.field("Kept", display.MemoryLife(entry))
	c.field("Source", display.MemoryAuthor(entry)+" at "+moment(entry.CreatedAt))
	c.field("Run", string(entry.Source.RunID))
	c.field("Proposal", string(entry.Source.ProposalID))
	c.field("Edit", string(entry.Source.EditID))
	c.showOrigins(entry.Source.Provenance)
	if entry.CorrectedBy != nil {
		c.field("Corrected", "by "+who(*entry.CorrectedBy)+" at "+moment(entry.CorrectedAt))
	}
}

func deleteMemory(ctx context.Context, c *console, args []string) error {
	entry, err := c.findMemory(ctx, args[0])
	if err == nil {
		entry, err = c.api.DeleteMemory(ctx, entry.ID)
	}
	if err != nil {
		return err
	}
	return report(c, entry, func() { c.say("Deleted %s. It will not be recalled again.", entry.ID) })
}
