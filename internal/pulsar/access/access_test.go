package access

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pulsar-filter/pulsar-filter/internal/testing/testcert"
)

func echoToken(w http.ResponseWriter, r *http.Request) {
	fmt.Fprintf(w, "%q", r.Header.Get("Authorization"))
}

func call(t *testing.T, s Settings, address string) string {
	t.Helper()
	client, err := s.Admin(address)
	var answer string
	if err == nil {
		err = client.Call(t.Context(), http.MethodGet, "/x", nil, &answer)
	}
	if err != nil {
		return err.Error()
	}
	return answer
}

func serveTLS(t *testing.T, handler http.Handler) (address, trustFile string) {
	t.Helper()
	files, err := testcert.Write(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	pair, err := tls.LoadX509KeyPair(files.ServerCert, files.ServerKey)
	if err != nil {
		t.Fatal(err)
	}
	server := httptest.NewUnstartedServer(handler)
	server.TLS, server.Config.ErrorLog = &tls.Config{Certificates: []tls.Certificate{pair}}, log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	return server.URL, files.CA
}

func TestTokenFollowsARedirectAndARenewal(t *testing.T) {
	owner := httptest.NewServer(http.HandlerFunc(echoToken))
	defer owner.Close()
	first := httptest.NewServer(http.RedirectHandler(strings.Replace(owner.URL, "127.0.0.1", "localhost", 1), http.StatusTemporaryRedirect))
	defer first.Close()
	file := filepath.Join(t.TempDir(), "token")
	for content, want := range map[string]string{"one\n": "Bearer one", "\ufefftwo\r\n": "Bearer two", "": "the token is not one line of text"} {
		if err := os.WriteFile(file, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if got := call(t, Settings{TokenFile: file}, first.URL); got != want {
			t.Errorf("%q gave %q, want %q", content, got, want)
		}
	}
}

func TestWhomToTrust(t *testing.T) {
	address, authority := serveTLS(t, http.HandlerFunc(echoToken))
	plain := httptest.NewServer(http.HandlerFunc(echoToken))
	defer plain.Close()
	downgrading, another := serveTLS(t, http.RedirectHandler(plain.URL, http.StatusTemporaryRedirect))
	for _, c := range []struct {
		tls           TLS
		address, want string
	}{
		{TLS{TrustFile: authority}, address, "Bearer t"},
		{TLS{TrustFile: authority, SkipHostnameCheck: true}, address, "Bearer t"},
		{TLS{AllowInsecure: true}, address, "Bearer t"},
		{TLS{TrustFile: another}, address, "unknown authority"},
		{TLS{TrustFile: another, SkipHostnameCheck: true}, address, "unknown authority"},
		{TLS{TrustFile: another}, downgrading, "without TLS"},
		{TLS{TrustFile: "access.go"}, address, "no PEM certificate"},
		{TLS{CertFile: authority}, address, "needs both"},
		{TLS{}, "localhost:8080", "not a web address"},
	} {
		if got := call(t, Settings{Token: "t", TLS: c.tls}, c.address); !strings.Contains(got, c.want) {
			t.Errorf("%+v gave %q, want %q", c.tls, got, c.want)
		}
	}
}

func TestATokenGivenAsAFileIsNotRepeated(t *testing.T) {
	for path, want := range map[string]string{"eyJhbGciOiJub25lIn0.e30.secret": "[JWT]", "keyJson.txt": "keyJson.txt"} {
		if _, err := (Settings{TokenFile: path}).token(); !errors.Is(err, os.ErrNotExist) || !strings.Contains(err.Error(), "open "+want+":") {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
