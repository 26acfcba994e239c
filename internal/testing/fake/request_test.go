package fake_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/internal/testing/fakegmail"
	"github.com/countersign/countersign/internal/testing/fakemcp"
	"github.com/countersign/countersign/internal/testing/fakeoidc"
)

func TestHalfSentRequestGetsNoAnswerAndIsNotCounted(t *testing.T) {
	t.Parallel()
	gmail := fakegmail.New(t)
	for _, address := range []string{
		gmail.TokenURL,
		gmail.APIURL + "gmail/v1/users/me/messages/send",
		gmail.APIURL + "gmail/v1/users/me/messages/1/modify",
		fakemcp.New(t).URL,
		fakeoidc.New(t).URL + "/token",
	} {
		target, err := url.Parse(address)
		require.NoError(t, err)
		caller, err := new(net.Dialer).DialContext(t.Context(), "tcp", target.Host)
		require.NoError(t, err)
		_, err = fmt.Fprintf(caller, "POST %s HTTP/1.1\r\nHost: %s\r\nAuthorization: Bearer %s\r\nContent-Length: 100\r\n\r\n{", target.RequestURI(), target.Host, fakemcp.Token)
		require.NoError(t, err)
		require.NoError(t, caller.(*net.TCPConn).CloseWrite())

		answer, err := bufio.NewReader(caller).ReadString('\n')
		assert.ErrorIs(t, err, io.EOF, "%s answered %s", address, answer)
		require.NoError(t, caller.Close())
	}
	assert.Zero(t, gmail.SendPosts())
}
