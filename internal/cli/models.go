package cli

import (
	"cmp"
	"context"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/legible"
)

func modelsCommand() *cobra.Command {
	return clientCommand("models", "List the server's models, the default first", func(ctx context.Context, c *console, _ []string) error {
		models, err := c.api.Models(ctx).All()
		if err != nil {
			return err
		}
		return report(c, items[domain.ModelSpec]{models}, func() { c.showModels(models) })
	})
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
			price = dollars(model.Price.Input) + "/" + dollars(model.Price.Output)
		}
		rows = append(rows, []string{model.Name, model.Provider, strconv.Itoa(model.ContextTokens), price,
			cmp.Or(model.Region, "-"), string(model.Classification), cmp.Or(legible.Listed(model.Capabilities), "-")})
	}
	c.table(rows)
}
