package listen

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func TestUnixSocket(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0)) // privacy must not rest on the caller's mask
	path := filepath.Join(t.TempDir(), "new", "s")
	first, err := On("unix://"+path, Access{}, nil)
	if err != nil {
		t.Fatal(err)
	}
	if info, _ := os.Stat(path); info.Mode().Perm() != 0o600 {
		t.Errorf("the socket's mode is %v", info.Mode())
	}
	if info, _ := os.Stat(filepath.Dir(path)); info.Mode().Perm() != 0o700 {
		t.Errorf("its new folder's mode is %v", info.Mode())
	}
	if _, err := On("unix://"+path, Access{}, nil); err == nil || !strings.Contains(err.Error(), "another process") {
		t.Errorf("taking a live socket gave %v", err)
	}
	first.(*net.UnixListener).SetUnlinkOnClose(false)
	first.Close()
	second, err := On("unix:"+path, Access{}, nil)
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
	} {
		if _, err := On(address, Access{}, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", address, err, want)
		}
	}
}

func TestNoHostMeansLoopback(t *testing.T) {
	listener, err := On(":0", Access{}, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	if !listener.Addr().(*net.TCPAddr).IP.IsLoopback() {
		t.Errorf("listening on %v", listener.Addr())
	}
}

func TestBeyondLoopbackNeedsTLSOrConsent(t *testing.T) {
	for address, isLoopback := range map[string]bool{
		":1": true, "127.0.0.2:1": true, "[::1]:1": true,
		"0.0.0.0:1": false, "[::]:1": false, "192.0.2.1:1": false, "[::ffff:192.0.2.1]:1": false,
	} {
		if _, err := allowedAddress(address, Access{}); isLoopback != (err == nil) || err != nil && !strings.Contains(err.Error(), "--insecure") {
			t.Errorf("%s gave %v", address, err)
		}
		for _, access := range []Access{{Insecure: true}, {TLS: TLSFiles{"cert", "key", "ca"}}} {
			if _, err := allowedAddress(address, access); err != nil {
				t.Errorf("%s with %+v gave %v", address, access, err)
			}
		}
	}
}

func TestSocketMode(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0o077)) // nor must sharing rest on it
	for text, want := range map[string][2]os.FileMode{"600": {0o600, 0o700}, "0660": {0o660, 0o710}, "0666": {0o666, 0o711}} {
		var access Access
		if err := access.SocketMode.Set(text); err != nil {
			t.Fatal(err)
		}
		path := filepath.Join(t.TempDir(), "new", "s")
		listener, err := On("unix://"+path, access, nil)
		if err != nil {
			t.Fatal(err)
		}
		socket, _ := os.Stat(path)
		folder, _ := os.Stat(filepath.Dir(path))
		if got := [2]os.FileMode{socket.Mode().Perm(), folder.Mode().Perm()}; got != want {
			t.Errorf("%s gave a socket and a folder of %v, want %v", text, got, want)
		}
		listener.Close()
		if _, err := On("127.0.0.1:0", access, nil); err == nil {
			t.Errorf("%s was taken for TCP, which it would not protect", text)
		}
	}
	for _, text := range []string{"", "0", "432", "0777", "group"} {
		if new(SocketMode).Set(text) == nil {
			t.Errorf("%q was taken", text)
		}
	}
}
