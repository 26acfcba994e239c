package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/countersign/countersign/client"
	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/display"
)

func answerCommand() *cobra.Command {
	return clientCommand("answer QUESTION [TEXT]", "Answer a question from the agent", func(ctx context.Context, c *console, args []string) error {
		question, err := c.findQuestion(ctx, args[0])
		switch {
		case err != nil:
		case len(args) > 1:
			question, err = c.answer(ctx, question, args[1])
		case question.Status != domain.QuestionPending:
			err = fmt.Errorf("the question is already %s", question.Status)
		case c.json:
			err = errors.New("--json asks nothing, so give the answer after the id")
		default:
			question, err = c.askQuestion(ctx, question)
		}
		if err != nil {
			return err
		}
		if question.Status != domain.QuestionAnswered {
			return fmt.Errorf("not answered; the question is %s", question.Status)
		}
		return report(c, question, func() { c.say("Answered: %s", display.Gist(question.Answer, gistLength)) })
	})
}

// askQuestion puts a pending question to the person, and returns it as it then stands: still pending if it was skipped.
func (c *console) askQuestion(ctx context.Context, question domain.Question) (domain.Question, error) {
	c.blank()
	c.showQuestion(question)
	c.showAsker(ctx, question.RunID)
	c.blank()
	open, stop := c.until(ctx, question.RunID, func(event domain.Event) bool {
		return event.Data.QuestionID == question.ID && event.Type != domain.EventQuestionAsked
	})
	defer stop()
	line, err := c.askAfterShowing(open, "Your answer (Enter to skip):")
	after := question
	if line != "" {
		after, err = c.answer(ctx, question, resolveChoice(question.Choices, domain.CleanText(line)))
	}
	switch {
	case errors.Is(err, io.EOF):
		return question, nil
	case errors.Is(err, errDecidedElsewhere), client.CodeOf(err) == domain.CodeWrongState:
		if after, err = c.getQuestion(ctx, question.ID); err == nil {
			c.say("That no longer waits for you: it is now %s.", after.Status)
		}
	}
	c.blank()
	return after, err
}

func (c *console) answer(ctx context.Context, question domain.Question, text string) (domain.Question, error) {
	return withRetry(ctx, c, func() (domain.Question, error) {
		return c.api.AnswerQuestion(ctx, question.ID, domain.AnswerRequest{Answer: text})
	})
}

func (c *console) showQuestion(question domain.Question) {
	c.say("Question %s (%s)", question.ID, question.Status)
	c.block(question.Question)
	for i, choice := range question.Choices {
		label := "  - "
		if numbered(question.Choices) {
			label = fmt.Sprintf("  %d. ", i+1)
		}
		c.wrap(label, "      ", choice)
	}
	c.field("Answer", question.Answer)
}

// numbered reports whether the choices can be picked by number. They cannot if one is itself a number, since "2" could
// then mean two things.
func numbered(choices []string) bool {
	return !slices.ContainsFunc(choices, func(choice string) bool {
		_, err := strconv.Atoi(choice)
		return err == nil
	})
}

func resolveChoice(choices []string, line string) string {
	if n, err := strconv.Atoi(line); err == nil && n >= 1 && n <= len(choices) && numbered(choices) {
		return choices[n-1]
	}
	return line
}
