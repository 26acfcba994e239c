// Package fake holds what the fakes of outside services share. Each fake is a package beside it.
package fake

import (
	"bytes"
	"io"
	"net/http"
)

// ReadWhole waits for a request's body and returns it, and leaves it there to be read again. If the caller dies halfway,
// ReadWhole ends the handler: tests kill processes at any moment, and a request that never arrived must not be counted
// or judged. Call it before taking a lock, since a frozen caller can take for ever.
func ReadWhole(r *http.Request) []byte {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	return body
}
