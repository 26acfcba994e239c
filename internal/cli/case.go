package cli

import (
	"cmp"
	"context"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/display"
)

var caseKind = kind{"cas_", "case"}

func caseCommand() *cobra.Command {
	return parentCommand("case", "Keep past runs as test cases for profiles",
		clientCommand("save RUN [NAME]", "Save a run that has ended as a test case", saveCase),
		listCommand("List test cases, newest first", listCases),
		clientCommand("delete CASE", "Delete a test case", deleteCase))
}

func saveCase(ctx context.Context, c *console, args []string) error {
	run, err := c.findRun(ctx, args[0])
	if err != nil {
		return err
	}
	request := domain.CaseRequest{RunID: run.ID}
	if len(args) > 1 {
		request.Name = args[1]
	}
	saved, err := c.api.SaveCase(ctx, request)
	if err != nil {
		return err
	}
	return report(c, saved, func() {
		c.say("Saved %s, with %s, %s and %d rejected.", saved.ID, display.Counted(saved.Reads, "recorded result"), display.Counted(saved.Wanted, "approved action"), saved.Rejected)
	})
}

func listCases(ctx context.Context, c *console, _ []string) error {
	return listed(c, c.api.ListCases(ctx), func(cases []domain.Case) {
		if len(cases) == 0 {
			c.say("No cases.")
			return
		}
		rows := [][]string{{"CASE", "PROFILE", "READS", "WANTED", "REJECTED", "NAME"}}
		for _, saved := range cases {
			rows = append(rows, []string{string(saved.ID), cmp.Or(saved.Profile, "-"), strconv.Itoa(saved.Reads), strconv.Itoa(saved.Wanted),
				strconv.Itoa(saved.Rejected), display.Gist(saved.Name, titleLength)})
		}
		c.table(rows)
	})
}

func deleteCase(ctx context.Context, c *console, args []string) error {
	saved, err := c.findCase(ctx, args[0])
	if err == nil {
		saved, err = c.api.DeleteCase(ctx, saved.ID)
	}
	if err != nil {
		return err
	}
	return report(c, saved, func() { c.say("Deleted %s.", saved.ID) })
}

func (c *console) findCase(ctx context.Context, given string) (domain.Case, error) {
	return only(caseKind, given, c.api.ListCases(ctx), func(saved domain.Case) domain.CaseID { return saved.ID })
}
