package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/countersign/countersign/domain"
)

const (
	defaultContextTokens = 128_000
	defaultOutputTokens  = 8192
	// Extended thinking takes half of the output, and Anthropic accepts no less than 1,024 tokens for it.
	minExtendedOutputTokens = 2048
)

// Provider names a model's wire format.
type Provider string

const (
	// OpenAI is Chat Completions, which Ollama, vLLM and llama.cpp also speak.
	OpenAI Provider = "openai"
	// Anthropic is the Messages API.
	Anthropic Provider = "anthropic"
)

// Thinking is how an Anthropic model is asked to think. Empty leaves it to the model.
type Thinking string

// The kinds of thinking. Which of them a model accepts is up to Anthropic.
const (
	Adaptive Thinking = "adaptive"
	Extended Thinking = "extended"
)

// Model is one model that agent runs can use.
type Model struct {
	Name            string                `yaml:"name"`
	Provider        Provider              `yaml:"provider"`
	BaseURL         string                `yaml:"base_url"`
	Model           string                `yaml:"model"`
	APIKeyEnv       Variable              `yaml:"api_key_env"`
	ContextTokens   int                   `yaml:"context_tokens"`
	MaxOutputTokens int                   `yaml:"max_output_tokens"`
	Thinking        Thinking              `yaml:"thinking"`
	Price           *Price                `yaml:"price"`
	Region          string                `yaml:"region"`
	Capabilities    []string              `yaml:"capabilities"`
	Classification  domain.Classification `yaml:"classification"`
}

// Spec returns what routing knows of a model that Parse or Prefer has checked.
func (m Model) Spec() domain.ModelSpec {
	return domain.ModelSpec{
		Name: m.Name, Provider: string(m.Provider), ContextTokens: m.ContextTokens, MaxOutputTokens: m.MaxOutputTokens,
		Price: m.Price.withDefaults(m.Provider), Region: m.Region, Classification: m.Classification, Capabilities: m.Capabilities,
	}
}

func (c *Config) checkModels() error {
	for i := range c.Models {
		model, field := &c.Models[i], fmt.Sprintf("models[%d]", i)
		model.fillDefaults()
		if slices.ContainsFunc(c.Models[:i], func(earlier Model) bool { return earlier.Name == model.Name }) {
			return domain.Invalidf(field+".name", "%q is the name of an earlier model", model.Name)
		}
		if err := model.check(field); err != nil {
			return err
		}
	}
	return nil
}

func (m *Model) fillDefaults() {
	m.Name = cmp.Or(m.Name, m.Model)
	m.Provider = cmp.Or(label(m.Provider), OpenAI)
	m.ContextTokens = cmp.Or(m.ContextTokens, defaultContextTokens)
	m.MaxOutputTokens = cmp.Or(m.MaxOutputTokens, min(defaultOutputTokens, m.ContextTokens/4))
	m.Classification = cmp.Or(label(m.Classification), domain.Internal)
	m.Thinking, m.Region = label(m.Thinking), label(m.Region)
	for i, capability := range m.Capabilities {
		m.Capabilities[i] = label(capability)
	}
}

func label[Word ~string](word Word) Word {
	return Word(strings.ToLower(strings.TrimSpace(string(word))))
}

func (m *Model) check(field string) error {
	switch {
	case m.Provider != OpenAI && m.Provider != Anthropic:
		return domain.Invalidf(field+".provider", "must be anthropic, or openai, which serves any endpoint that speaks Chat Completions")
	case m.ContextTokens < domain.MinContextTokens:
		return domain.Invalidf(field+".context_tokens", "must be at least %d", domain.MinContextTokens)
	case m.MaxOutputTokens < 1 || m.MaxOutputTokens >= m.ContextTokens:
		return domain.Invalidf(field+".max_output_tokens", "must be above 0 and below context_tokens, which is %d", m.ContextTokens)
	case m.Thinking != "" && m.Provider != Anthropic:
		return domain.Invalidf(field+".thinking", "is only for the provider anthropic")
	case m.Thinking != "" && m.Thinking != Adaptive && m.Thinking != Extended:
		return domain.Invalidf(field+".thinking", "must be adaptive or extended, or be left out")
	case m.Thinking == Extended && m.MaxOutputTokens < minExtendedOutputTokens:
		return domain.Invalidf(field+".max_output_tokens", "must be at least %d for extended thinking", minExtendedOutputTokens)
	case !slices.Contains(domain.Classifications, m.Classification):
		return domain.Invalidf(field+".classification", "must be one of %v", domain.Classifications)
	case slices.Contains(m.Capabilities, ""):
		return domain.Invalidf(fmt.Sprintf("%s.capabilities[%d]", field, slices.Index(m.Capabilities, "")), "must not be empty")
	}
	return cmp.Or(domain.Require(field+".model", m.Model, domain.CheckLine), CheckURL(field+".base_url", m.BaseURL), m.Price.check(field+".price"))
}
