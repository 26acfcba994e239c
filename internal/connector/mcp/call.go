package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/config"
	"github.com/countersign/countersign/internal/connector"
)

const (
	// maxResultBytes is the size of a result, without its pictures. A read with a larger one fails; an action is executed, and only its result is
	// withheld.
	maxResultBytes = 1 << 20
	maxErrorLength = 2000
)

// notStartedCodes are the codes with which a server says that it never began. The SDK gives the other standard ones to a garbled answer too.
var notStartedCodes = []int64{jsonrpc.CodeMethodNotFound, jsonrpc.CodeInvalidParams}

// read calls a tool that has no effect. A call that was cut off is retried only if the server is down; if the server works, the call fails.
func (s *Server) read(ctx context.Context, over *link, own string, arguments json.RawMessage) (connector.Result, error) {
	calling, stop := context.WithTimeout(ctx, s.settings.CallTimeout())
	defer stop()
	answer, err := s.send(calling, over, own, arguments)
	if refused, is := errors.AsType[*denial](err); is && refused.renewed {
		answer, err = s.send(calling, over, own, arguments)
	}
	if refused, is := errors.AsType[*denial](err); is && refused.remedy != nil {
		return connector.Result{}, refused.remedy
	}
	if ctx.Err() != nil && err != nil {
		return connector.Result{}, ctx.Err()
	}
	if status := statusOf(err); status == http.StatusBadGateway || status == http.StatusServiceUnavailable {
		return connector.Result{}, s.unreached(err, "cannot be reached")
	}
	result, err := s.outcome(answer, err)
	switch {
	case err == nil:
		encoded, err := result.encode()
		return connector.Result{JSON: s.account.secrets().RedactJSON(encoded), Pictures: result.pictures}, err
	case domain.CodeOf(err) != domain.CodeOutcomeUnknown:
		return connector.Result{}, err
	case domain.AsError(err).Answered:
		return connector.Result{}, s.refusal("reports an error: %s", s.sanitize(resultOf(answer).Text))
	}
	if now := s.reach(ctx); now.err != nil {
		return connector.Result{}, now.err
	}
	return connector.Result{}, domain.Errorf(domain.CodeRefused, "%v", err)
}

func (s *Server) act(ctx context.Context, over *link, own string, arguments json.RawMessage) (domain.Receipt, error) {
	answer, err := s.outcome(s.send(ctx, over, own, arguments))
	if err != nil {
		return domain.Receipt{}, err
	}
	encoded, err := answer.encode()
	if err != nil { // The action happened all the same.
		encoded, err = result{Omitted: []string{err.Error()}}.encode()
	}
	return domain.Receipt{Result: s.account.secrets().RedactJSON(encoded), Pictures: answer.pictures}, err
}

func (s *Server) send(ctx context.Context, over *link, own string, arguments json.RawMessage) (*sdk.CallToolResult, error) {
	if s.settings.Shared && s.settings.URL == "" {
		s.stderr.withhold()
	}
	return over.call(ctx, &sdk.CallToolParams{Name: own, Arguments: arguments})
}

// outcome gives CodeUnavailable or CodeRateLimited for a call that never reached its tool, CodeRefused for one
// that the server turned down, and otherwise CodeOutcomeUnknown. A tool may report an error after it has acted.
func (s *Server) outcome(answer *sdk.CallToolResult, err error) (result, error) {
	rejection, rejected := errors.AsType[*jsonrpc.Error](err)
	network, _ := errors.AsType[*net.OpError](err)
	refused, denied := errors.AsType[*denial](err)
	_, hadNoToken := errors.AsType[*domain.Error](err)
	switch {
	case denied && domain.CodeOf(refused.remedy) == domain.CodeConnectionNeeded:
		// It has been sent, so it must not wait for the sign-in and then be sent again.
		return result{}, s.refusal("refused the call, which is not sent again. Before you ask for it anew, run countersign connect %s: %s", s.settings.Name, s.explain(refused))
	case denied:
		return result{}, s.refusal("refused the call: %s", s.explain(err))
	case hadNoToken || errors.Is(err, errNotSent) || network != nil && network.Op == "dial" || statusOf(err) == http.StatusTooManyRequests:
		return result{}, s.unreached(err, "cannot be reached")
	case rejected && slices.Contains(notStartedCodes, rejection.Code):
		return result{}, s.refusal("refused the call: %s", s.sanitize(rejection.Message))
	case err != nil:
		return result{}, s.unknownOutcome(s.explain(err))
	case answer.NeedsInput():
		return result{}, s.unknownOutcome("it asks for more input, which Countersign does not give")
	case answer.IsError:
		reported := domain.Errorf(domain.CodeOutcomeUnknown, "the MCP server %s reports an error, and may have acted before it: %s", s.settings.Name, s.sanitize(resultOf(answer).Text))
		reported.Answered = true
		return result{}, reported
	default:
		return resultOf(answer), nil
	}
}

func (s *Server) unknownOutcome(cause string) error {
	return domain.Errorf(domain.CodeOutcomeUnknown, "the call to the MCP server %s ended without a result: %s", s.settings.Name, cause)
}

// sanitize makes text from a server or the SDK safe to show. It removes the secrets, and the address, which may hold a key.
func (s *Server) sanitize(text string) string {
	for _, secret := range (config.MCPServers{s.settings}).Secrets() {
		text = strings.ReplaceAll(text, secret, "[secret]")
	}
	text = s.account.secrets().Redact(text)
	if s.settings.URL != "" {
		text = strings.ReplaceAll(text, s.settings.URL, "its url")
	}
	return domain.CleanText(domain.Excerpt(text, maxErrorLength))
}
