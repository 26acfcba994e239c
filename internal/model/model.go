// Package model talks to language models, in three wire formats: OpenAI's Responses and Chat Completions, and
// Anthropic's Messages. A Model is one entry of the config. It answers a Request with a Reply, and knows its window, its price
// and whether it can see from the config, or else from its endpoint, or else from the catalogue that is built in.
package model

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"sync"

	"github.com/countersign/countersign/domain"
)

const (
	// assumedWindow is a model's window, in tokens, when neither the config, its server nor the catalogue gives one.
	assumedWindow = 128_000
	// reasoningOutput is the most tokens of a reply unless the config sets max_output_tokens. It leaves room for reasoning, which counts towards
	// them.
	reasoningOutput = 32_000
	// plainOutput is the same where a model's own limit is unknown, since servers refuse a larger one than theirs. It does not apply to the
	// Responses API.
	plainOutput = 8192
)

// Model is one entry of the config: a Provider, with the name that runs know it by and what is known of its window and
// price. Call Complete to ask for a turn, and Spec for the figures that routing and budgets use. It is safe for concurrent use.
type Model struct {
	Provider
	// Given is what the config says. Its window, output limit, price and vision may be zero.
	Given domain.ModelSpec

	endpoint *endpoint
	listed   Facts

	mutex    sync.Mutex
	served   description
	answered bool
}

// New returns the model at an endpoint. It makes no request.
func New(settings Settings, given domain.ModelSpec) *Model {
	e := newEndpoint(settings)
	m := &Model{Provider: e.provider(), Given: given, endpoint: e, listed: listed(e.host, e.Model)}
	if e.API == Responses {
		m.listed.MaxOutput = cmp.Or(m.listed.MaxOutput, reasoningOutput)
	}
	return m
}

// Models are a server's models, the default first.
type Models []*Model

// Specs returns what routing knows of them now.
func (models Models) Specs() []domain.ModelSpec {
	specs := make([]domain.ModelSpec, len(models))
	for i, each := range models {
		specs[i] = each.Spec()
	}
	return specs
}

// Named returns the model that runs know by this name. It must be one of them.
func (models Models) Named(name string) *Model {
	return models[slices.IndexFunc(models, func(each *Model) bool { return each.Given.Name == name })]
}

// Learn asks, in parallel, each endpoint that has not answered yet. It makes no server load a model.
func (models Models) Learn(ctx context.Context) {
	var asking sync.WaitGroup
	for _, each := range models {
		if each.Unanswered() {
			asking.Go(func() { each.Learn(ctx, false) })
		}
	}
	asking.Wait()
}

// Spec returns what routing knows of the model now.
func (m *Model) Spec() domain.ModelSpec {
	spec, served := m.Given, m.description()
	known := served.or(m.listed)
	spec.ContextTokens = cmp.Or(spec.ContextTokens, known.Window, assumedWindow)
	spec.Price, spec.Vision = cmp.Or(spec.Price, known.Price), cmp.Or(spec.Vision, known.Vision)
	if spec.MaxOutputTokens == 0 || spec.MaxOutputTokens >= spec.ContextTokens {
		spec.MaxOutputTokens = max(min(cmp.Or(known.MaxOutput, plainOutput), reasoningOutput, spec.ContextTokens/4), 1)
	}
	return spec
}

func (m *Model) description() description {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	return m.served
}

// worthAsking reports whether the endpoint is worth asking, because it may know more than the catalogue.
func (m *Model) worthAsking() bool {
	return m.endpoint != nil && (m.endpoint.host == "" || m.listed.Window == 0)
}

// Unanswered reports whether the endpoint has yet to say what it knows of the model.
func (m *Model) Unanswered() bool {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	return m.worthAsking() && !m.answered
}

// Learn asks the endpoint for the model's window and price. If it does not answer, what was known stays, and
// the next request will show why. With load, a server that has to load the model to answer does so.
func (m *Model) Learn(ctx context.Context, load bool) {
	if !m.worthAsking() {
		return
	}
	found, err := m.endpoint.describe(ctx, load)
	m.mutex.Lock()
	defer m.mutex.Unlock()
	found.Facts, found.ollama = found.or(m.served.Facts), found.ollama || err != nil && m.served.ollama
	m.served, m.answered = found, err == nil
}

// WindowSource says where the window in the Spec comes from.
type WindowSource string

// The sources, in the order in which they count.
const (
	FromConfig    WindowSource = "the config"
	FromEndpoint  WindowSource = "its server"
	FromCatalogue WindowSource = "the catalogue"
	Assumed       WindowSource = ""
)

// WindowSource says where the model's window comes from now.
func (m *Model) WindowSource() WindowSource {
	switch {
	case m.Given.ContextTokens > 0:
		return FromConfig
	case m.description().Window > 0:
		return FromEndpoint
	case m.listed.Window > 0:
		return FromCatalogue
	default:
		return Assumed
	}
}

// ServedWindow is the window as the endpoint gives it, or zero.
func (m *Model) ServedWindow() int { return m.description().Window }

// Listed returns the names of all the models that the endpoint lists.
func (m *Model) Listed() []string { return m.description().names }

// MayCut reports whether the server might drop part of a request without an error. Hosted models refuse it instead.
func (m *Model) MayCut() bool {
	served := m.description()
	return served.ollama || m.endpoint != nil && m.endpoint.host == "" && served.Window == 0 && m.listed.Window == 0
}

// Provider is one model behind one endpoint. It makes one request and never retries: the run does.
type Provider interface {
	Complete(context.Context, Request) (Reply, error)
}

// Role says who speaks.
type Role string

// The roles of a conversation.
const (
	System    Role = "system"
	User      Role = "user"
	Assistant Role = "assistant"
	Tool      Role = "tool"
)

// Message is one entry of a conversation.
type Message struct {
	Role Role
	Text string
	// Calls are an assistant's. CallID is the call that a tool message answers.
	Calls  []domain.MessageCall
	CallID domain.CallID
	// Pictures come with a tool message, or with a user message that reports the outcomes of calls.
	Pictures []Picture
	// Native is the Reply.Native of an assistant message. It is given only to the model that wrote it.
	Native json.RawMessage
}

// Function is a tool as the model sees it.
type Function struct {
	Name        domain.ToolName
	Description string
	// Schema must be one that PlainSchema gave.
	Schema json.RawMessage
}

// Request is one turn's input.
type Request struct {
	Messages  []Message
	Functions []Function
	// MaxOutputTokens bounds the reply, thinking included. The budget counts on it.
	MaxOutputTokens int
	// OnText, if set, is called with each piece of the reply's text as it arrives.
	OnText func(piece string)
}

// Reply is one turn's output. The provider's own call ids are dropped: they can be empty or repeated.
type Reply struct {
	Text  string
	Calls []Call
	// Usage is zero if the provider does not say.
	Usage domain.ModelUsage
	// Native holds what the provider wants back with this message, such as thinking blocks or thought signatures.
	Native json.RawMessage
	// Began is set, also beside an error, once the provider has started to answer and so may charge for the call.
	Began bool
	// CutOff is set if the reply stopped at a limit or a filter.
	CutOff bool
}

// Call is a tool call as the model wrote it. The arguments may not be JSON.
type Call struct {
	Name      string
	Arguments string
}
