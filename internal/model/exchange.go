package model

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/openai/openai-go/v3/packages/ssestream"
)

const (
	// hostedIdleTimeout is how long a model of a maker in the catalogue may stay silent.
	//
	// A model is silent while it reasons, and while it reads the request, which on a CPU is slow.
	hostedIdleTimeout = 5 * time.Minute
	// localIdleTimeout is how long any other model may stay silent.
	localIdleTimeout = 15 * time.Minute
	// maxReplyBytes is the size of what a model's reply says.
	//
	// maxReplyBytes bounds what a reply says. maxWireBytes also allows for an event around every token.
	maxReplyBytes = 2 << 20
	maxWireBytes  = 64 << 20
	maxErrorBytes = 64 << 10
	// maxParts is the most calls or blocks in a reply, which can be empty and so add nothing to its size.
	maxParts = 1024
)

// noRedirect refuses a redirect, which would carry the key and the conversation to another address.
func noRedirect(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }

// streamStart matches how a stream of events can begin.
var streamStart = regexp.MustCompile(`^(data|event|id|retry)?:`)

// exchange is the SDK's HTTP client for one request. It adds the endpoint's headers, and what neither SDK has: an idle
// timeout, a bound on size, and room for a server that answers a request for a stream with one JSON document.
type exchange struct {
	transport   http.RoundTripper
	header      http.Header
	idleTimeout time.Duration
	idle        *time.Timer
	body        io.Reader
	received    int

	began bool
	draft draft
	// whole is the reply if it was not a stream. The SDK then sees a stream without events.
	whole []byte
}

// Do sends the SDK's request.
func (x *exchange) Do(request *http.Request) (*http.Response, error) {
	maps.Copy(request.Header, x.header)
	response, err := (&http.Client{Transport: x.transport, CheckRedirect: noRedirect}).Do(request)
	if err != nil {
		return nil, err
	}
	events, err := x.open(response)
	if err != nil {
		_ = response.Body.Close() // The first error says more.
		return nil, err
	}
	response.Body = struct {
		io.Reader
		io.Closer
	}{events, response.Body}
	return response, nil
}

// open tells a stream from a document by its first character, since servers mislabel both.
func (x *exchange) open(response *http.Response) (io.Reader, error) {
	x.body = response.Body
	if response.StatusCode >= http.StatusMultipleChoices {
		body, _ := io.ReadAll(io.LimitReader(x, maxErrorBytes)) // The status is enough.
		return nil, &serverError{status: response.StatusCode, header: response.Header, body: body}
	}
	x.began = true
	body := bufio.NewReader(x)
	first, err := peekPastSpace(body)
	if err == nil && first == '{' {
		x.whole, err = io.ReadAll(body)
	} else if start, _ := body.Peek(len("event:")); err == nil && !streamStart.Match(start) {
		err = errNotAModel
	}
	// The SDKs drop a last event that no blank line follows.
	return io.MultiReader(body, strings.NewReader("\n\n")), err
}

func peekPastSpace(body *bufio.Reader) (rune, error) {
	for {
		first, _, err := body.ReadRune()
		switch {
		case errors.Is(err, io.EOF):
			return 0, errNoEnd
		case err != nil:
			return 0, err
		case !strings.ContainsRune(" \t\r\n\uFEFF", first):
			return first, body.UnreadRune()
		}
	}
}

// Read reads the response's body, and takes each read as a sign of life.
func (x *exchange) Read(into []byte) (int, error) {
	n, err := x.body.Read(into)
	x.idle.Reset(x.idleTimeout)
	if x.received += n; x.received > maxWireBytes {
		return 0, errTooLarge
	}
	return n, err
}

// draft is the part of an arriving reply that all APIs share.
type draft struct {
	onText func(piece string)
	text   strings.Builder
	size   int
}

// addText adds to the reply's text and passes it on.
func (d *draft) addText(piece string) {
	if d.countBytes(piece); piece == "" || d.size > maxReplyBytes {
		return
	}
	d.text.WriteString(piece)
	if d.onText != nil {
		d.onText(piece)
	}
}

// countBytes counts what is kept towards the bound on a reply's size.
func (d *draft) countBytes(pieces ...string) {
	for _, piece := range pieces {
		d.size += len(piece)
	}
}

// checkSize refuses a reply that has too many bytes, or too many calls and blocks.
func (d *draft) checkSize(parts int) error {
	if d.size > maxReplyBytes || parts > maxParts {
		return errTooLarge
	}
	return nil
}

// newCall reads blank arguments as none, except in a reply that was cut off before they came.
func newCall(name, arguments string, cutOff bool) Call {
	if strings.TrimSpace(arguments) == "" && !cutOff {
		arguments = "{}"
	}
	return Call{name, arguments}
}

// tokens keeps a count from a server within what a budget can add up.
func tokens[Number int64 | float64](count Number) int { return int(min(max(count, 0), math.MaxInt32)) }

// looseText is a JSON string, or the JSON itself where a server sends another kind of value in its place.
type looseText string

func (t *looseText) UnmarshalJSON(value []byte) error {
	if value[0] == '"' || string(value) == "null" {
		return json.Unmarshal(value, (*string)(t))
	}
	*t = looseText(value)
	return nil
}

// openAIReply is a reply in either of OpenAI's formats, as it arrives.
type openAIReply interface {
	// add takes one event, or else the whole reply.
	add(event []byte, whole bool) error
	finish() (Reply, error)
}

// readOpenAI hands on each event as it came, since the SDK's types lack the fields that compatible servers add.
func readOpenAI[Event interface{ RawJSON() string }](stream *ssestream.Stream[Event], x *exchange, reply openAIReply) (Reply, error) {
	stream = stream.WithEventsMode() // Otherwise the SDK takes "error": null for an error.
	defer func() { _ = stream.Close() }()
	for stream.Next() {
		if err := reply.add([]byte(stream.Current().RawJSON()), false); err != nil {
			return Reply{}, err
		}
	}
	if err := stream.Err(); err != nil {
		return Reply{}, err
	}
	if x.whole != nil {
		if err := reply.add(x.whole, true); err != nil {
			return Reply{}, err
		}
	}
	return reply.finish()
}

// parameters is the schema in the type that OpenAI's SDK takes.
func (f Function) parameters() (schema map[string]any, _ error) {
	if err := json.Unmarshal(f.Schema, &schema); err != nil {
		return nil, fmt.Errorf("the schema of %s: %w", f.Name, err)
	}
	return schema, nil
}
