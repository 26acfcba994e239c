package cli

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/countersign/countersign/domain"
)

func addBudgetFlags(flags *pflag.FlagSet, budget *domain.Budget, of string) {
	addCountFlag(flags, &budget.Steps, "steps", domain.MaxSteps, "the most steps "+of)
	addCountFlag(flags, &budget.Tokens, "tokens", domain.MaxTokens, "the most model tokens "+of)
}

// addCountFlag refuses zero, which the API would read as no bound given.
func addCountFlag(flags *pflag.FlagSet, count *int, name string, most int64, usage string) {
	flags.Func(name, usage+" (a `number`)", func(text string) (err error) {
		if *count, err = strconv.Atoi(text); err != nil || *count < 1 || int64(*count) > most {
			return fmt.Errorf("must be a whole number from 1 to %d", most)
		}
		return nil
	})
}

func addDurationFlag(flags *pflag.FlagSet, span *domain.Duration, name, usage string) {
	flags.Func(name, usage+", as a `duration` such as 90m or 2d (default "+domain.DefaultTimeout.String()+")",
		func(text string) error { return span.UnmarshalText([]byte(text)) })
}

// addToolsFlag keeps an empty list, which means no tools, apart from no list, which means all.
func addToolsFlag(flags *pflag.FlagSet, tools *[]domain.ToolName) {
	flags.Func("tools", "allow only these tools, as `names` with commas between (default: all)", func(text string) error {
		if *tools == nil {
			*tools = []domain.ToolName{}
		}
		for name := range strings.FieldsSeq(strings.ReplaceAll(text, ",", " ")) {
			*tools = append(*tools, domain.ToolName(name))
		}
		return nil
	})
}
