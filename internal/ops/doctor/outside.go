package doctor

import (
	"context"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/config"
	"github.com/countersign/countersign/internal/connector/gmail"
	"github.com/countersign/countersign/internal/connector/mcp"
	"github.com/countersign/countersign/internal/keys"
	"github.com/countersign/countersign/internal/store"
)

func (e *exam) consents(ctx context.Context) []Finding {
	const topic Topic = "Gmail"
	if e.records == nil || e.keys == nil || e.Gmail == nil {
		return []Finding{topic.skip("needs the config, the records and the keys")}
	}
	consents, err := e.records.Consents(ctx)
	switch {
	case err != nil:
		return []Finding{topic.fail(err.Error(), "Check the database.")}
	case len(consents) > 0:
		return each(ctx, consents, e.consent)
	case e.Gmail.ClientID != "":
		return []Finding{topic.warn("it is set up, but nobody has connected", "Run countersign connect gmail.")}
	default:
		return []Finding{topic.pass("not set up; mail goes to the local mailbox")}
	}
}

func (e *exam) consent(ctx context.Context, consent store.Consent) Finding {
	const reconnect = "Have its owner run countersign connect gmail."
	topic := Topic("Gmail " + consent.Account)
	if e.Gmail.ClientID == "" {
		return topic.fail("it is connected, but the config has no gmail section", "Put the section back, or run countersign disconnect gmail.")
	}
	if consent.Status != domain.ConnectionConnected {
		return topic.fail("its consent has stopped working", reconnect)
	}
	token, err := e.keys.Open(consent.Sealed, keys.TokenOf(consent.Owner))
	if err != nil {
		return topic.fail("its consent was encrypted with another secret.key", reconnect)
	}
	switch _, err := gmail.NewAccount(*e.Gmail, string(token)).Identify(ctx); domain.CodeOf(err) {
	case "":
		return topic.pass("Google honours its consent")
	case domain.CodeConnectionNeeded:
		return topic.fail(err.Error(), reconnect)
	default:
		return topic.fail(err.Error(), "Check this machine's way to Google, and that the OAuth client's project has the Gmail API enabled.")
	}
}

func (e *exam) mcpServers(ctx context.Context) []Finding {
	return each(ctx, e.MCPServers, func(ctx context.Context, settings config.MCPServer) Finding {
		topic := Topic("MCP " + settings.Name)
		// With nothing to redefine, a changed tool voids no proposal here.
		server, err := mcp.New(settings, e.Catalog, func(context.Context) error { return nil })
		if err == nil {
			server.Start(ctx)
			defer server.Close()
			err = server.Check(ctx)
		}
		if err != nil {
			return topic.fail(err.Error(), "Check its command or url, its variables, and its tools' names in the config.")
		}
		return topic.pass("it answers, and has each tool that the config names")
	})
}
