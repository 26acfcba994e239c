package cli

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/display"
)

// evalOptions are the flags of eval.
type evalOptions struct {
	cases  []string
	detach bool
}

func evalCommand() *cobra.Command {
	e := &evalOptions{}
	command := clientCommand("eval CANDIDATE", "Try a profile's candidate beside its current version, on test cases", e.start)
	addListFlag(command.Flags(), &e.cases, "cases", "use only these cases, as `ids` with commas between (default: those of the profile, or of none)")
	command.Flags().BoolVarP(&e.detach, "detach", "d", false, "do not wait for the result")
	command.AddCommand(listCommand("List evaluations, newest first", listEvaluations),
		clientCommand("follow EVALUATION", "Wait for an evaluation's result, and show it", e.follow),
		clientCommand("cancel EVALUATION", "Cancel the trials that have not ended", withRecord((*console).findEvaluation, cancelEvaluation)))
	return command
}

func (e *evalOptions) start(ctx context.Context, c *console, args []string) error {
	candidate, err := c.findCandidate(ctx, args[0])
	request := domain.EvaluationRequest{Candidate: candidate}
	for i := 0; err == nil && i < len(e.cases); i++ {
		var saved domain.Case
		saved, err = c.findCase(ctx, e.cases[i])
		request.Cases = append(request.Cases, saved.ID)
	}
	if err != nil {
		return err
	}
	evaluation, err := c.api.StartEvaluation(ctx, request)
	if err != nil {
		return err
	}
	return e.reportResult(ctx, c, evaluation)
}

func (e *evalOptions) follow(ctx context.Context, c *console, args []string) error {
	evaluation, err := c.findEvaluation(ctx, args[0])
	if err != nil {
		return err
	}
	return e.reportResult(ctx, c, evaluation)
}

func (e *evalOptions) reportResult(ctx context.Context, c *console, evaluation domain.Evaluation) (err error) {
	if !e.detach {
		if evaluation, err = c.followEvaluation(ctx, evaluation); err != nil {
			return err
		}
	}
	if err := report(c, evaluation, func() { c.showEvaluation(evaluation) }); err != nil {
		return err
	}
	if evaluation.Result == domain.Worse || evaluation.Result == domain.Inconclusive {
		return fmt.Errorf("the result is %s", evaluation.Result)
	}
	return nil
}

func cancelEvaluation(ctx context.Context, c *console, evaluation domain.Evaluation) (err error) {
	if evaluation, err = c.api.CancelEvaluation(ctx, evaluation.ID); err != nil {
		return err
	}
	return report(c, evaluation, func() { c.showEvaluation(evaluation) })
}

func (c *console) findEvaluation(ctx context.Context, given string) (domain.Evaluation, error) {
	return lookUp(ctx, evaluationKind, given, c.api.GetEvaluation, c.api.ListEvaluations(ctx), func(found domain.Evaluation) domain.EvaluationID { return found.ID })
}

func (c *console) followEvaluation(ctx context.Context, evaluation domain.Evaluation) (domain.Evaluation, error) {
	c.waitForServer = true
	if !evaluation.Status.Ended() {
		c.say("Evaluating on %s. If you leave, it goes on; come back with:", display.Counted(len(evaluation.Cases), "case"))
		c.suggest("eval follow %s", evaluation.ID)
	}
	for !evaluation.Status.Ended() {
		next, err := withRetry(ctx, c, func() (domain.Evaluation, error) { return c.api.AwaitEvaluation(ctx, evaluation, time.Minute) })
		if err != nil {
			return evaluation, err
		}
		if next.Ended > evaluation.Ended {
			c.progress(time.Now(), display.Trials(next))
		}
		evaluation = next
	}
	return evaluation, nil
}

func (c *console) showEvaluation(evaluation domain.Evaluation) {
	current, candidate := display.ComparedVersions(evaluation)
	for _, result := range evaluation.Cases {
		c.blank()
		c.say("%s: %s", display.Gist(display.CaseName(result), titleLength), display.CaseResult(result))
		rows := [][]string{{"", current, candidate}}
		for _, measure := range display.ScoreRows(result) {
			rows = append(rows, []string{"  " + measure.Name, measure.Current, measure.Candidate})
		}
		c.table(append(rows, []string{"  Run", string(result.Current.RunID), string(result.Candidate.RunID)}))
	}
	c.blank()
	c.say("Evaluation %s: %s", evaluation.ID, display.Evaluation(evaluation))
}

func listEvaluations(ctx context.Context, c *console, _ []string) error {
	return reportList(c, c.api.ListEvaluations(ctx), func(evaluations []domain.Evaluation) {
		if len(evaluations) == 0 {
			c.say("No evaluations. For how to start one, see:")
			c.suggest("eval --help")
			return
		}
		rows := [][]string{{"EVALUATION", "CURRENT", "CANDIDATE", "STATUS", "RESULT"}}
		for _, evaluation := range evaluations {
			current, candidate := display.ComparedVersions(evaluation)
			rows = append(rows, []string{string(evaluation.ID), current, candidate, string(evaluation.Status), cmp.Or(string(evaluation.Result), "-")})
		}
		c.table(rows)
	})
}

func caseCommand() *cobra.Command {
	return parentCommand("case", "Keep past runs as test cases for profiles",
		clientCommand("save RUN [NAME]", "Save a run that has ended as a test case", saveCase),
		listCommand("List test cases, newest first", listCases),
		clientCommand("delete CASE", "Delete a test case", withRecord((*console).findCase, deleteCase)))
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
	return listAsTable(c, c.api.ListCases(ctx), "No cases.", []string{"CASE", "PROFILE", "READS", "WANTED", "REJECTED", "NAME"}, func(saved domain.Case) []string {
		return []string{string(saved.ID), cmp.Or(saved.Profile, "-"), strconv.Itoa(saved.Reads), strconv.Itoa(saved.Wanted),
			strconv.Itoa(saved.Rejected), display.Gist(saved.Name, titleLength)}
	})
}

func deleteCase(ctx context.Context, c *console, saved domain.Case) (err error) {
	if saved, err = c.api.DeleteCase(ctx, saved.ID); err != nil {
		return err
	}
	return report(c, saved, func() { c.say("Deleted %s.", saved.ID) })
}

func (c *console) findCase(ctx context.Context, given string) (domain.Case, error) {
	return findByPrefix(caseKind, given, c.api.ListCases(ctx), func(saved domain.Case) domain.CaseID { return saved.ID })
}
