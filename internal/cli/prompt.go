package cli

import (
	"context"
	"errors"
	"io"
	"strings"

	"github.com/countersign/countersign/domain"
)

// errOvertaken ends a prompt whose subject no longer needs an answer.
var errOvertaken = errors.New("decided elsewhere")

// ask returns the line that answers a prompt, or io.EOF if there is nobody to ask.
func (c *console) ask(ctx context.Context, prompt string) (string, error) {
	if c.json {
		return "", io.EOF
	}
	c.prompt(prompt)
	line, err := c.keys.read(ctx)
	switch {
	case err != nil:
		c.blank()
	case c.keys.terminal == nil:
		c.verbatim(line) // A terminal has echoed it already.
	}
	return line, err
}

func isYes(answer string) bool {
	return strings.EqualFold(answer, "y") || strings.EqualFold(answer, "yes")
}

// askAfresh is for a prompt about something that has just been shown.
func (c *console) askAfresh(ctx context.Context, prompt string) (string, error) {
	if !c.json {
		if err := c.keys.forgetTypeAhead(); err != nil {
			return "", err
		}
	}
	return c.ask(ctx, prompt)
}

// until returns a context that ends with errOvertaken once the run has an event that matches.
func (c *console) until(ctx context.Context, run domain.RunID, matches func(domain.Event) bool) (context.Context, func()) {
	ctx, end := context.WithCancelCause(ctx)
	go func() {
		for event, err := range c.api.FollowRun(ctx, run, 0) {
			if err == nil && matches(event) {
				end(errOvertaken)
				return
			}
		}
	}()
	return ctx, func() { end(nil) }
}
