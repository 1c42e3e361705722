package listen

import (
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pulsar-filter/pulsar-filter/internal/testing/testcert"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func listenWithTLS(t *testing.T, files testcert.Files) (net.Listener, *strings.Builder) {
	log := new(strings.Builder)
	access := Access{TLS: TLSFiles{files.ServerCert, files.ServerKey, files.CA}}
	listener := must(On("127.0.0.1:0", access, slog.New(slog.NewTextHandler(log, nil))))
	t.Cleanup(func() { listener.Close() })
	return listener, log
}

// handshake gives the errors of both sides.
func handshake(listener net.Listener, config *tls.Config) error {
	client := must(net.Dial("tcp", listener.Addr().String()))
	defer client.Close()
	server := must(listener.Accept())
	defer server.Close()
	served := make(chan error)
	go func() { served <- server.(*tls.Conn).Handshake() }()
	return errors.Join(tls.Client(client, config).Handshake(), <-served)
}

func TestTLSAdmitsOnlyClientsOfItsAuthority(t *testing.T) {
	files := must(testcert.Write(t.TempDir()))
	stranger := must(must(testcert.Write(t.TempDir())).ClientConfig())
	listener, _ := listenWithTLS(t, files)
	for _, c := range []struct {
		name   string
		change func(*tls.Config)
		want   string
	}{
		{"a good client", func(*tls.Config) {}, ""},
		{"TLS 1.2", func(c *tls.Config) { c.MaxVersion = tls.VersionTLS12 }, ""},
		{"TLS 1.1", func(c *tls.Config) { c.MinVersion, c.MaxVersion = tls.VersionTLS10, tls.VersionTLS11 }, "unsupported versions"},
		{"no certificate", func(c *tls.Config) { c.Certificates = nil }, "didn't provide a certificate"},
		{"another authority's", func(c *tls.Config) { c.Certificates = stranger.Certificates }, "unknown authority"},
	} {
		config := must(files.ClientConfig())
		c.change(config)
		if err := handshake(listener, config); (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s gave %v, want %q", c.name, err, c.want)
		}
	}
}

func TestTLSFilesRotate(t *testing.T) {
	folder := t.TempDir()
	files := must(testcert.Write(folder))
	old := must(files.ClientConfig())
	listener, log := listenWithTLS(t, files)

	must(0, os.WriteFile(files.ServerKey, []byte("half a key"), 0o600))
	must(0, errors.Join(handshake(listener, old), handshake(listener, old)))
	must(0, os.Remove(files.CA))
	must(0, errors.Join(handshake(listener, old), handshake(listener, old)))
	if strings.Count(log.String(), "the old ones stay") != 2 {
		t.Errorf("two bad changes were logged as:\n%s", log)
	}

	renewed := must(must(testcert.Write(folder)).ClientConfig())
	if err := handshake(listener, renewed); err != nil {
		t.Errorf("the new files are not in use: %v", err)
	}
	renewed.Certificates = old.Certificates
	if handshake(listener, renewed) == nil {
		t.Error("a client of the old authority is still admitted")
	}
}

func TestBadTLSFilesAreRefusedAtStart(t *testing.T) {
	f := must(testcert.Write(t.TempDir()))
	for _, c := range []struct {
		address string
		files   TLSFiles
		want    string
	}{
		{":0", TLSFiles{Cert: f.ServerCert, Key: f.ServerKey}, "needs all of"},
		{":0", TLSFiles{ClientCA: f.CA}, "needs all of"},
		{":0", TLSFiles{f.ServerCert, f.ServerKey, f.CA + ".absent"}, "ca.pem.absent"},
		{":0", TLSFiles{f.ServerCert, f.ClientKey, f.CA}, "does not match"},
		{":0", TLSFiles{f.ServerCert, f.ServerKey, f.ServerKey}, "holds no PEM certificate"},
		{"unix://" + filepath.Join(t.TempDir(), "s"), TLSFiles{f.ServerCert, f.ServerKey, f.CA}, "for TCP"},
	} {
		if _, err := On(c.address, Access{TLS: c.files}, nil); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v gave %v, want %q", c.files, err, c.want)
		}
	}
}
