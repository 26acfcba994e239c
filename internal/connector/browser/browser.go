// Package browser provides browser_open and browser_act, which drive a headless Chromium.
//
// Chromium has no network of its own. Each request that a page makes comes to the gate, which fetches it if it only reads from
// a site that the run may visit. One that can change something is held, and becomes a proposal that Relay sends without the page.
// All that a run's browser knows is saved after each call, so a running Chromium is only a cache, and any worker can build it again.
//
// That rules some sites out. There are no WebSockets, WebRTC, service workers or pop-up windows, and IndexedDB is not saved. A frame of
// another site is named and not read. A request that is streamed, or is neither a form nor text, is refused, since the owner could not be shown it.
package browser

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/connector"
	"github.com/countersign/countersign/internal/connector/webfetch"
	"github.com/countersign/countersign/internal/format/webaddress"
	"github.com/countersign/countersign/internal/keys"
	"github.com/countersign/countersign/internal/store"
)

const (
	target domain.Target = "web"
	// callTimeout covers waiting for a browser, building its page again, and the call itself.
	callTimeout = 3 * time.Minute
)

// Browsers are those of one process. Close ends them.
type Browsers struct {
	Store *store.Store
	Keys  *keys.Keys
	// Chromium is the program. If it is empty, it is looked for on PATH.
	Chromium string
	// Hosts may be visited without asking, and Guard says which addresses may be reached at all.
	Hosts []webaddress.HostPattern
	Guard webfetch.Guard

	pool pool
}

// Tools returns both tools. Each call begins as a read, and becomes a proposal if it comes upon something that needs consent.
func (b *Browsers) Tools() []connector.Tool {
	tools := []connector.Tool{{
		Name:        domain.ToolBrowserOpen,
		Class:       domain.ClassExternalCommunication,
		Description: "Open a page in a browser, to sign in or use forms. It gives the page's text, with a ref for each control.",
		Schema: `{"type": "object", "additionalProperties": false, "required": ["url"], "properties": {"url": {"type": "string"},
			"also": {"type": "array", "maxItems": 10, "items": {"type": "string"}, "description": "Blocked sites that the page needs."}}}`,
		View: &domain.View{
			Fields: []domain.ViewField{{Argument: "url", Label: "URL", Kind: domain.FieldTitle}, {Argument: "also", Label: "Other sites"}},
			Words:  domain.ViewWords{Noun: "site", Verb: "visit", Done: "visited"},
		},
		RecipientFields: []string{"also"},
		Check: func(arguments json.RawMessage) error {
			_, err := addressesIn(arguments)
			return err
		},
		Read:  b.open,
		Actor: visitor{b},
	}, {
		Name:  domain.ToolBrowserAct,
		Class: domain.ClassIrreversible,
		Description: "Do one thing on the open page. The owner approves what a click submits. " +
			"login fills a field with the stored user name or password; look reads the page again.",
		Schema: `{"type": "object", "additionalProperties": false, "required": ["action"], "properties": {
			"action": {"enum": ["click", "fill", "choose", "upload", "enter", "login", "look", "back", "reload"]}, "ref": {"type": "string"},
			"value": {"type": "string", "maxLength": 100000, "description": "Text, an option, or a file's name."},
			"picture": {"type": "boolean"}, "offset": {"type": "integer", "minimum": 0}}}`,
		Check: checkAct,
		Read:  b.act,
		Actor: submitter{b},
	}}
	for i := range tools {
		tools[i].Target, tools[i].OnRequest = connector.At(target), b.ready() != nil
		tools[i].Ready = func(context.Context, domain.Owner) error { return b.ready() }
		tools[i].Allowed = func(json.RawMessage) bool { return true }
	}
	return tools
}

func (b *Browsers) ready() error {
	_, err := findChromium(b.Chromium)
	return err
}

// addressesIn returns the address that a call of browser_open names, and then its other sites.
func addressesIn(arguments json.RawMessage) (addresses []*url.URL, err error) {
	wanted, err := connector.Decode[struct {
		URL  string   `json:"url"`
		Also []string `json:"also"`
	}](arguments)
	field := "arguments.url"
	for i, text := range append([]string{wanted.URL}, wanted.Also...) {
		address, parseErr := webaddress.Parse(field, text)
		addresses, err, field = append(addresses, address), domain.FirstError(err, parseErr), fmt.Sprintf("arguments.also[%d]", i)
	}
	return addresses, err
}

func (b *Browsers) open(ctx context.Context, request connector.Request) (connector.Result, error) {
	addresses, err := addressesIn(request.Arguments)
	if err := domain.FirstError(err, b.ready()); err != nil {
		return connector.Result{}, err
	}
	return b.visit(ctx, request, func(ctx context.Context, v *visit) (connector.Result, error) {
		if slices.ContainsFunc(addresses, func(address *url.URL) bool { return !v.allows(address) }) {
			action, _, err := visitor{b}.Describe(ctx, request)
			return connector.Result{Held: &action}, err
		}
		return v.open(ctx, addresses[0].String())
	})
}

// visitor is the effect of browser_open, which is to let a run visit sites.
type visitor struct{ *Browsers }

// Describe looks nothing up, since a DNS query would already carry a host's name out.
func (b visitor) Describe(_ context.Context, request connector.Request) (domain.Action, domain.Digest, error) {
	addresses, err := addressesIn(request.Arguments)
	var hosts []string
	for i := 0; err == nil && i < len(addresses); i++ {
		hosts, err = append(hosts, strings.ToLower(addresses[i].Host)), b.Guard.CheckHost(addresses[i])
	}
	return domain.Action{Target: target, Arguments: request.Arguments, Effect: fmt.Sprintf("Lets the agent use %s in its browser, for the rest of this run. "+
		"The site can learn whatever the agent types or uploads there, even before a form is submitted. Each form that it submits needs your approval.",
		strings.Join(hosts, " and "))}, "", err
}

func (b visitor) Prepare(ctx context.Context, _ domain.Owner, terms domain.Terms) (connector.Delivery, error) {
	addresses, addressErr := addressesIn(terms.Arguments)
	run, runErr := b.Store.Run(ctx, terms.RunID)
	proposal, proposalErr := b.Store.ProposalOf(ctx, terms.RunID, terms.ID)
	return connector.Delivery{Timeout: callTimeout, Do: func(ctx context.Context) (domain.Receipt, error) {
		result, err := b.visit(ctx, connector.Request{Run: *run}, func(ctx context.Context, v *visit) (connector.Result, error) {
			v.Sites.admit(addresses, proposal.GrantID)
			if err := v.save(ctx); err != nil {
				return connector.Result{}, err
			}
			return v.open(ctx, addresses[0].String())
		})
		return domain.Receipt{Result: result.JSON, Files: result.Files}, err
	}}, domain.FirstError(addressErr, runErr, proposalErr, b.ready())
}
