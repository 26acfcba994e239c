package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/config"
)

const (
	maxResultBytes = 1 << 20
	maxComplaint   = 2000
)

// turnedAway are the codes with which a server says that it never began. The SDK gives the other standard ones to a garbled answer too.
var turnedAway = []int64{jsonrpc.CodeMethodNotFound, jsonrpc.CodeInvalidParams}

func (s *Server) read(ctx context.Context, over *link, own string, arguments json.RawMessage) (json.RawMessage, error) {
	calling, stop := context.WithTimeout(ctx, s.settings.Patience())
	defer stop()
	result, err := s.call(calling, over, own, arguments)
	switch {
	case err != nil && ctx.Err() != nil:
		return nil, ctx.Err()
	case err != nil:
		return nil, domain.Errorf(domain.CodeRefused, "%v", err)
	default:
		return result.encode()
	}
}

func (s *Server) act(ctx context.Context, over *link, own string, arguments json.RawMessage) (domain.Receipt, error) {
	answer, err := s.call(ctx, over, own, arguments)
	if err != nil {
		return domain.Receipt{}, err
	}
	encoded, err := answer.encode()
	if err != nil { // The action happened all the same.
		encoded, err = result{Omitted: []string{err.Error()}}.encode()
	}
	return domain.Receipt{Result: encoded}, err
}

// call returns CodeRefused when the call did not happen or its tool says that it failed, and otherwise CodeOutcomeUnknown.
func (s *Server) call(ctx context.Context, over *link, own string, arguments json.RawMessage) (result, error) {
	if s.settings.URL == "" {
		s.lastWords.withhold()
	}
	answer, err := over.call(ctx, &sdk.CallToolParams{Name: own, Arguments: arguments})
	rejection, rejected := errors.AsType[*jsonrpc.Error](err)
	network, _ := errors.AsType[*net.OpError](err)
	switch {
	case errors.Is(err, errNotSent) || network != nil && network.Op == "dial":
		return result{}, s.refusal("cannot be reached: %s", s.explain(err))
	case rejected && slices.Contains(turnedAway, rejection.Code):
		return result{}, s.refusal("refused the call: %s", s.showable(rejection.Message))
	case err != nil:
		return result{}, s.doubt(s.explain(err))
	case answer.NeedsInput():
		return result{}, s.doubt("it asks for more input, which Countersign does not give")
	case answer.IsError:
		return result{}, s.refusal("reports an error: %s", s.showable(resultOf(answer).Text))
	default:
		return resultOf(answer), nil
	}
}

func (s *Server) doubt(cause string) error {
	return domain.Errorf(domain.CodeOutcomeUnknown, "the call to the MCP server %s ended without a result: %s", s.settings.Name, cause)
}

// showable makes the words of a server, or of the SDK, fit for a message. An address too may hold a key.
func (s *Server) showable(text string) string {
	for _, secret := range (config.MCPServers{s.settings}).Secrets() {
		text = strings.ReplaceAll(text, secret, "[secret]")
	}
	if s.settings.URL != "" {
		text = strings.ReplaceAll(text, s.settings.URL, "its url")
	}
	return domain.Storable(domain.Excerpt(text, maxComplaint))
}
