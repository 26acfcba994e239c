package config

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/countersign/countersign/domain"
)

// Extended thinking takes half of the output, and Anthropic accepts no less than 1,024 tokens for it.
const minExtendedOutputTokens = 2048

// effortWord leaves the choice of words to the provider, which adds new ones.
var effortWord = regexp.MustCompile(`^[a-z_-]{0,20}$`)

// Provider names a model's wire format.
type Provider string

const (
	// OpenAI is either of OpenAI's APIs, which Ollama, vLLM and llama.cpp also speak.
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

// Model is one model that agent runs can use. Its window, output limit, price and vision are zero unless the file gives them.
type Model struct {
	// Name is what runs call it. Default: its `model`.
	Name string `yaml:"name"`
	// Provider is `anthropic` for the Messages API, or `openai` for either of OpenAI's APIs, which most other servers also speak. Default:
	// `openai`.
	Provider Provider `yaml:"provider"`
	// API is `responses` or `chat`, for the provider `openai` only. Default: `responses` at OpenAI and Azure, `chat` elsewhere.
	API string `yaml:"api"`
	// BaseURL is the endpoint, such as http://127.0.0.1:11434/v1 for Ollama. Redirects are not followed. Default: the provider's own.
	BaseURL string `yaml:"base_url"`
	// Model is the provider's name for it, or at Azure that of your deployment. It is required.
	Model string `yaml:"model"`
	// APIKeyEnv holds the key. Default: OPENAI_API_KEY at OpenAI, ANTHROPIC_API_KEY at Anthropic, none elsewhere.
	APIKeyEnv Variable `yaml:"api_key_env"`
	// HeadersFrom are more headers, each with the variable that holds its value, as in `{anthropic-workspace-id: WORKSPACE}`.
	HeadersFrom map[string]Variable `yaml:"headers_from"`
	// ContextTokens is the window, for input and output together. It is at least [domain.MinContextTokens]. Default: from the model's server, or
	// else the built-in catalogue.
	ContextTokens int `yaml:"context_tokens"`
	// MaxOutputTokens is the longest reply, reasoning included. Default: the model's own limit, within a quarter of the window and a fixed cap.
	MaxOutputTokens int `yaml:"max_output_tokens"`
	// Thinking is for the provider `anthropic` only. `adaptive` lets the model decide how much to think. `extended` allows half of the reply for
	// it, and needs a max_output_tokens of [minExtendedOutputTokens] or more. Default: the model's own.
	Thinking Thinking `yaml:"thinking"`
	// ReasoningEffort is how hard it reasons, in the provider's word, such as `low` or `high`. Default: the model's own.
	ReasoningEffort string `yaml:"reasoning_effort"`
	// Vision is whether it can see pictures. Default: from the model's server or the catalogue, or else pictures are tried.
	Vision *bool `yaml:"vision"`
	// Price is what a million tokens cost. A model with no known price cannot be used under a bound in money. Default: from the model's server, or
	// else the catalogue.
	Price *Price `yaml:"price"`
	// Region is your own label, which a run can require. Letter case does not matter.
	Region string `yaml:"region"`
	// Capabilities are more such labels.
	Capabilities []string `yaml:"capabilities"`
	// Classification is the most sensitive data that it may be sent: `public`, `internal`, `confidential` or `restricted`. Default: `internal`.
	Classification domain.Classification `yaml:"classification"`
}

// Spec returns what the file says of a model that Parse or Prefer has checked.
func (m Model) Spec() domain.ModelSpec {
	return domain.ModelSpec{
		Name: m.Name, Provider: string(m.Provider), ContextTokens: m.ContextTokens, MaxOutputTokens: m.MaxOutputTokens,
		Price: m.Price.withDefaults(m.Provider), Vision: m.Vision, Region: m.Region, Classification: m.Classification, Capabilities: m.Capabilities,
	}
}

func (c *Config) checkModels() error {
	for i, model := range c.Models {
		field := fmt.Sprintf("models[%d]", i)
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
	m.Provider = cmp.Or(normalize(m.Provider), OpenAI)
	m.API, m.ReasoningEffort = normalize(m.API), normalize(m.ReasoningEffort)
	m.Classification = cmp.Or(normalize(m.Classification), domain.Internal)
	m.Thinking, m.Region = normalize(m.Thinking), normalize(m.Region)
	for i, capability := range m.Capabilities {
		m.Capabilities[i] = normalize(capability)
	}
}

func normalize[Word ~string](word Word) Word {
	return Word(strings.ToLower(strings.TrimSpace(string(word))))
}

func (m *Model) check(field string) error {
	switch {
	case m.Provider != OpenAI && m.Provider != Anthropic:
		return domain.Invalidf(field+".provider", "must be anthropic, or openai, which serves any endpoint that speaks Chat Completions")
	case m.API != "" && m.Provider != OpenAI:
		return domain.Invalidf(field+".api", "is only for the provider openai")
	case m.API != "" && m.API != "responses" && m.API != "chat":
		return domain.Invalidf(field+".api", "must be responses or chat, or be left out")
	case !effortWord.MatchString(m.ReasoningEffort):
		return domain.Invalidf(field+".reasoning_effort", "must be one of the provider's words for it, such as low, medium or high")
	case m.ContextTokens != 0 && m.ContextTokens < domain.MinContextTokens:
		return domain.Invalidf(field+".context_tokens", "must be at least %d", domain.MinContextTokens)
	case m.MaxOutputTokens < 0:
		return domain.Invalidf(field+".max_output_tokens", "must be above 0")
	case m.ContextTokens != 0 && m.MaxOutputTokens >= m.ContextTokens:
		return domain.Invalidf(field+".max_output_tokens", "must be below context_tokens, which is %d", m.ContextTokens)
	case m.Thinking != "" && m.Provider != Anthropic:
		return domain.Invalidf(field+".thinking", "is only for the provider anthropic")
	case m.Thinking != "" && m.Thinking != Adaptive && m.Thinking != Extended:
		return domain.Invalidf(field+".thinking", "must be adaptive or extended, or be left out")
	case m.Thinking == Extended && cmp.Or(m.MaxOutputTokens, m.ContextTokens/4, minExtendedOutputTokens) < minExtendedOutputTokens:
		return domain.Invalidf(field+".max_output_tokens", "must be at least %d for extended thinking", minExtendedOutputTokens)
	case !slices.Contains(domain.Classifications, m.Classification):
		return domain.Invalidf(field+".classification", "must be one of %v", domain.Classifications)
	case slices.Contains(m.Capabilities, ""):
		return domain.Invalidf(fmt.Sprintf("%s.capabilities[%d]", field, slices.Index(m.Capabilities, "")), "must not be empty")
	}
	return domain.FirstError(domain.Require(field+".model", m.Model, domain.CheckLine), CheckURL(field+".base_url", m.BaseURL), m.Price.check(field+".price"),
		checkHeaders(field, m.HeadersFrom))
}

const (
	maxRate = 1_000_000
	// anthropicCacheWrite is what Anthropic charges to write its five-minute cache, as a multiple of the input rate.
	anthropicCacheWrite = 1.25
)

// Price is in dollars for a million tokens. A rate that is left out is nil, which differs from free.
type Price struct {
	// Input is the price of input. It is required.
	Input *domain.USD `yaml:"input"`
	// Output is the price of output. It is required.
	Output *domain.USD `yaml:"output"`
	// CachedInput is the price of input that is read from the provider's cache. Default: that of input.
	CachedInput *domain.USD `yaml:"cached_input"`
	// CacheWrite is the price of input that is written to that cache. Default: that of input, times [anthropicCacheWrite] for `anthropic`.
	CacheWrite *domain.USD `yaml:"cache_write"`
}

func (p *Price) check(field string) error {
	if p == nil {
		return nil
	}
	return domain.FirstError(checkRate(field+".input", p.Input), checkRate(field+".output", p.Output),
		checkRate(field+".cached_input", cmp.Or(p.CachedInput, p.Input)), checkRate(field+".cache_write", cmp.Or(p.CacheWrite, p.Input)))
}

func checkRate(field string, rate *domain.USD) error {
	if rate != nil && *rate >= 0 && *rate <= maxRate {
		return nil
	}
	return domain.Invalidf(field, "must be given in dollars for a million tokens, from 0 to %d", maxRate)
}

func (p *Price) withDefaults(provider Provider) *domain.Price {
	if p == nil {
		return nil
	}
	write := *p.Input
	if provider == Anthropic {
		write *= anthropicCacheWrite
	}
	return &domain.Price{Input: *p.Input, Output: *p.Output, CachedInput: *cmp.Or(p.CachedInput, p.Input), CacheWrite: *cmp.Or(p.CacheWrite, &write)}
}

// Prefer makes a model the default, by its name or else by its model. One that the file does not list is
// described by the environment.
func (c *Config) Prefer(name string) error {
	if name == "" {
		return nil
	}
	i := slices.IndexFunc(c.Models, func(listed Model) bool { return listed.Name == name })
	if i < 0 {
		i = slices.IndexFunc(c.Models, func(listed Model) bool { return listed.Model == name })
	}
	if i >= 0 {
		model := c.Models[i]
		c.Models = slices.Insert(slices.Delete(c.Models, i, i+1), 0, model)
		return nil
	}
	model := fromEnvironment(name)
	c.Models = slices.Insert(c.Models, 0, model)
	return CheckURL(string(vendors[model.Provider].baseURL), model.BaseURL)
}

// fromEnvironment takes a Claude model to be Anthropic's, unless only a Chat Completions gateway is set up.
func fromEnvironment(name string) Model {
	model := Model{Model: name, Provider: OpenAI}
	onlyGateway := vendors[OpenAI].baseURL.value() != "" && vendors[Anthropic].key.value() == "" && vendors[Anthropic].baseURL.value() == ""
	if strings.HasPrefix(strings.ToLower(name), "claude-") && !onlyGateway {
		model.Provider = Anthropic
	}
	own := vendors[model.Provider]
	model.BaseURL = own.baseURL.value()
	if own.key.value() != "" {
		model.APIKeyEnv = own.key
	}
	model.fillDefaults()
	return model
}
