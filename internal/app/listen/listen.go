// Package listen opens the daemon's socket.
package listen

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// maxSocketPath is what fits a socket address on both Linux and macOS.
const maxSocketPath = 103

// Access says who may connect. The zero Access allows loopback alone, or on a socket the daemon's own user.
type Access struct {
	SocketMode SocketMode
	TLS        TLSFiles // all or none
	Insecure   bool     // allows plain TCP beyond loopback
}

// On listens at "unix://PATH" or "HOST:PORT". With no host it listens on
// loopback. It logs each change of the TLS files.
func On(address string, access Access, log *slog.Logger) (net.Listener, error) {
	if path, isUnix := strings.CutPrefix(address, "unix:"); isUnix {
		if access.TLS.isSet() {
			return nil, errors.New("TLS is for TCP: pass --listen HOST:PORT")
		}
		return onUnix(strings.TrimPrefix(path, "//"), access.SocketMode)
	}
	if access.SocketMode != 0 {
		return nil, errors.New("--socket-mode is for a Unix socket: pass --listen unix://PATH")
	}
	resolved, err := allowedAddress(address, access)
	if err != nil {
		return nil, err
	}
	if !access.TLS.isSet() {
		return net.Listen("tcp", resolved.String())
	}
	config, err := newTLSConfig(access.TLS, log)
	if err != nil {
		return nil, err
	}
	return tls.Listen("tcp", resolved.String(), config)
}

func allowedAddress(address string, access Access) (*net.TCPAddr, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, fmt.Errorf("address %.60q is neither unix://PATH nor HOST:PORT", address)
	}
	if host == "" {
		host = "127.0.0.1"
	}
	resolved, err := net.ResolveTCPAddr("tcp", net.JoinHostPort(host, port))
	if err != nil {
		return nil, err
	}
	if !resolved.IP.IsLoopback() && !access.Insecure && !access.TLS.isSet() {
		return nil, fmt.Errorf("%.60q is beyond loopback: pass --tls-cert, --tls-key and --tls-client-ca, "+
			"or --insecure to allow connections with no encryption or authentication", address)
	}
	return resolved, nil
}

func onUnix(path string, mode SocketMode) (net.Listener, error) {
	if path == "" || len(path) > maxSocketPath {
		return nil, fmt.Errorf("a socket's path must be 1 to %d bytes long, not %d", maxSocketPath, len(path))
	}
	// The masks leave no moment in which anyone else could connect.
	defer syscall.Umask(syscall.Umask(0o022))
	if err := os.MkdirAll(filepath.Dir(path), mode.ofFolder()); err != nil {
		return nil, fmt.Errorf("%w; choose another place with --listen", err)
	}
	if err := removeStale(path); err != nil {
		return nil, err
	}
	syscall.Umask(int(fs.ModePerm &^ mode.ofSocket()))
	listener, err := net.Listen("unix", path)
	if errors.Is(err, syscall.EROFS) || errors.Is(err, fs.ErrPermission) {
		return nil, fmt.Errorf("%w; choose another place with --listen", err)
	}
	return listener, err
}

// removeStale removes the socket that a killed daemon left, and nothing else.
func removeStale(path string) error {
	switch info, err := os.Lstat(path); {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case info.Mode().Type() != fs.ModeSocket:
		return fmt.Errorf("%s exists and is not a socket", path)
	}
	connection, err := net.Dial("unix", path)
	if errors.Is(err, syscall.ECONNREFUSED) {
		return os.Remove(path)
	}
	if err != nil {
		return err
	}
	return errors.Join(fmt.Errorf("another process is serving on %s", path), connection.Close())
}
