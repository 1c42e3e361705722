package target

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestAFailureAtASecretURLGivesOnlyItsKind(t *testing.T) {
	babbler := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if socket, _, err := http.NewResponseController(w).Hijack(); err == nil {
			_, _ = io.WriteString(socket, "hunter2\r\n\r\n")
			socket.Close()
		}
	}))
	defer babbler.Close()
	untrusted := httptest.NewTLSServer(http.NotFoundHandler())
	defer untrusted.Close()
	gone := httptest.NewServer(http.NotFoundHandler())
	gone.Close()
	for _, c := range []struct {
		address, want string
		dialError     error
	}{
		{babbler.URL, "the answer is not valid HTTP", nil},
		{"https://" + babbler.Listener.Addr().String(), "the TLS handshake failed", nil},
		{untrusted.URL, "the server's certificate is not trusted", nil},
		{gone.URL, "unreachable: connection refused", nil},
		{babbler.URL, "unreachable: the host's name cannot be resolved", &net.OpError{Op: "dial", Err: &net.DNSError{Name: "hunter2"}}},
	} {
		t.Setenv("HOOK", c.address+"/hunter2")
		w, err := newWeb(ruleOf(t, "http: {env: HOOK}", "forward: {to: t}").Forward[0].To)
		if err != nil {
			t.Fatal(err)
		}
		if c.dialError != nil {
			w.client.Transport = &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) { return nil, c.dialError }}
		}
		if _, err := w.Send(t.Context(), []*Parcel{{Message: bareMessage{}}}); err == nil || err.Error() != c.want {
			t.Errorf("got %v, want %s", err, c.want)
		}
	}
}
