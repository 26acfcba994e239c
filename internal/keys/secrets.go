package keys

import (
	"bytes"
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/countersign/countersign/domain"
)

// Secrets are the server's own secrets, which no tool may pass to a model, a caller or the ledger.
// Tokens are recognized by their shape, since only their hashes are kept.
type Secrets []string

// shortestSecret is the fewest characters of a secret that is struck out of results and logs.
//
// shortestSecret passes over a word such as "none", given as the key of a local model.
const shortestSecret = 12

var tokenShape = regexp.MustCompile(`cs_[a-z]+_[a-z0-9]{52}`)

// Scrub strikes the secrets out of an error's message.
func (s Secrets) Scrub(err error) error {
	if coded, is := errors.AsType[*domain.Error](err); is && s.Redact(coded.Message) != coded.Message {
		scrubbed := *coded
		scrubbed.Message = s.Redact(coded.Message)
		return &scrubbed
	}
	return err
}

const redacted = "[secret]"

// Redact returns the text with each secret and token struck out.
func (s Secrets) Redact(text string) string {
	for _, secret := range s {
		if len(secret) >= shortestSecret {
			text = strings.ReplaceAll(text, secret, redacted)
		}
	}
	return tokenShape.ReplaceAllString(text, redacted)
}

// jsonText matches a string or a number in JSON.
var jsonText = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|-?\d[\d.eE+-]*`)

// RedactJSON is Redact for a tool's result. It keeps all the rest, since a stranger can write text in the shape of a token.
func (s Secrets) RedactJSON(result json.RawMessage) json.RawMessage {
	if !s.mayBeIn(result) {
		return result
	}
	return jsonText.ReplaceAllFunc(result, func(value []byte) []byte {
		text := string(value)
		_ = json.Unmarshal(value, &text) // A number stays as it is written.
		if s.Redact(text) == text {
			return value
		}
		quoted, _ := json.Marshal(s.Redact(text)) // Text always encodes.
		return quoted
	})
}

// mayBeIn spares most results the slow search. An escape could hide a secret from a plain one.
func (s Secrets) mayBeIn(result []byte) bool {
	return tokenShape.Match(result) || bytes.Contains(result, []byte(`\u`)) || slices.ContainsFunc(s, func(secret string) bool {
		return len(secret) >= shortestSecret && (bytes.Contains(result, []byte(secret)) || strings.ContainsAny(secret, "\"\\/\n\r\t"))
	})
}

// Hidden is the Secrets of a running process, which grow when an admin adds a model. A nil one holds none.
type Hidden struct {
	adding  sync.Mutex
	secrets atomic.Pointer[Secrets]
}

// Add hides these from now on.
func (h *Hidden) Add(secrets ...string) {
	h.adding.Lock()
	defer h.adding.Unlock()
	h.secrets.Store(new(slices.Concat(h.now(), secrets)))
}

func (h *Hidden) now() Secrets {
	if h == nil || h.secrets.Load() == nil {
		return nil
	}
	return *h.secrets.Load()
}

// Scrub is Secrets.Scrub.
func (h *Hidden) Scrub(err error) error { return h.now().Scrub(err) }

// Redact is Secrets.Redact.
func (h *Hidden) Redact(text string) string { return h.now().Redact(text) }

// RedactJSON is Secrets.RedactJSON.
func (h *Hidden) RedactJSON(result json.RawMessage) json.RawMessage {
	return h.now().RedactJSON(result)
}

// Hide returns a Hidden that begins with these secrets.
func Hide(secrets ...string) *Hidden {
	hidden := &Hidden{}
	hidden.Add(secrets...)
	return hidden
}
