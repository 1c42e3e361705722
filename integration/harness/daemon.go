package harness

import (
	"context"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// DaemonOptions adjusts the daemon. The zero value serves on a Unix socket.
type DaemonOptions struct {
	Address string   // such as one from [FreeAddress]
	Flags   []string // further flags of "filterd serve"
	Command []string // what stands for bin/filterd
}

// FreeAddress returns a TCP address on loopback where nothing listens.
func FreeAddress() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

// DaemonAddress returns the daemon's address as broker.conf spells it.
func (c *Cluster) DaemonAddress() string {
	if address := c.options.Daemon.Address; address != "" {
		return address
	}
	return "unix://" + filepath.Join(c.folder, "filterd.sock")
}

// StartDaemon starts bin/filterd, and returns when it accepts connections.
func (c *Cluster) StartDaemon(ctx context.Context) (err error) {
	command := c.options.Daemon.Command
	if command == nil {
		command = []string{filepath.Join(c.Root, "bin/filterd")}
	}
	args := slices.Concat(command[1:], []string{"serve", "--listen", c.DaemonAddress()}, c.options.Daemon.Flags)
	if c.daemon, err = launch(c.folder, "daemon.log", command[0], args...); err != nil {
		return err
	}
	if path, isUnix := strings.CutPrefix(c.DaemonAddress(), "unix://"); isUnix {
		return c.daemon.awaitListening(ctx, "unix", path)
	}
	return c.daemon.awaitListening(ctx, "tcp", c.DaemonAddress())
}

// RestartDaemon replaces the daemon, running or not, with one that has these
// options, which last. The broker learns of a new address when it restarts.
func (c *Cluster) RestartDaemon(ctx context.Context, options DaemonOptions) error {
	c.daemon.kill()
	c.options.Daemon = options
	return c.StartDaemon(ctx)
}

// StopDaemon sends a signal that ends the daemon, and waits until it has ended.
func (c *Cluster) StopDaemon(ctx context.Context, signal syscall.Signal) error {
	return c.daemon.stop(ctx, signal)
}

// SignalDaemon sends a signal such as SIGSTOP or SIGCONT.
func (c *Cluster) SignalDaemon(signal syscall.Signal) error {
	return c.daemon.command.Process.Signal(signal)
}

// DaemonLog returns all that the daemon has logged, in all its runs.
func (c *Cluster) DaemonLog() string { return readLog(filepath.Join(c.folder, "daemon.log")) }
