package listen

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestUnixSocket(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "s")
	first, err := On("unix://"+path, false)
	if err != nil {
		t.Fatal(err)
	}
	if info, _ := os.Stat(path); info.Mode().Perm() != 0o600 {
		t.Errorf("the socket's mode is %v", info.Mode())
	}
	if _, err := On("unix://"+path, false); err == nil || !strings.Contains(err.Error(), "another process") {
		t.Errorf("taking a live socket gave %v", err)
	}
	first.(*net.UnixListener).SetUnlinkOnClose(false)
	first.Close()
	second, err := On("unix:"+path, false)
	if err != nil {
		t.Fatalf("a stale socket was not replaced: %v", err)
	}
	second.Close()
}

func TestRefusals(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(file, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	for address, want := range map[string]string{
		"unix://" + file:                      "not a socket",
		"unix://":                             "bytes long",
		"unix:///" + strings.Repeat("x", 200): "bytes long",
		"7650":                                "neither",
		"0.0.0.0:0":                           "--insecure",
	} {
		if _, err := On(address, false); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", address, err, want)
		}
	}
}

func TestNoHostMeansLoopback(t *testing.T) {
	listener, err := On(":0", false)
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	if !listener.Addr().(*net.TCPAddr).IP.IsLoopback() {
		t.Errorf("listening on %v", listener.Addr())
	}
}
