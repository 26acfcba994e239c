package fakemodel

import (
	"encoding/json"
	"fmt"
	"net/http"
)

// object is JSON on its way out.
type object map[string]any

// wire writes one response. It ignores errors, since the caller may have been killed.
type wire struct {
	http.ResponseWriter
	left <-chan struct{}
}

func (w wire) document(status int, body object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

// fail writes an error in a shape that fits both formats.
func (w wire) fail(status int, message string) {
	w.document(status, object{"type": "error", "error": object{"message": message}})
}

// event sends one event, under its type if it has one.
func (w wire) event(body object) {
	w.Header().Set("Content-Type", "text/event-stream")
	if name, ok := body["type"]; ok {
		_, _ = fmt.Fprintf(w, "event: %s\n", name)
	}
	data, _ := json.Marshal(body)
	_, _ = fmt.Fprintf(w, "data: %s\n\n", data)
}

// hold reports whether the caller is still there after the wait.
func (w wire) hold(until <-chan struct{}) bool {
	if until == nil {
		return true
	}
	_ = http.NewResponseController(w.ResponseWriter).Flush()
	select {
	case <-until:
		return true
	case <-w.left:
		return false
	}
}

// halves splits text, so that a reader has to join it.
func halves(text string) []string {
	letters := []rune(text)
	return []string{string(letters[:len(letters)/2]), string(letters[len(letters)/2:])}
}
