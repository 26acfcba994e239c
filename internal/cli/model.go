package cli

import (
	"cmp"
	"context"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/display"
)

func modelCommand() *cobra.Command {
	return parentCommand("model", "List the server's models", listCommand("List the models, the default first", func(ctx context.Context, c *console, _ []string) error {
		return listed(c, c.api.ListModels(ctx), c.showModels)
	}))
}

func (c *console) showModels(models []domain.ModelSpec) {
	if len(models) == 0 {
		c.say("No models. List one under models in countersign.yaml, or start the server with --model NAME.")
		return
	}
	rows := [][]string{{"MODEL", "PROVIDER", "WINDOW", "IN/OUT PER MILLION", "REGION", "DATA UP TO", "CAPABILITIES"}}
	for _, model := range models {
		price := "-"
		if model.Price != nil {
			price = display.ExactDollars(model.Price.Input) + "/" + display.ExactDollars(model.Price.Output)
		}
		rows = append(rows, []string{model.Name, model.Provider, strconv.Itoa(model.ContextTokens), price,
			cmp.Or(model.Region, "-"), string(model.Classification), cmp.Or(display.Listed(model.Capabilities), "-")})
	}
	c.table(rows)
}
