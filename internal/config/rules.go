package config

import (
	"strings"

	"github.com/goccy/go-yaml"

	"github.com/countersign/countersign/domain"
)

const maxRulesBytes = 64 << 10

// rulesText is a config that has only the section which a tenant's admins write too.
type rulesText struct {
	Assurance domain.Rules `yaml:"assurance"`
}

// ParseRules reads what was typed into a form's field.
func ParseRules(field, text string) (domain.Rules, error) {
	if len(text) > maxRulesBytes {
		return domain.Rules{}, domain.TooLarge(field, len(text), maxRulesBytes)
	}
	parsed, err := decode[rulesText](text)
	if err != nil {
		return domain.Rules{}, domain.Invalidf(field, "%v", err)
	}
	return parsed.Assurance, nil
}

// FormatRules writes what ParseRules reads.
func FormatRules(rules domain.Rules) (string, error) {
	text, err := domain.Canonical(map[string]domain.Rules{"assurance": rules})
	if err == nil {
		text, err = yaml.JSONToYAML(text)
	}
	return strings.Replace(string(text), "assurance: {}\n", "assurance:\n", 1), err
}
