package web

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// visitor is a connection that notes the deadline under which its body is read.
type visitor struct {
	http.ResponseWriter
	body              *strings.Reader
	deadline, reading time.Time
}

func (v *visitor) SetReadDeadline(deadline time.Time) error {
	v.deadline = deadline
	return nil
}

func (v *visitor) Read(into []byte) (int, error) {
	v.reading = v.deadline
	return v.body.Read(into)
}

func TestFormIsReadUnderADeadlineAndItsPageIsNot(t *testing.T) {
	v := &visitor{ResponseWriter: httptest.NewRecorder(), body: strings.NewReader("digest=abc")}
	r := &request{Request: httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/", v), w: v}
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	require.NoError(t, r.readForm(maxFormBytes))
	assert.Equal(t, "abc", r.PostForm.Get("digest"))
	assert.NotZero(t, v.reading)
	assert.Zero(t, v.deadline)
}
